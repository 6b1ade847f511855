package combine

import (
	"math"
	"math/big"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// decimalSum serves integers too, since a decimal grows where an int64 would wrap.
type decimalSum struct {
	n int64
	// The sum is digits, with so many decimal places, plus rest. That is nil until the digits cannot hold it.
	digits int64
	places int
	rest   *udecimal.Decimal
}

func (a *decimalSum) total() udecimal.Decimal {
	total := udecimal.MustFromInt64(a.digits, uint8(a.places))
	if a.rest != nil {
		return total.Add(*a.rest)
	}
	return total
}

func (a *decimalSum) addDigits(digits int64, places int) {
	sum, ok := column.AddInts(a.digits, digits)
	if a.digits != 0 && (!ok || places != a.places) {
		a.rest = new(a.total())
		sum = digits
	}
	a.digits = sum
	a.places = places
}

func (a *decimalSum) addDecimal(d udecimal.Decimal) {
	if digits, places, ok := column.Digits(d); ok {
		a.addDigits(digits, places)
		return
	}
	a.rest = new(a.total().Add(d))
	a.digits = 0
}

func (a *decimalSum) Add(in *Input) {
	a.n++
	a.addDecimal(in.X.Decimal())
}

func addToDecimalSums(all []decimalSum, in *column.Arguments) {
	prefetch(all, in)
	for i, digits := range in.X.Ints {
		a := &all[in.Groups[i]]
		a.n++
		a.addDigits(digits, in.X.Places)
	}
}

func (a *decimalSum) Merge(other *decimalSum) {
	a.n += other.n
	if other.digits != 0 {
		a.addDigits(other.digits, other.places)
	}
	if other.rest != nil {
		a.addDecimal(*other.rest)
	}
}

func (a *decimalSum) Result(c Context) record.Value {
	if a.n == 0 {
		return record.Value{}
	}
	return record.DecimalAs(c.Kind, a.total())
}

func (a *decimalSum) State(c *Codec) {
	total := a.total()
	c.Int(&a.n)
	c.decimal(&total)
	if c.reading {
		a.addDecimal(total)
	}
}

type decimalMean struct{ decimalSum }

func (a *decimalMean) Merge(other *decimalMean) { a.decimalSum.Merge(&other.decimalSum) }

func addToDecimalMeans(all []decimalMean, in *column.Arguments) {
	prefetch(all, in)
	for i, digits := range in.X.Ints {
		a := &all[in.Groups[i]]
		a.n++
		a.addDigits(digits, in.X.Places)
	}
}

func (a *decimalMean) Result(c Context) record.Value {
	if a.n == 0 {
		return record.Value{}
	}
	total := a.total()
	if c.Kind != record.Float {
		mean, _ := total.Div64(uint64(a.n)) // It fails only for zero.
		return record.DecimalValue(mean)
	}
	if whole, err := total.Int64(); err == nil && math.Abs(float64(whole)) < 1<<53 {
		return record.FloatValue(float64(whole) / float64(a.n))
	}
	exact, _ := wide().SetString(total.String())
	return record.FloatValue(quotient(exact, big.NewFloat(float64(a.n))))
}
