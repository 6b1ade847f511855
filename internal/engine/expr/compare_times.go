package expr

import (
	"cmp"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// An undeclared field beside a text is read as text, and a typed timestamp is then spelt as RFC 3339.
// Only each value shows whether it is a time, which the order of texts would misplace.

// comparer sets out to 1 for the rows where a comparison of two columns holds, and to 0 for the others.
type comparer func(env *Env, out []int64, x, y *column.Column)

// comparer returns the way to compare the columns of two expressions.
func (s Scope) comparer(holds comparison, a, b Expr) comparer {
	if instant, isTime := s.timeBeside(a, b); isTime {
		return s.timesOrTexts(holds, instant)
	}
	if instant, isTime := s.timeBeside(b, a); isTime {
		mirrored := s.timesOrTexts(comparison{holds[2], holds[1], holds[0]}, instant)
		return func(env *Env, out []int64, x, y *column.Column) { mirrored(env, out, y, x) }
	}
	if a.Kind == record.Any && b.Kind == record.Any {
		return holds.applyToMixed
	}
	return holds.apply
}

// timeBeside returns the time that a constant spells, if the values that it meets could be times.
func (s Scope) timeBeside(values, text Expr) (instant record.Value, isTime bool) {
	couldBeTimes := values.Kind == record.Any || values.Kind == record.String && values.IsUndeclared
	if !couldBeTimes || !text.Constant || text.Kind != record.String || s.Time == nil {
		return record.Value{}, false
	}
	written := text.Value.Text()
	if !strings.ContainsAny(written, decimalDigits) || !s.speltNumber(written).IsNull() { // "200" is a code.
		return record.Value{}, false
	}
	instant, err := s.Time(written)
	return instant, err == nil
}

// timesOrTexts compares the values on the left that are times with an instant, and the others with the right side.
func (s Scope) timesOrTexts(holds comparison, instant record.Value) comparer {
	own, _ := timeformat.NewClock(s.TimeFormat, cmp.Or(s.Zone, time.UTC)) // A bad format is reported where it is set.
	own = own.OrStandard()
	return func(env *Env, out []int64, x, y *column.Column) {
		holds.apply(env, out, x, y)
		clock := own // A clock remembers, so each goroutine needs its own.
		for i := range out {
			if v, isTime := asTime(&clock, x.Value(i)); isTime {
				out[i] = holds[1+record.Compare(v, instant)]
			}
		}
	}
}

// asTime reads a value as a field that is declared a timestamp would be.
func asTime(clock *timeformat.Clock, v record.Value) (at record.Value, isTime bool) {
	if v.Kind() == record.Timestamp {
		return v, true
	}
	text := strings.TrimSpace(v.Text())
	if v.Kind().Numeric() {
		text = v.String()
	}
	if !strings.ContainsAny(text, "0123456789") { // This spares most texts the search for a layout.
		return record.Value{}, false
	}
	at, err := clock.Read(text)
	return at, err == nil
}

// blankMissing makes NULL the rows of out in which x spells no value, as "-" does. As texts they precede every time.
func blankMissing(out, x *column.Column) {
	for i := range out.Nulls {
		v := x.Value(i)
		out.Nulls[i] = out.Nulls[i] || v.Kind() == record.String && read.IsMissing(strings.TrimSpace(v.Text()))
	}
}
