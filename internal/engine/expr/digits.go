package expr

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// Nearly every integer and decimal has digits that fit in an int64. These loops work on those, and give up otherwise.

func hasDigits(c *column.Column) bool { return c.Kind == record.Int || c.Kind == record.Decimal }

// align returns the digits of two columns with the same number of places, if they fit.
func (env *Env) align(x, y *column.Column) (xs, ys []int64, places int, ok bool) {
	places = max(x.Places, y.Places)
	xs, xFits := env.withPlaces(x, places)
	ys, yFits := env.withPlaces(y, places)
	return xs, ys, places, xFits && yFits
}

func (env *Env) withPlaces(c *column.Column, places int) (digits []int64, ok bool) {
	if c.Places == places {
		return c.Ints, true
	}
	digits = env.newColumn(record.Int).Ints
	for i, given := range c.Ints {
		digits[i], ok = column.AddPlaces(given, places-c.Places)
		if !ok && !c.Nulls[i] {
			return nil, false
		}
	}
	return digits, true
}

// aligned returns the loop for an operation whose operands and result have the same places.
func aligned(operate func(x, y int64) (int64, bool)) func(env *Env, out, x, y *column.Column) bool {
	return func(env *Env, out, x, y *column.Column) bool {
		xs, ys, places, ok := env.align(x, y)
		if !ok {
			return false
		}
		out.Places = places
		for i := range out.Ints {
			out.Ints[i], ok = operate(xs[i], ys[i])
			if !ok && !out.Nulls[i] {
				return false
			}
		}
		return true
	}
}

func subtractInts(x, y int64) (difference int64, ok bool) {
	difference = x - y
	return difference, (x^y)&(x^difference) >= 0
}

func remainder(x, y int64) (int64, bool) {
	if y == 0 {
		return 0, false
	}
	return x % y, true
}

func multiplyDigits(_ *Env, out, x, y *column.Column) bool {
	products := out.Ints
	xs, ys := x.Ints[:len(products)], y.Ints[:len(products)]
	for i := range products {
		var ok bool
		products[i], ok = column.MultiplyInts(xs[i], ys[i])
		if !ok && !out.Nulls[i] {
			return false
		}
	}
	out.Places = x.Places + y.Places
	if surplus := out.Places - record.DecimalPlaces; surplus > 0 {
		divisor := int64(column.PowersOfTen[surplus])
		for i, product := range products { // Doubling the remainder rounds half away from zero.
			products[i] = product/divisor + 2*(product%divisor)/divisor
		}
		out.Places = record.DecimalPlaces
	}
	return true
}
