package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/read/timeformat"
)

// timeField is a field read as times in one format.
type timeField struct {
	*field
	format string
	// times is sorted.
	times []int64
	// swapped is another format that fits as well, with the day and month changed over.
	swapped string
	// score says how likely the field is to hold the event's own time.
	score int
}

func (r *timeField) span() int64 { return r.times[len(r.times)-1] - r.times[0] }

func (r *timeField) holdsOnlyDates() bool {
	return !slices.ContainsFunc(r.times, func(t int64) bool { return t%day.Milliseconds() != 0 })
}

// readTimes returns the format that reads most of a field's values, if it reads over half.
func readTimes(f *field) *timeField {
	var found []*timeField
	for _, format := range formatsFor(f) {
		times := parseAll(f, format)
		if 2*len(times) > len(f.texts) {
			found = append(found, &timeField{field: f, format: format, times: times})
		}
		if format == "" && len(times) == len(f.texts) {
			break
		}
	}
	if len(found) == 0 {
		return nil
	}
	// Days that follow each other are likelier than the same day of each month.
	best := slices.MinFunc(found, func(a, b *timeField) int {
		return cmp.Or(len(b.times)-len(a.times), cmp.Compare(a.span(), b.span()))
	})
	swapped := strings.NewReplacer("%d", "%m", "%m", "%d").Replace(best.format)
	for _, other := range found {
		if other != best && other.format == swapped && len(other.times) == len(best.times) {
			best.swapped = swapped
		}
	}
	return best
}

// formatsFor returns the formats that are worth a try, the plainest first.
func formatsFor(f *field) (formats []string) {
	const calendar = "%Y %m %d %H %M %S"
	switch {
	case len(f.Parts) > 2:
		return []string{calendar[:3*len(f.Parts)-1]}
	case f.numeric():
		return []string{numberFormat(f)}
	}
	date, between := cutDate(f.typical())
	patterns, isPlain := datePatterns(date)
	if isPlain {
		formats = append(formats, "")
	}
	clocks := clockPatterns
	if between == "" {
		clocks = []string{""}
	}
	for _, clock := range clocks {
		for _, pattern := range patterns {
			formats = append(formats, pattern+between+clock)
		}
	}
	return formats
}

func numberFormat(f *field) string {
	compact := map[int]string{8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}[len(f.typical())]
	if compact != "" && f.named(timeWords+" day") && len(parseAll(f, compact)) == len(f.texts) {
		return compact
	}
	return timeformat.GuessUnit(f.typical())
}

var (
	clockPatterns = []string{
		"%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H.%M.%S", "%H:%M:%S%z", "%H:%M:%S %z",
		"%I:%M %p", "%I:%M:%S %p", "%I:%M%p",
	}
	// leadingDate also takes the midnight that a spreadsheet adds to a date, where a time of day follows that.
	leadingDate = regexp.MustCompile(`^([\d/.-]+)([ T]00:00:00Z? |,? |T|$)`)
	shortDate   = regexp.MustCompile(`^\d\d?([/.-])\d\d?[/.-]\d\d(\d\d)?$`)
	longDate    = regexp.MustCompile(`^\d{4}([/.-]?)\d\d?[/.-]?\d\d?$`)
)

// cutDate returns the date in digits that a text begins with, and what is between that and a time of day.
func cutDate(text string) (date, between string) {
	parts := leadingDate.FindStringSubmatch(text)
	if parts == nil {
		return "", ""
	}
	return parts[1], parts[2]
}

// datePatterns returns the patterns that could read a date, and whether it can be read only one way.
func datePatterns(date string) (patterns []string, isPlain bool) {
	if parts := longDate.FindStringSubmatch(date); parts != nil {
		return []string{strings.Join([]string{"%Y", "%m", "%d"}, parts[1])}, true
	}
	parts := shortDate.FindStringSubmatch(date)
	if parts == nil {
		return nil, true
	}
	mark := parts[1]
	year := "%y"
	if parts[2] != "" {
		year = "%Y"
	}
	dayFirst := strings.Join([]string{"%d", "%m", year}, mark)
	if mark == "." && year == "%Y" { // Everyone who writes these puts the day first.
		return []string{dayFirst}, true
	}
	return []string{dayFirst, strings.Join([]string{"%m", "%d", year}, mark)}, false
}

var (
	earliestLikely = time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	latestLikely   = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
)

// parseAll returns the times that a format reads. A number must be a recent time, unless its name leaves no doubt.
func parseAll(f *field, format string) (times []int64) {
	const enoughToKnow = 50
	takesAnyYear := !f.numeric() || strings.HasPrefix(format, "unix") && isAmong(f.words(), "t ts time timestamp")
	clock, _ := timeformat.NewClock(format, time.UTC) // formatsFor gives only formats that it takes.
	for i, text := range f.texts {
		t, err := clock.Parse(text)
		if err == nil && (takesAnyYear || t >= earliestLikely && t < latestLikely) {
			times = append(times, t)
		} else if i >= enoughToKnow && len(times) == 0 {
			break
		}
	}
	slices.Sort(times)
	return times
}

// zoneless reports whether the times depend on time.zone.
func (r *timeField) zoneless() bool {
	utc, _ := timeformat.NewClock(r.format, time.UTC)
	ahead, _ := timeformat.NewClock(r.format, time.FixedZone("", 3600))
	a, _ := utc.Parse(r.typical()) // A value that does not fit gives zero from both.
	b, _ := ahead.Parse(r.typical())
	return a != b
}
