package expr

import (
	"math"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// castCall compiles int, float and string, which take any value.
func (s Scope) castCall(arg Node, kind record.Kind) (Expr, error) {
	want, use := record.Float, AsNumber
	if kind == record.String {
		want, use = record.Any, AsText
	}
	e, err := s.as(use).Compile(arg, want)
	if err != nil {
		return Expr{}, err
	}
	return s.castTo(e, kind), nil
}

// castTo gives NULL for a value that the kind has no match for.
func (s Scope) castTo(e Expr, kind record.Kind) Expr {
	return operation(kind, func(env *Env) *column.Column {
		in := e.Eval(env)
		if in.Kind == kind || in.Kind == record.Int && kind == record.Float || kind == record.String {
			return env.cast(in, kind)
		}
		return env.mapValues(in, kind, func(v record.Value) record.Value { return s.castValue(v, kind) })
	}, e)
}

func (s Scope) castValue(v record.Value, kind record.Kind) record.Value {
	switch {
	case v.Kind() == kind:
		return v
	case kind == record.Int && v.Kind() == record.Timestamp: // As a float, it could be rounded up to the next second.
		return record.IntValue(length.FloorDiv(v.Int(), 1000))
	case kind == record.Int:
		return wholePart(s.number(v))
	case kind == record.Float && !s.number(v).IsNull():
		return record.FloatValue(s.number(v).Float())
	case kind == record.Bool:
		flag, _ := read.ParseValue(v.String(), record.Bool, 0) // It is NULL after an error.
		return flag
	}
	return record.Value{}
}

// number returns a flag as 0 or 1, a time as seconds since the epoch, and a text as the number that it spells.
func (s Scope) number(v record.Value) record.Value {
	switch v.Kind() {
	case record.Bool:
		return record.IntValue(v.Int())
	case record.Timestamp:
		return record.FloatValue(record.SecondsBetween(record.TimestampValue(0), v))
	case record.String, record.JSON:
		return s.speltNumber(v.Text())
	}
	return v
}

func (s Scope) speltNumber(text string) record.Value { return speltNumber(text, s.DecimalMark) }

func speltNumber(text string, decimalMark byte) record.Value {
	for _, kind := range []record.Kind{record.Float, record.Int, record.Decimal} { // A float refuses a long integer.
		if number, err := read.ParseValue(text, kind, decimalMark); err == nil {
			return number
		}
	}
	return record.Value{}
}

// wholePart rounds a number towards zero.
func wholePart(v record.Value) record.Value {
	switch {
	case v.Kind() == record.Decimal:
		return record.DecimalAs(record.Int, v.Decimal())
	case v.Kind() != record.Float:
		return v
	case v.Float() < math.MinInt64 || v.Float() >= -math.MinInt64:
		return record.Value{}
	}
	return record.IntValue(int64(v.Float()))
}

// settle gives a kind to an expression whose values could be of any, such as first(x), where one is needed.
// The fields behind it are asked to be read that way, so that an event that does not fit is rejected.
func (s Scope) settle(e Expr, kind record.Kind) Expr {
	if e.Kind != record.Any || kind == record.Any {
		return e
	}
	if kind.Numeric() {
		kind = record.Float
	}
	if e.Narrow != nil && kind != record.String {
		e.Narrow(kind)
	}
	return s.castTo(e, kind)
}

func narrowAll(exprs []Expr) func(record.Kind) {
	return func(kind record.Kind) {
		for _, e := range exprs {
			if e.Narrow != nil && e.Kind == record.Any {
				e.Narrow(kind)
			}
		}
	}
}

// withNumbers turns the texts that spell numbers into those, in an expression whose values could be of any kind.
func (s Scope) withNumbers(e Expr) Expr {
	if e.Kind != record.Any {
		return e
	}
	return eachValue(e, record.Any, func(v record.Value) record.Value {
		if v.Kind() != record.String {
			return v
		}
		if number := s.speltNumber(v.Text()); !number.IsNull() {
			return number
		}
		return v
	})
}

// seconds reads a length of time, such as 0.250s, 1h30m or ISO 8601's PT1H30M. A bare number is seconds.
func seconds(v record.Value) record.Value {
	text := strings.TrimSpace(v.Text())
	if rest, isISO := strings.CutPrefix(text, "PT"); isISO {
		text = strings.ToLower(rest)
	}
	if duration, err := time.ParseDuration(text); err == nil {
		return record.FloatValue(float64(duration) / float64(time.Second))
	}
	number, _ := read.ParseValue(strings.TrimSuffix(text, "s"), record.Float, '.') // It is NULL after an error.
	return number
}
