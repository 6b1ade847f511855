package expr

import (
	"math/big"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// Expr is a compiled expression. It keeps no state, so goroutines may share it.
type Expr struct {
	Kind record.Kind
	// Eval returns a value for each row of the Env. The caller must not change them.
	Eval func(*Env) *column.Column
	// Constant says that every row gets Value.
	Constant bool
	Value    record.Value
	// IsSlot says that the values are those of env.Columns[Slot].
	IsSlot bool
	Slot   int
	// Undeclared names the fields with no declared type whose values these may be. Such a text may be a time.
	Undeclared []string
	// Zone, if set, is the one whose clock hour, weekday and date read these times on.
	Zone *time.Location
	// Narrow, if set, asks that the fields behind an expression of the kind Any be read as one kind.
	// It takes effect when the expression is next compiled.
	Narrow func(record.Kind)

	// exact, if set, is the number that a constant's Value was rounded from.
	exact *big.Rat
}

// Slot returns the expression whose values are env.Columns[i].
func Slot(i int, kind record.Kind) Expr {
	return Expr{Kind: kind, IsSlot: true, Slot: i, Eval: func(env *Env) *column.Column { return env.Columns[i] }}
}

// Holding returns the expression, with what is known of the values of another that it passes on.
func (e Expr) Holding(source Expr) Expr {
	e.Narrow = source.Narrow
	e.Undeclared = source.Undeclared
	e.Zone = source.Zone
	return e
}

func constant(v record.Value) Expr {
	return Expr{Kind: v.Kind(), Constant: true, Value: v, Eval: func(env *Env) *column.Column {
		out := env.nextColumn()
		out.Fill(v, env.rows)
		return out
	}}
}

// operation returns an expression over some operands, which is worked out now if they are all constant.
func operation(kind record.Kind, eval func(*Env) *column.Column, operands ...Expr) Expr {
	for _, operand := range operands {
		if !operand.Constant {
			return Expr{Kind: kind, Eval: eval}
		}
	}
	result := constant(eval(&Env{rows: 1}).Value(0))
	result.Kind = kind
	return result
}

// eachValue applies f to each value that is not NULL. It serves what is too rare to have a loop of its own.
func eachValue(operand Expr, kind record.Kind, f func(record.Value) record.Value) Expr {
	return operation(kind, func(env *Env) *column.Column { return env.mapValues(operand.Eval(env), kind, f) }, operand)
}

// eachPair fills in a column from those of two operands. It is NULL where either of them is.
func eachPair(a, b Expr, kind record.Kind, fill func(env *Env, out, x, y *column.Column)) Expr {
	return operation(kind, func(env *Env) *column.Column {
		x, y := a.Eval(env), b.Eval(env)
		out := env.newPair(kind, x, y)
		fill(env, out, x, y)
		return out
	}, a, b)
}
