package combine

import (
	"math/big"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	builtinTrend[floatResets]("increase", record.Float, record.Float)
	builtinTrend[decimalResets]("increase", record.Int, record.Int)
	builtinTrend[decimalResets]("increase", record.Decimal, record.Decimal)
	builtinTrend[floatArea]("time_weighted_mean", record.Float, record.Float)
	builtinTrend[decimalArea]("time_weighted_mean", record.Float, record.Int)
	builtinTrend[decimalArea]("time_weighted_mean", record.Float, record.Decimal)
}

func builtinTrend[S any, P stepSum[S]](name string, result, arg record.Kind) {
	signature := Signature{Args: []record.Kind{arg}, Result: result}
	newVector := func() combiners.Vector { return newTrendVector[S, P](signature.Args) }
	mustRegister(name, signature.form(newVector))
}

// floatResets sums what a counter stood at before each fall. Its rise is that, plus its last value, less its first.
type floatResets struct{ lost exactSum }

func (s *floatResets) Merge(other *floatResets) { s.lost.merge(&other.lost) }
func (s *floatResets) State(c *Codec)           { s.lost.state(c) }

func (s *floatResets) Step(from, to reading) {
	if to.X.Float() < from.X.Float() {
		s.lost.add(from.X.Float())
	}
}

func (s *floatResets) Result(first, last reading, _ record.Kind) record.Value {
	s.lost.add(last.X.Float())
	s.lost.add(-first.X.Float())
	return record.FloatValue(s.lost.rounded())
}

// decimalResets is floatResets for integers and decimals.
type decimalResets struct{ lost decimalSum }

func (s *decimalResets) Merge(other *decimalResets) { s.lost.Merge(&other.lost) }
func (s *decimalResets) State(c *Codec)             { s.lost.State(c) }

func (s *decimalResets) Step(from, to reading) {
	if record.Compare(to.X, from.X) < 0 {
		s.lost.addDecimal(from.X.Decimal())
	}
}

func (s *decimalResets) Result(first, last reading, kind record.Kind) record.Value {
	return record.DecimalAs(kind, s.lost.total().Add(last.X.Decimal()).Sub(first.X.Decimal()))
}

// floatArea sums each value times the nanoseconds for which it held.
type floatArea struct{ products exactProducts }

func (s *floatArea) Merge(other *floatArea) { s.products.merge(&other.products) }
func (s *floatArea) State(c *Codec)         { s.products.state(c) }

// nanosBetween returns two parts, since one float holds the nanoseconds of only 104 days.
func nanosBetween(from, to reading) (coarse, fine float64) {
	return float64(to.Time-from.Time) * float64(time.Millisecond), float64(to.Nanos - from.Nanos)
}

func (s *floatArea) Step(from, to reading) {
	x := from.X.Float()
	coarse, fine := nanosBetween(from, to)
	s.products.add(x, coarse)
	if fine != 0 {
		s.products.add(x, fine)
	}
}

func (s *floatArea) Result(first, last reading, _ record.Kind) record.Value {
	coarse, fine := nanosBetween(first, last)
	if coarse == 0 && fine == 0 {
		return record.FloatValue(last.X.Float())
	}
	var nanos exactSum
	nanos.add(coarse)
	nanos.add(fine)
	total := &s.products.rounded
	total.merge(&s.products.lost)
	return record.FloatValue(total.over(&nanos))
}

// decimalArea is floatArea for integers and decimals, which a float would round. It counts in milliseconds.
type decimalArea struct{ total udecimal.Decimal }

func (s *decimalArea) Merge(other *decimalArea) { s.total = s.total.Add(other.total) }
func (s *decimalArea) State(c *Codec)           { c.decimal(&s.total) }

func millisBetween(from, to reading) udecimal.Decimal {
	const placesOfNanos = 6
	millis := udecimal.MustFromInt64(to.Time-from.Time, 0)
	if to.Nanos == from.Nanos {
		return millis
	}
	return millis.Add(udecimal.MustFromInt64(int64(to.Nanos-from.Nanos), placesOfNanos))
}

func (s *decimalArea) Step(from, to reading) {
	s.total = s.total.Add(from.X.Decimal().Mul(millisBetween(from, to)))
}

func (s *decimalArea) Result(first, last reading, _ record.Kind) record.Value {
	millis := millisBetween(first, last)
	if millis.IsZero() {
		return record.FloatValue(last.X.Float())
	}
	mean, _ := new(big.Rat).Quo(ratio(s.total), ratio(millis)).Float64()
	return record.FloatValue(mean)
}

func ratio(d udecimal.Decimal) *big.Rat {
	r, _ := new(big.Rat).SetString(d.String()) // A decimal's text is always a number.
	return r
}
