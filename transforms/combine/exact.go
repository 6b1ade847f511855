package combine

import (
	"math"
	"math/big"
)

// widePrecision holds any sum of products of two floats without rounding.
const widePrecision = 4400

// exactSum adds floats with no rounding at all, so that the total is the same
// in any order. Two floats nearly always hold it; rest takes what they cannot.
type exactSum struct {
	high, low float64
	rest      *big.Float
}

func (s *exactSum) add(x float64) {
	high, lost := twoSum(s.high, x)
	low, lost := twoSum(s.low, lost)
	if math.IsNaN(lost) { // The sum overflowed.
		s.addWide(big.NewFloat(x))
		return
	}
	s.high, s.low = high, low
	if lost != 0 {
		s.addWide(big.NewFloat(lost))
	}
}

// tryAdd is add, for the usual number that two floats can take. It is small enough to be inlined.
func (s *exactSum) tryAdd(x float64) (ok bool) {
	high, lost := twoSum(s.high, x)
	low := s.low + lost
	if low-s.low != lost || low-lost != s.low {
		return false
	}
	s.high, s.low = high, low
	return true
}

// twoSum returns a+b as a float, and exactly what the rounding lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

func wide() *big.Float { return new(big.Float).SetPrec(widePrecision) }

func (s *exactSum) addWide(x *big.Float) {
	if s.rest == nil {
		s.rest = wide()
	}
	s.rest.Add(s.rest, x)
}

func (s *exactSum) merge(other *exactSum) {
	s.add(other.high)
	if other.low != 0 {
		s.add(other.low)
	}
	if other.rest != nil {
		s.addWide(other.rest)
	}
}

func (s *exactSum) wide() *big.Float {
	total := wide().SetFloat64(s.high)
	if s.low != 0 {
		total.Add(total, big.NewFloat(s.low))
	}
	if s.rest != nil {
		total.Add(total, s.rest)
	}
	return total
}

// rounded returns the float nearest to the sum, which is infinite if the sum is out of range.
func (s *exactSum) rounded() float64 {
	if s.rest == nil {
		return s.high + s.low
	}
	total, _ := s.wide().Float64()
	return total
}

// split returns the float nearest to the sum, and the float nearest to what that leaves.
func (s *exactSum) split() (nearest, remainder float64) {
	if s.rest == nil {
		return twoSum(s.high, s.low)
	}
	total := s.wide()
	if nearest, _ = total.Float64(); !math.IsInf(nearest, 0) {
		remainder, _ = total.Sub(total, big.NewFloat(nearest)).Float64()
	}
	return nearest, remainder
}

// over divides two sums and rounds once, so that the mean of equal values is that value.
func (s *exactSum) over(divisor *exactSum) float64 {
	a, aRest := s.split()
	b, bRest := divisor.split()
	q := a / b
	fix := (math.FMA(-q, b, a) + math.FMA(-q, bRest, aRest)) / b
	exactFix := s.rest == nil && bRest == 0 && b == math.Trunc(b)
	nearTie := !exactFix && q+fix*(1-1e-9) != q+fix*(1+1e-9)
	if q += fix; b != 0 && (nearTie || math.IsNaN(q) || math.IsInf(q, 0)) {
		return quotient(s.wide(), divisor.wide())
	}
	return q
}

func (s *exactSum) state(c *Codec) {
	c.Float(&s.high)
	c.Float(&s.low)
	hasRest := s.rest != nil
	c.Bool(&hasRest)
	if hasRest {
		if c.reading {
			s.rest = wide()
		}
		c.Binary(s.rest.GobEncode, s.rest.GobDecode)
	}
}

// exactProducts is an exact sum of products: each is a float plus what rounding lost.
type exactProducts struct{ rounded, lost exactSum }

func (p *exactProducts) add(x, y float64) {
	product := float64(x * y) // The conversion stops the compiler fusing this into the sum.
	if math.IsInf(product, 0) {
		p.rounded.addWide(wide().Mul(big.NewFloat(x), big.NewFloat(y)))
		return
	}
	if !p.rounded.tryAdd(product) {
		p.rounded.add(product)
	}
	lost := math.FMA(x, y, -product)
	if !p.lost.tryAdd(lost) {
		p.lost.add(lost)
	}
}

func (p *exactProducts) merge(other *exactProducts) {
	p.rounded.merge(&other.rounded)
	p.lost.merge(&other.lost)
}

func (p *exactProducts) wide() *big.Float {
	total := p.rounded.wide()
	return total.Add(total, p.lost.wide())
}

func (p *exactProducts) state(c *Codec) {
	p.rounded.state(c)
	p.lost.state(c)
}

// quotient returns the float nearest to a/b.
func quotient(a, b *big.Float) float64 {
	q, _ := new(big.Float).SetPrec(53).Quo(a, b).Float64()
	return q
}
