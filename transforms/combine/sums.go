package combine

import (
	"math"
	"math/big"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	builtinWithLoop("count", addToCounts, record.Int)
	builtinWithLoop("count", addToCounts, record.Int, record.Any)
	builtinWithLoop("count_if", addToCountIfs, record.Int, record.Bool)
	builtinWithLoop("sum", addToFloatSums, record.Float, record.Float)
	builtinWithLoop("sum", addToDecimalSums, record.Int, record.Int)
	builtinWithLoop("sum", addToDecimalSums, record.Decimal, record.Decimal)
	for _, name := range []string{"mean", "avg"} {
		builtinWithLoop(name, addToFloatMeans, record.Float, record.Float)
		builtinWithLoop(name, addToDecimalMeans, record.Float, record.Int)
		builtinWithLoop(name, addToDecimalMeans, record.Decimal, record.Decimal)
	}
	builtin[variance]("variance", record.Float, record.Float)
	builtin[deviation]("stddev", record.Float, record.Float)
	builtin[weightedMean]("weighted_mean", record.Float, record.Float, record.Float)
}

type count struct{ n int64 }

func (a *count) Add(*Input)                  { a.n++ }
func (a *count) Merge(other *count)          { a.n += other.n }
func (a *count) Result(Context) record.Value { return record.IntValue(a.n) }
func (a *count) State(c *Codec)              { c.Int(&a.n) }

func addToCounts(all []count, in *column.Arguments) {
	for _, group := range in.Groups {
		all[group].n++
	}
}

type countIf struct{ count }

func (a *countIf) Merge(other *countIf) { a.n += other.n }

func (a *countIf) Add(in *Input) {
	if in.X.Bool() {
		a.n++
	}
}

func addToCountIfs(all []countIf, in *column.Arguments) {
	flags := in.X.Ints[:len(in.Groups)]
	for i, group := range in.Groups {
		all[int64(group)*flags[i]].n += flags[i] // A zero goes to the first group, which is in the cache.
	}
}

type floatSum struct {
	n     int64
	total exactSum
}

func (a *floatSum) Add(in *Input) { a.add(in.X.Float()) }

func (a *floatSum) add(x float64) {
	a.n++
	a.total.add(x)
}

func addToFloatSums(all []floatSum, in *column.Arguments) {
	prefetch(all, in)
	for i, x := range in.X.Floats {
		a := &all[in.Groups[i]]
		a.n++
		if !a.total.tryAdd(x) {
			a.total.add(x)
		}
	}
}

func (a *floatSum) Merge(other *floatSum) {
	a.n += other.n
	a.total.merge(&other.total)
}

func (a *floatSum) Result(Context) record.Value {
	if a.n == 0 {
		return record.Value{}
	}
	return record.FloatValue(a.total.rounded())
}

func (a *floatSum) State(c *Codec) {
	c.Int(&a.n)
	a.total.state(c)
}

type floatMean struct{ floatSum }

func (a *floatMean) Merge(other *floatMean) { a.floatSum.Merge(&other.floatSum) }

func addToFloatMeans(all []floatMean, in *column.Arguments) {
	prefetch(all, in)
	for i, x := range in.X.Floats {
		a := &all[in.Groups[i]]
		a.n++
		if !a.total.tryAdd(x) {
			a.total.add(x)
		}
	}
}

func (a *floatMean) Result(Context) record.Value {
	return record.FloatValue(a.total.over(&exactSum{high: float64(a.n)}))
}

// variance uses the textbook formula, which is stable because nothing in it is rounded.
type variance struct {
	sum     floatSum
	squares exactProducts
}

func (a *variance) Add(in *Input) {
	a.sum.Add(in)
	a.squares.add(in.X.Float(), in.X.Float())
}

func (a *variance) Merge(other *variance) {
	a.sum.Merge(&other.sum)
	a.squares.merge(&other.squares)
}

func (a *variance) Result(Context) record.Value {
	if a.sum.n < 2 {
		return record.Value{}
	}
	n := float64(a.sum.n)
	sum := a.sum.total.wide()
	spread := a.squares.wide()
	spread.Mul(spread, big.NewFloat(n))
	spread.Sub(spread, sum.Mul(sum, sum))
	return record.FloatValue(max(0, quotient(spread, big.NewFloat(n*(n-1)))))
}

func (a *variance) State(c *Codec) {
	a.sum.State(c)
	a.squares.state(c)
}

type deviation struct{ variance }

func (a *deviation) Merge(other *deviation) { a.variance.Merge(&other.variance) }

func (a *deviation) Result(c Context) record.Value {
	squared := a.variance.Result(c)
	if squared.IsNull() {
		return squared
	}
	return record.FloatValue(math.Sqrt(squared.Float()))
}

type weightedMean struct {
	weights  exactSum
	products exactProducts
}

func (a *weightedMean) Add(in *Input) {
	a.weights.add(in.Y.Float())
	a.products.add(in.X.Float(), in.Y.Float())
}

func (a *weightedMean) Merge(other *weightedMean) {
	a.weights.merge(&other.weights)
	a.products.merge(&other.products)
}

func (a *weightedMean) Result(Context) record.Value {
	var total exactSum
	total.merge(&a.products.rounded)
	total.merge(&a.products.lost)
	return record.FloatValue(total.over(&a.weights))
}

func (a *weightedMean) State(c *Codec) {
	a.weights.state(c)
	a.products.state(c)
}
