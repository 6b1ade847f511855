package expr

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// Env holds the columns that an expression's names stand for, and the memory for its results. It is for one goroutine.
type Env struct {
	Columns []*column.Column

	rows    int
	results []*column.Column
	used    int
}

// Begin says how many rows the columns now have. Earlier results are overwritten from here on.
func (env *Env) Begin(rows int) {
	env.rows = rows
	env.used = 0
}

// Holds returns 1 for each row where a condition is true, and 0 where it is false or NULL.
func (env *Env) Holds(condition *Expr) []int64 {
	results := env.cast(condition.Eval(env), record.Bool)
	if !results.HasNulls() {
		return results.Ints
	}
	flags := env.newColumn(record.Bool).Ints
	for i, isNull := range results.Nulls {
		flags[i] = results.Ints[i] & column.Bit(!isNull)
	}
	return flags
}

func (env *Env) nextColumn() *column.Column {
	if env.used == len(env.results) {
		env.results = append(env.results, &column.Column{})
	}
	env.used++
	return env.results[env.used-1]
}

func (env *Env) newColumn(kind record.Kind) *column.Column {
	out := env.nextColumn()
	out.Reset(kind, env.rows)
	return out
}

// cast returns a column whose slice for kind holds the values of in.
func (env *Env) cast(in *column.Column, kind record.Kind) *column.Column {
	if in.Kind == kind {
		return in
	}
	out := env.newColumn(kind)
	copy(out.Nulls, in.Nulls)
	if in.Kind == record.Int && kind == record.Float {
		for i, n := range in.Ints {
			out.Floats[i] = float64(n)
		}
		return out
	}
	for i := range in.Len() {
		v := in.Value(i)
		switch kind {
		case record.Float:
			out.Floats[i] = v.Float()
		case record.Bool:
			out.Ints[i] = column.Bit(v.Bool())
		case record.Timestamp:
			out.Ints[i] = v.Int()
		default:
			out.Set(i, record.StringValue(v.Text()))
			out.Nulls[i] = v.IsNull()
		}
	}
	return out
}

// isNull returns a Bool column that is wanted where in is NULL, and the opposite elsewhere.
func (env *Env) isNull(in *column.Column, wanted bool) *column.Column {
	out := env.newColumn(record.Bool)
	for i, isNull := range in.Nulls {
		out.Ints[i] = column.Bit(isNull == wanted)
	}
	return out
}

// nullUnless returns the values of in where picks is wanted, and NULL elsewhere.
func (env *Env) nullUnless(in *column.Column, picks []int64, wanted int64) *column.Column {
	out := env.nextColumn()
	out.Copy(in)
	nulls := out.Nulls[:len(picks)]
	for i, pick := range picks {
		nulls[i] = column.Bit(nulls[i])|(pick^wanted) != 0
	}
	return out
}

// choose returns the values of yes where picks is 1, and those of no where it is 0.
func (env *Env) choose(picks []int64, yes, no *column.Column) *column.Column {
	out := env.newColumn(yes.Kind)
	var yesDigits, noDigits []int64
	var places int
	areAligned := false
	if yes.Kind == no.Kind && hasDigits(yes) {
		yesDigits, noDigits, places, areAligned = env.align(yes, no)
	}
	switch {
	case areAligned:
		out.Places = places
		chooseItems(out.Ints, picks, yesDigits, noDigits)
	case yes.Kind == record.Float && no.Kind == record.Float:
		chooseItems(out.Floats, picks, yes.Floats, no.Floats)
	default:
		sources := [2]*column.Column{no, yes}
		for i, pick := range picks {
			out.Set(i, sources[pick].Value(i))
		}
	}
	chooseItems(out.Nulls, picks, yes.Nulls, no.Nulls)
	return out
}

func chooseItems[T any](out []T, picks []int64, yes, no []T) {
	sources := [2][]T{no, yes}
	for i, pick := range picks {
		out[i] = sources[pick][i]
	}
}
