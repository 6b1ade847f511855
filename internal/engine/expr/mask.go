package expr

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// Mask returns the Int whose bit i is set where conditions[i] is true. It is never NULL.
func Mask(conditions []Expr) Expr {
	return operation(record.Int, func(env *Env) *column.Column {
		out := env.newColumn(record.Int)
		for bit := range conditions {
			for row, holds := range env.Holds(&conditions[bit]) {
				out.Ints[row] |= holds << bit
			}
		}
		return out
	}, conditions...)
}
