package timeformat

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mullion/mullion/internal/mistake"
)

// A short date, such as 02/03/2026, has the day or the month first.

var dayOrMonthFirst = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d\d|^\d\d?\.\d\d?\.\d\d\b`)
})

func dayOrMonthError(text, why string) error {
	return fmt.Errorf("%s could have the day or the month first%s; set time.format, such as %q",
		mistake.Quote(text), why, "%d/%m/%Y %H:%M")
}

// shortDate is a date that ends in a year of four digits. With only two, the year could be first as well.
type shortDate struct{ first, second, year, rest string }

func cutShortDate(text string) (d shortDate, ok bool) {
	const digits = "0123456789"
	afterFirst := strings.TrimLeft(text, digits)
	if afterFirst == "" || afterFirst[0] != '/' && afterFirst[0] != '-' {
		return d, false
	}
	d.first = text[:len(text)-len(afterFirst)]
	second, afterSecond, _ := strings.Cut(afterFirst[1:], afterFirst[:1])
	d.second = second
	d.rest = strings.TrimLeft(afterSecond, digits)
	d.year = afterSecond[:len(afterSecond)-len(d.rest)]
	isShort := func(part string) bool { return len(part) == 1 || len(part) == 2 }
	return d, isShort(d.first) && isShort(d.second) && strings.Trim(d.second, digits) == "" && len(d.year) == 4
}

func (d shortDate) swapped() shortDate { return shortDate{d.second, d.first, d.year, d.rest} }

// existsDayFirst reports whether the calendar has the date, read with the day first.
func (d shortDate) existsDayFirst() bool {
	day, _ := strconv.Atoi(d.first) // All three are digits.
	month, _ := strconv.Atoi(d.second)
	year, _ := strconv.Atoi(d.year)
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Day() == day && int(date.Month()) == month
}

// yearFirst respells a date that has the day first as ISO 8601 does.
func (d shortDate) yearFirst() string {
	return d.year + "-" + "0"[len(d.second)-1:] + d.second + "-" + "0"[len(d.first)-1:] + d.first +
		strings.TrimPrefix(d.rest, ",")
}

var (
	surelyShortDate = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d\d?[/-]\d\d?[/-](\d\d){1,2}|\d\d\.\d\d\.\d\d)($|[ ,T])`)
	})
	yearAndClock = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b\d{4}\b.*[ T]\d\d?:\d\d|\d:\d\d.* \d{4}$`)
	})
)

// HasDayOrMonthFirst reports whether a text begins with a date that does. A version such as 1.2.10 is none.
func HasDayOrMonthFirst(text string) bool { return surelyShortDate().MatchString(text) }

// LooksLikeDate reports whether a text was surely meant as a time, although a clock may be unable to read it.
func LooksLikeDate(text string) bool {
	return HasDayOrMonthFirst(text) || yearAndClock().MatchString(text)
}

// CouldBeDate is a quick test that spares most codes and ids the search for a layout.
// A date begins with a word, with a short number and a separator, or as 20260302T100005Z does.
func CouldBeDate(text string) bool {
	const longest = 64
	if len(text) < len("1/2/26") || len(text) > longest {
		return false
	}
	isDigit := func(r rune) bool { return r >= '0' && r <= '9' }
	if !isDigit(rune(text[0])) {
		return strings.Contains(text, " ") && strings.ContainsFunc(text, isDigit)
	}
	rest := strings.TrimLeftFunc(text, isDigit)
	digits := len(text) - len(rest)
	return rest != "" && (digits <= 4 && strings.IndexByte("-/. ", rest[0]) >= 0 || digits == 8 && rest[0] == 'T')
}
