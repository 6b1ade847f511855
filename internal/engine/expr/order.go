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

// Ranker gives a text the value that is in the order of what it means: "9" is before "10", and times go by their
// instants. A time stays a text, so that it is ordered among texts as RFC 3339 is. A copy is for one goroutine.
type Ranker struct {
	clock       timeformat.Clock
	decimalMark byte
}

// Ranks returns the ranks of an undeclared field's values, and their ranker. That is nil if they are their own ranks.
func (s Scope) Ranks(e Expr) (Expr, *Ranker) {
	if e.Kind != record.Any || len(e.Undeclared) == 0 {
		return e, nil
	}
	s.CheckTimes(e.Undeclared, read.NoDoubtfulRanks)
	shared := Ranker{s.clock(), s.DecimalMark}
	return operation(record.Any, func(env *Env) *column.Column {
		in := e.Eval(env)
		isText := func(v record.Value) bool { return v.Kind() == record.String }
		if in.Kind == record.Any && !slices.ContainsFunc(in.Values, isText) {
			return in
		}
		own := shared
		return env.mapValues(in, record.Any, own.Rank)
	}, e), &shared
}

// Rank is NULL for a text that stands for no value, such as "NA". A rank is its own rank.
func (r *Ranker) Rank(v record.Value) record.Value {
	if v.Kind() != record.String {
		return v
	}
	text := strings.TrimSpace(v.Text())
	if read.IsMissing(text) {
		return record.Value{}
	}
	if numeral.IsNumber(text) {
		if number := speltNumber(text, r.decimalMark); !number.IsNull() {
			return number
		}
	}
	if !timeformat.CouldBeDate(text) {
		return v
	}
	at, err := r.clock.Read(text)
	if err != nil {
		return v
	}
	return record.StringValue(at.Time().UTC().Format(sortableTime))
}
