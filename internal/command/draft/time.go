package draft

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

const (
	timeWords = "time timestamp ts t datetime date at when epoch created"
	// otherTimeWords name times that are seldom the event's own.
	otherTimeWords = "updated modified received ingested processed loaded observed published expires birth " +
		"end dropoff first previous"
)

// rankTimes returns the fields that hold times, with the one most likely to say when an event happened first.
func rankTimes(v *view, fields []*field) (ranked []*timeField) {
	if joined := joinedTimes(fields); len(joined) > 0 {
		fields = slices.Concat(fields, v.withFields(joined).fields)
	}
	for _, f := range fields {
		if r := readTimes(f); r != nil {
			r.score = r.scoreIn(v)
			ranked = append(ranked, r)
		}
	}
	slices.SortStableFunc(ranked, func(a, b *timeField) int { return cmp.Compare(b.score, a.score) })
	return ranked
}

func (r *timeField) scoreIn(v *view) int {
	// Of two that are alike, the finer wins.
	score := 80*float64(len(r.times))/float64(v.events) + 5*float64(r.distinct)/float64(v.events)
	for _, hint := range []struct {
		holds  bool
		weight float64
	}{
		{r.named(timeWords), 40},
		{len(r.Parts) > 0 && !r.named(timeWords), 30},
		{r.named(otherTimeWords), -40},
		{!r.numeric(), 10},
		{r.isInObject(), -20},
		{r.holdsOnlyDates(), -25},
		{r.List != v.innermost(), -50},
		{r.Path == read.PublishedName, -80},
	} {
		if hint.holds {
			score += hint.weight
		}
	}
	return int(math.Round(score))
}

// rivalsOf returns the other fields that could be the event's time as well as the first.
func rivalsOf(ranked []*timeField) (rivals []*field) {
	best := ranked[0]
	for _, r := range ranked[1:] {
		isCoarser := r.holdsOnlyDates() && !best.holdsOnlyDates()
		isUnlikely := r.Path == read.PublishedName || r.numeric() && !r.named(timeWords)
		isSame := best.hasPart(r.field) || slices.Equal(r.times, best.times)
		if !isCoarser && !isUnlikely && !isSame && len(r.Parts) <= len(best.Parts) {
			rivals = append(rivals, r.field)
		}
	}
	return rivals
}

// withoutTimes returns the fields that are left to be keys and measures.
func withoutTimes(fields []*field, ranked []*timeField) []*field {
	return slices.DeleteFunc(slices.Clone(fields), func(f *field) bool {
		i := slices.IndexFunc(ranked, func(r *timeField) bool { return r.field == f })
		isTime := i == 0 || i > 0 && f.named(timeWords+" "+otherTimeWords)
		return isTime || len(ranked) > 0 && ranked[0].hasPart(f)
	})
}

func (f *field) hasPart(part *field) bool { return slices.Contains(f.partPaths(), part.Path) }

func (f *field) partPaths() (paths []string) {
	for _, part := range f.Parts {
		paths = append(paths, part.Path)
	}
	return paths
}

var timeOfDay = regexp.MustCompile(`^[0-2]?\d(:[0-5]\d|\.[0-5]\d\.[0-5]\d$)`)

// joinedTimes returns the ways in which several fields could hold a time between them.
func joinedTimes(fields []*field) (joined []read.Field) {
	const mostOfEach = 3
	var dates, clocks []*field
	for _, f := range fields {
		r := readTimes(f)
		isDate := r != nil && r.holdsOnlyDates()
		if timeOfDay.MatchString(f.typical()) && (!isDate || f.named("time")) { // 10.05.12 could be either.
			clocks = append(clocks, f)
		} else if isDate {
			dates = append(dates, f)
		}
	}
	for _, date := range dates[:min(len(dates), mostOfEach)] {
		for _, clock := range clocks[:min(len(clocks), mostOfEach)] {
			joined = append(joined, join(date, clock))
		}
	}
	if parts := calendarParts(fields); len(parts) >= 3 {
		joined = append(joined, join(parts...))
	}
	return joined
}

// calendarParts returns the fields that are named year, month, day and so on, as far as there is one for each.
func calendarParts(fields []*field) (parts []*field) {
	for _, name := range []string{"year", "month", "day", "hour", "minute", "second"} {
		i := slices.IndexFunc(fields, func(f *field) bool { return f.words() == name && f.numeric() })
		if i < 0 {
			break
		}
		parts = append(parts, fields[i])
	}
	return parts
}

func join(parts ...*field) read.Field {
	joined := read.Field{List: parts[len(parts)-1].List}
	var paths []string
	for _, part := range parts {
		joined.Parts = append(joined.Parts, read.Field{Path: part.Path, List: part.List, Kind: record.String})
		paths = append(paths, part.Path)
	}
	joined.Path = strings.Join(paths, " ")
	return joined
}
