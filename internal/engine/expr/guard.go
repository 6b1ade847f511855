package expr

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// Guard says for which rows the value of a branch of a choice, or of the right side of "and" or "or", matters.
// Every branch is worked out for all rows, but a field that cannot be read is a fault only in those. Nil is all rows.
type Guard struct {
	outer *Guard
	test  Expr
	// It passes a row if the test having value there is as hasValue says.
	value, hasValue bool
}

func (g *Guard) onlyIf(test Expr, value bool) *Guard {
	return &Guard{outer: g, test: test, value: value, hasValue: true}
}

func (g *Guard) unless(test Expr, value bool) *Guard {
	return &Guard{outer: g, test: test, value: value}
}

// PassedByAny marks the rows of the columns that pass at least one of some guards.
func (env *Env) PassedByAny(guards []*Guard, rows int) []bool {
	passed := make([]bool, rows)
	for _, guard := range guards {
		for row, isStopped := range env.stoppedBy(guard, rows) {
			passed[row] = passed[row] || !isStopped
		}
	}
	return passed
}

func (env *Env) stoppedBy(guard *Guard, rows int) []bool {
	stopped := make([]bool, rows)
	for g := guard; g != nil; g = g.outer {
		env.Begin(rows)
		results := env.cast(g.test.Eval(env), record.Bool)
		for row := range stopped {
			hasValue := !results.Nulls[row] && results.Ints[row] == column.Bit(g.value)
			stopped[row] = stopped[row] || hasValue != g.hasValue
		}
	}
	return stopped
}
