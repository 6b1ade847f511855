package draft

import (
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/mullion/mullion/transforms/windows"
)

const (
	labelWords = "id key uuid code zip postcode sku user customer account device sensor host station symbol ticker store"
	moneyWords = "amount revenue cost fee fare tip spend sales"
	// unmeasuredWords name numbers whose mean says nothing.
	unmeasuredWords = "year month day hour minute second week weekday lat latitude lon lng longitude tz version index port status"
)

// rankKeys returns the fields that could divide events into groups, the likeliest first.
func rankKeys(fields []*field, events int) (keys []*field) {
	const idealGroups, longest = 12, 64
	scores := map[*field]float64{}
	for _, f := range fields {
		labelled, typical := f.named(labelWords), len(f.texts[len(f.texts)/2])
		repeats := f.distinct*2 <= len(f.texts) || events < 20 && (f.distinct < events || labelled && f.words() != "id")
		if !repeats || f.numeric() && !labelled && !f.coded || typical > longest || 2*len(f.texts) < events || f.distinct == 1 && !labelled {
			continue
		}
		scores[f] = -math.Abs(math.Log10(float64(f.distinct)/idealGroups)) - float64(typical)/longest + 2*float64(len(f.texts))/float64(events)
		if labelled && f.distinct > 1 {
			scores[f] += 3
		}
		keys = append(keys, f)
	}
	slices.SortStableFunc(keys, func(a, b *field) int { return int(1000 * (scores[b] - scores[a])) })
	return keys
}

// chooseMeasured returns the first few numbers that are quantities, with flags and those that few events have last.
func chooseMeasured(fields []*field, events int) []*field {
	const most = 3
	var full, sparse []*field
	for _, f := range fields {
		switch {
		case !f.numeric() || f.coded || f.named(labelWords+" "+unmeasuredWords) || f.distinct == 1 && events > 20:
		case 2*len(f.texts) > events && (f.distinct > 2 || events <= 20):
			full = append(full, f)
		default:
			sparse = append(sparse, f)
		}
	}
	all := slices.Concat(full, sparse)
	return all[:min(len(all), most)]
}

// declaredType returns the type that a measured field needs if a float would not keep it exact.
func (f *field) declaredType() string {
	switch {
	case f.huge && !f.inexact:
		return "int"
	case f.huge || f.named(moneyWords+" price"):
		return "decimal"
	}
	return ""
}

var decimalComma = regexp.MustCompile(`,(\d\d?|\d{4,})$`)

// decimalMark returns the mark that a job must state to read these fields, if any.
func decimalMark(measured []*field) (mark string) {
	for _, f := range measured {
		if f.ambiguous && slices.ContainsFunc(f.texts, decimalComma.MatchString) {
			return "comma"
		} else if f.ambiguous {
			mark = "point"
		}
	}
	return mark
}

// chooseSize aims at ten events a row and several windows in the sample, and is never finer than its clock.
func chooseSize(times []int64, keys int) windows.Duration {
	const eventsPerRow, fewestWindows, mostWindows, day = 10, 3, 1000, 24 * time.Hour
	sizes := []time.Duration{time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day}
	stray := len(times) / 100 // A few wrong clocks must not stretch the span.
	times = times[stray : len(times)-stray]
	span := float64(times[len(times)-1] - times[0])
	if span == 0 && times[0]%day.Milliseconds() == 0 {
		return "1d"
	} else if span == 0 {
		return "1m"
	}
	tick := span
	for i := 1; i < len(times); i++ {
		if times[i] > times[i-1] {
			tick = min(tick, float64(times[i]-times[i-1]))
		}
	}
	wanted := max(span*float64(keys)*eventsPerRow/float64(len(times)), span/mostWindows)
	for i, size := range sizes[:len(sizes)-1] {
		if millis := float64(size.Milliseconds()); millis >= tick && (millis >= wanted || float64(sizes[i+1].Milliseconds()) > span/fewestWindows) {
			return windows.Of(size)
		}
	}
	return "1w"
}
