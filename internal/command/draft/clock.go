package draft

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/read"
)

const timeWords = "time timestamp ts t datetime date at when epoch created"

// reading is a field read as times in one format.
type reading struct {
	*field
	format string
	// times is sorted.
	times []int64
	// rival is another format that fits as well, with the day and month swapped.
	rival string
}

func (r *reading) span() int64 { return r.times[len(r.times)-1] - r.times[0] }

// chooseTime returns the field most likely to say when an event happened, or nil.
func chooseTime(fields []*field, events int) (best *reading) {
	bestScore := math.Inf(-1)
	for _, f := range fields {
		r := readTimes(f)
		if r == nil {
			continue
		}
		// Of two that are alike, the finer wins: a timestamp over its own date.
		score := 8*float64(len(r.times))/float64(events) + float64(f.distinct)/float64(events)/2
		if f.named(timeWords) {
			score += 2
		}
		if f.named("updated modified received ingested processed loaded expires birth end dropoff") {
			score -= 2
		}
		if !f.numeric() {
			score++
		}
		if score > bestScore+0.01 {
			best, bestScore = r, score
		}
	}
	return best
}

// readTimes returns the format that reads most of a field's values, if it reads over half.
func readTimes(f *field) *reading {
	var found []*reading
	for _, format := range formatsFor(f) {
		if times := parseAll(f, format); 2*len(times) > len(f.texts) {
			found = append(found, &reading{field: f, format: format, times: times})
		}
	}
	if len(found) == 0 {
		return nil
	}
	// Days that follow each other are likelier than the same day of each month.
	slices.SortStableFunc(found, func(a, b *reading) int { return cmp.Or(len(b.times)-len(a.times), cmp.Compare(a.span(), b.span())) })
	swapped := strings.NewReplacer("%d", "%m", "%m", "%d").Replace(found[0].format)
	for _, other := range found[1:] {
		if other.format == swapped && len(other.times) == len(found[0].times) {
			found[0].rival = swapped
		}
	}
	return found[0]
}

var shortDate = regexp.MustCompile(`^\d\d?([/.-])\d\d?[/.-](\d\d)(\d\d)?(,? |T|$)`)

func formatsFor(f *field) []string {
	middle := f.texts[len(f.texts)/2]
	if f.numeric() {
		if !f.named(timeWords + " day") {
			return []string{read.GuessUnit(middle)}
		}
		compact := map[int]string{8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}[len(middle)]
		if compact != "" && len(parseAll(f, compact)) == len(f.texts) {
			return []string{compact}
		}
		return []string{read.GuessUnit(middle)}
	}
	formats := []string{""}
	if parts := shortDate.FindStringSubmatch(middle); parts != nil {
		year, clocks := "%y", []string{""}
		if parts[3] != "" {
			year = "%Y"
		}
		if parts[4] != "" {
			clocks = []string{"%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%H:%M:%S%z", "%H:%M:%S %z"}
		}
		for _, clock := range clocks {
			for _, order := range [][]string{{"%d", "%m", year}, {"%m", "%d", year}} {
				formats = append(formats, strings.Join(order, parts[1])+parts[4]+clock)
			}
		}
		if parts[1] == "." && year == "%Y" { // The default reads these, day first, as everyone who writes them does.
			return formats[:1]
		}
	}
	return formats
}

// parseAll returns the times that a format reads. A number must be a recent time, unless the field's name leaves no doubt.
func parseAll(f *field, format string) (times []int64) {
	const enoughToKnow = 50
	earliest, latest := time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	anyYear := !f.numeric() || strings.HasPrefix(format, "unix") && slices.Contains([]string{"t", "ts", "time", "timestamp"}, f.words())
	clock, _ := read.NewClock(format, time.UTC) // formatsFor gives only formats that it takes.
	for i, text := range f.texts {
		if t, err := clock.Parse(text); err == nil && (anyYear || t >= earliest && t < latest) {
			times = append(times, t)
		} else if i >= enoughToKnow && len(times) == 0 {
			break
		}
	}
	slices.Sort(times)
	return times
}

// zoneless reports whether the times depend on time.zone.
func (r *reading) zoneless() bool {
	utc, _ := read.NewClock(r.format, time.UTC)
	ahead, _ := read.NewClock(r.format, time.FixedZone("", 3600))
	text := r.texts[len(r.texts)/2]
	a, _ := utc.Parse(text) // A value that does not fit gives zero from both.
	b, _ := ahead.Parse(text)
	return a != b
}
