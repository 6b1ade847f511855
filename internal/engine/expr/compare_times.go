package expr

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// An undeclared field that is itself on one side of < or >, with a time in quotes on the other, is read as times.
// Elsewhere it may have other uses, so it stays text, and each value that is a time is compared as one.
// The reader then rejects the values for which that would give a wrong answer.

// comparer sets out to 1 for the rows where a comparison of two columns holds, and to 0 for the others.
type comparer func(env *Env, out []int64, x, y *column.Column)

// comparer returns the way to compare the columns of two expressions.
func (s Scope) comparer(holds comparison, a, b Expr) comparer {
	if instant, isTime := s.timeBeside(a, b); isTime {
		s.checkTimes(a, holds)
		return s.timesOrTexts(holds, instant)
	}
	if instant, isTime := s.timeBeside(b, a); isTime {
		s.checkTimes(b, holds)
		mirrored := s.timesOrTexts(comparison{holds[2], holds[1], holds[0]}, instant)
		return func(env *Env, out []int64, x, y *column.Column) { mirrored(env, out, y, x) }
	}
	if a.Kind == record.Any && b.Kind == record.Any {
		return holds.applyToMixed
	}
	return holds.apply
}

func (s Scope) checkTimes(values Expr, holds comparison) {
	check := read.OnlyTimes
	if holds.isEquality() {
		check = read.NoUnreadableDates
	}
	if s.CheckTimes != nil {
		s.CheckTimes(values.Undeclared, check)
	}
}

// timeWrittenBeside returns the time that is in quotes beside an undeclared field.
func (s Scope) timeWrittenBeside(field, other Node) (instant record.Value, isTime bool) {
	text, isText := other.(*ast.StringNode)
	if !isText || !s.isUndeclared(field) {
		return record.Value{}, false
	}
	return s.speltTime(text.Value)
}

// fieldAsTimes gives a draft a text too, since the type that first(x) then has is in stored fingerprints.
func (s Scope) fieldAsTimes(field Node) (Expr, error) {
	if s.IsDraft {
		_, _ = s.Compile(field, record.String) // Any error comes again below.
	}
	return s.Compile(field, record.Timestamp)
}

// timeBeside returns the time that a constant spells, if the values that it meets could be times.
func (s Scope) timeBeside(values, text Expr) (instant record.Value, isTime bool) {
	if !couldBeTimes(values) || !text.Constant || text.Kind != record.String {
		return record.Value{}, false
	}
	return s.speltTime(text.Value.Text())
}

func couldBeTimes(e Expr) bool {
	return e.Kind == record.Any || e.Kind == record.String && len(e.Undeclared) > 0
}

func (s Scope) speltTime(text string) (instant record.Value, isTime bool) {
	if s.Time == nil || !strings.ContainsAny(text, decimalDigits) || !s.speltNumber(text).IsNull() { // "200" is a code.
		return record.Value{}, false
	}
	instant, err := s.Time(text)
	return instant, err == nil
}

// refuseShortDate refuses to order values by a constant such as "02/03/2026", which would be the order of texts.
func (s Scope) refuseShortDate(values, text Expr) error {
	written := text.Value.Text()
	if !couldBeTimes(values) || text.Kind != record.String || !timeformat.HasDayOrMonthFirst(written) {
		return nil
	}
	if _, isTime := s.speltTime(written); isTime {
		return nil
	}
	return fmt.Errorf("%q could have the day or the month first; write a date as in \"2026-01-31\" "+
		"or, to compare texts, declare the field as a string under fields", written)
}

// timesOrTexts compares the values on the left that are times with an instant, and the others with the right side.
func (s Scope) timesOrTexts(holds comparison, instant record.Value) comparer {
	own := s.clock()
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

func (s Scope) clock() timeformat.Clock {
	clock, _ := timeformat.NewClock(s.TimeFormat, cmp.Or(s.Zone, time.UTC)) // A bad format is reported where it is set.
	return clock.OrStandard()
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
