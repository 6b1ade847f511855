package column

import (
	"math"
	"math/bits"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

// PowersOfTen holds all that fit in a uint64.
var PowersOfTen = func() (powers [20]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// Digits returns a decimal's digits and how many of them are after the point, if they fit in an int64.
func Digits(d udecimal.Decimal) (digits int64, places int, ok bool) {
	negative, high, low, precision, ok := d.ToHiLo()
	digits = int64(low)
	if negative {
		digits = -digits
	}
	return digits, int(precision), ok && high == 0 && low <= math.MaxInt64
}

// AddInts returns x+y, and whether that fits.
func AddInts(x, y int64) (sum int64, ok bool) {
	sum = x + y
	return sum, (sum^x)&(sum^y) >= 0
}

// MultiplyInts returns x*y, and whether that fits.
func MultiplyInts(x, y int64) (product int64, ok bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	signedHigh := int64(high) - x>>63&y - y>>63&x
	return int64(low), signedHigh == int64(low)>>63
}

// AddPlaces returns the digits of the same number with up to 18 more decimal places, and whether they fit.
func AddPlaces(digits int64, more int) (int64, bool) {
	return MultiplyInts(digits, int64(PowersOfTen[more]))
}

func (c *Column) setDecimal(i int, v record.Value) {
	digits, places, ok := Digits(v.Decimal())
	ok = ok && places <= c.Places
	if ok {
		c.Ints[i], ok = AddPlaces(digits, c.Places-places)
	}
	if !ok {
		c.mixKinds()
		c.Values[i] = v
	}
}
