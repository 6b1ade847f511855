package timeformat

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// unitNames has a unit for every three decimal places of a second.
var unitNames = []string{"unix_s", "unix_ms", "unix_us", "unix_ns"}

// GuessUnit returns the format in which a number is a recent time.
func GuessUnit(number string) string {
	whole, _, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	return unitNames[min(max(len(whole)-9, 0)/3, 3)]
}

// The years 1990 to 2099, in which a time is plausible.
const firstPlausible, lastPlausible = 631_152_000_000, 4_102_444_799_999

// IsRecent reports whether a time is in those years.
func IsRecent(millis int64) bool { return millis >= firstPlausible && millis <= lastPlausible }

// unit reads times that count from the epoch.
type unit struct {
	// places is how many decimal places of a second it counts.
	places int
	// millis is its length, rounded down.
	millis  int64
	misfits misfits
}

func unitOf(format string) (u unit, isUnit bool) {
	i := slices.Index(unitNames, strings.ToLower(format))
	if i < 0 {
		return unit{}, false
	}
	return unit{places: 3 * i, millis: int64(1000 / column.PowersOfTen[3*i])}, true
}

// misfits counts the times that fall in early 1970, and would be plausible in a larger unit.
// One in a smaller unit than the job's is past the year 9999, and so is rejected.
type misfits struct {
	count int64
	// millis is the earliest of them, and likely is its likely unit.
	millis int64
	likely string
}

func (m *misfits) add(other misfits) {
	if other.count > 0 && (m.count == 0 || other.millis < m.millis) {
		m.millis = other.millis
		m.likely = other.likely
	}
	m.count += other.count
}

// lastMisfit is the latest time that is plausible in a larger unit.
const lastMisfit = lastPlausible / 1000

// likelyUnit returns the larger unit in which the count of a time would be plausible, or "", and what it is there.
func (u *unit) likelyUnit(millis int64) (name string, scaled int64) {
	scaled = millis
	for larger := u.places/3 - 1; larger >= 0 && scaled > 0 && scaled < firstPlausible; larger-- {
		scaled *= 1000
		if IsRecent(scaled) {
			return unitNames[larger], scaled
		}
	}
	return "", 0
}

func (u *unit) isMisfit(millis int64) bool {
	likely, _ := u.likelyUnit(millis)
	return likely != ""
}

// CheckUnit returns an error for a time whose count, in a larger unit, would be within a day of another time.
func (c *Clock) CheckUnit(millis, near int64) error {
	likely, scaled := c.unit.likelyUnit(millis)
	if likely == "" || max(scaled-near, near-scaled) > length.Day {
		return nil
	}
	return c.misfitError(millis, "")
}

func (c *Clock) misfitError(millis int64, why string) error {
	likely, scaled := c.unit.likelyUnit(millis)
	return fmt.Errorf("the time is %s as %s, but would be in %d as %s%s; "+
		"check time.format, and that all events use one unit",
		record.TimestampValue(millis), c.format, time.UnixMilli(scaled).UTC().Year(), likely, why)
}

// wholeMillis is timeOf for whole seconds or milliseconds after early 1970. It is small enough to be inlined.
func (u *unit) wholeMillis(n numeral.Short) (millis int64, ok bool) {
	millis = min(n.Digits, latest+1) * u.millis
	return millis, n.Places == numeral.NoMark && n.Digits > 0 && millis > lastMisfit && millis <= latest
}

// timeOf returns the time that a count stands for, if it is a usual one.
func (u *unit) timeOf(n numeral.Short) (millis int64, nanos int32, ok bool) {
	const nanoPlaces = 6
	surplus := u.places + max(n.Places, 0) - 3
	switch {
	case n.Places == numeral.OtherSpelling || n.Digits < 0 || surplus > nanoPlaces:
		return 0, 0, false
	case surplus > 0:
		digits, divisor := uint64(n.Digits), column.PowersOfTen[surplus]
		millis = int64(digits / divisor)
		nanos = int32(digits % divisor * column.PowersOfTen[nanoPlaces-surplus])
	default:
		millis = min(n.Digits, latest+1) * int64(column.PowersOfTen[-surplus])
	}
	return millis, nanos, millis <= latest && (millis > lastMisfit || !u.isMisfit(millis))
}

// readCount is parseCount that notes a misfit.
func (c *Clock) readCount(text string) (record.Value, error) {
	at, err := c.parseCount(text)
	if likely, _ := c.unit.likelyUnit(at.Int()); likely != "" {
		c.unit.misfits.add(misfits{1, at.Int(), likely})
	}
	return at, err
}

// parseCount reads a count however it is spelt.
func (c *Clock) parseCount(text string) (record.Value, error) {
	if strings.ContainsAny(text, "eE") && numeral.IsPlain(text) {
		if exact, err := numeral.Parse(text, record.Decimal); err == nil {
			text = exact.Text()
		}
	}
	count, err := udecimal.Parse(text)
	if err != nil {
		return record.Value{}, fmt.Errorf("%s is not a number, which time.format %s asks for",
			mistake.Quote(text), c.format)
	}
	exact := count.Mul(udecimal.MustFromInt64(1000, uint8(c.unit.places)))
	millis, err := exact.Floor().Int64()
	if err != nil || !IsInYears(millis) {
		return record.Value{}, fmt.Errorf("%s read as %s is outside the years 1 to 9999; is the unit %s?",
			mistake.Quote(text), c.format, GuessUnit(text))
	}
	nanos, _ := exact.Sub(exact.Floor()).Mul64(1e6).Int64() // It is below a million.
	return record.PreciseTimestampValue(millis, int32(nanos)), nil
}
