package oracle

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// operators is in order of precedence, the loosest first.
var operators = []struct {
	spelling string
	apply    func(a, b record.Value) record.Value
}{
	{" and ", func(a, b record.Value) record.Value { return record.BoolValue(a.Bool() && b.Bool()) }},
	{" is ", func(a, _ record.Value) record.Value { return record.BoolValue(a.IsNull()) }},
	{" > ", greater},
	{" ?? ", coalesce},
	{" - ", subtract},
}

// evaluate works out a measure or a having. It knows just enough syntax for those that a Generator draws:
// no brackets, and no operator in a call that is part of something longer.
//
// It works out every formula of a filled row anew, so each must use previous or a bound of the window.
func (d draft) evaluate(text string) answer {
	if m, isCall := measures[text]; isCall {
		if d.span != d.source && d.job.Fill == "zero" {
			return answer{value: m.zero}
		}
		return m.of(group{d.members[d.source], d.source, d.history})
	}
	for _, operator := range operators {
		if left, right, found := strings.Cut(text, operator.spelling); found {
			return answer{value: operator.apply(d.evaluate(left).value, d.evaluate(right).value)}
		}
	}
	if argument, found := strings.CutPrefix(text, "previous("); found {
		return d.previous(strings.TrimSuffix(argument, ")"))
	}
	switch text {
	case "null":
		return answer{}
	case "1":
		return whole(1)
	case "window_start":
		return d.bound(d.start)
	case "window_end":
		return d.bound(d.end)
	}
	column, err := strconv.Atoi(strings.TrimPrefix(text, "m"))
	if err != nil {
		panic("the oracle does not know " + text)
	}
	return d.evaluate(d.job.Measures[column])
}

func (d draft) previous(text string) answer {
	w := d.job.Window
	series := w.overlapping(d.start-2*w.Step(), d.end-1)
	earlier := series[slices.Index(series, d.span)-1]
	if len(d.members[earlier]) == 0 {
		return answer{}
	}
	return d.full(earlier).evaluate(text)
}

func (d draft) bound(millis int64) answer {
	if d.job.Window.Type == "global" {
		return answer{}
	}
	return answer{value: record.PreciseTimestampValue(millis, 0)}
}

func greater(a, b record.Value) record.Value {
	if a.IsNull() || b.IsNull() {
		return record.Value{}
	}
	return record.BoolValue(compare(a, b) > 0)
}

func coalesce(a, b record.Value) record.Value {
	if a.IsNull() {
		return b
	}
	return a
}

// subtract takes two values of one kind.
func subtract(a, b record.Value) record.Value {
	switch {
	case a.IsNull() || b.IsNull():
		return record.Value{}
	case a.Kind() == record.Timestamp:
		return rounded(big.NewRat(a.Time().UnixMilli()-b.Time().UnixMilli(), 1000), record.Float).value
	}
	return rounded(new(big.Rat).Sub(exact(a), exact(b)), a.Kind()).value
}
