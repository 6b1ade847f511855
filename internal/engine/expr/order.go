package expr

import (
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// sortableTime is a layout whose texts are in the order of their times, if those are in UTC.
const sortableTime = "2006-01-02T15:04:05.000000000Z"

// ForOrder returns values that are in the order of what an undeclared field means, where that is not the order of its
// texts: "9" is before "10", and times go by their instants. A time stays a text, since stored accumulators have those.
func (s Scope) ForOrder(e Expr) Expr {
	if e.Kind != record.Any || len(e.Undeclared) == 0 {
		return e
	}
	s.CheckTimes(e.Undeclared, read.NoUnreadableDates)
	own := s.clock()
	return operation(record.Any, func(env *Env) *column.Column {
		in := e.Eval(env)
		isText := func(v record.Value) bool { return v.Kind() == record.String }
		if in.Kind == record.Any && !slices.ContainsFunc(in.Values, isText) {
			return in
		}
		clock := own // A clock remembers, so each goroutine needs its own.
		return env.mapValues(in, record.Any, func(v record.Value) record.Value { return inOrder(&clock, v) })
	}, e)
}

func inOrder(clock *timeformat.Clock, v record.Value) record.Value {
	if v.Kind() != record.String {
		return v
	}
	text := strings.TrimSpace(v.Text())
	if numeral.IsJSON(text) {
		for _, kind := range []record.Kind{record.Float, record.Int} { // A float refuses a long integer.
			if number, err := numeral.Parse(text, kind); err == nil {
				return number
			}
		}
	}
	if !timeformat.CouldBeDate(text) {
		return v
	}
	at, err := clock.Read(text)
	if err != nil {
		return v
	}
	return record.StringValue(at.Time().UTC().Format(sortableTime))
}
