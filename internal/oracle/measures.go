package oracle

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

// exactUpTo is how many values a sketch must get exactly right.
const exactUpTo = 256

// group is the events of one window and key.
type group struct {
	events []Event
	span
	history *history
}

type answer struct {
	value record.Value
	slack float64
}

type field func(Event) record.Value

func x(e Event) record.Value    { return e.X }
func y(e Event) record.Value    { return e.Y }
func n(e Event) record.Value    { return e.N }
func d(e Event) record.Value    { return e.D }
func s(e Event) record.Value    { return e.S }
func when(e Event) record.Value { return record.PreciseTimestampValue(e.Time, e.Nanos) }

var (
	floatZero, intZero     = record.FloatValue(0), record.IntValue(0)
	decimalZero, otherZero = record.DecimalValue(udecimal.Zero), record.Value{}
)

var measures = map[string]struct {
	// zero is what fill: zero gives.
	zero record.Value
	of   func(group) answer
}{
	"count()":             {intZero, func(g group) answer { return whole(len(g.events)) }},
	"count(x)":            {intZero, func(g group) answer { return whole(len(g.values(x))) }},
	"count_if(x > 1)":     {intZero, group.countAboveOne},
	"sum(x)":              {floatZero, func(g group) answer { return g.sum(x, record.Float, 1) }},
	"sum(n)":              {intZero, func(g group) answer { return g.sum(n, record.Int, 1) }},
	"sum(d)":              {decimalZero, func(g group) answer { return g.sum(d, record.Decimal, 1) }},
	"mean(x)":             {floatZero, func(g group) answer { return g.sum(x, record.Float, len(g.values(x))) }},
	"avg(n)":              {floatZero, func(g group) answer { return g.sum(n, record.Float, len(g.values(n))) }},
	"mean(d)":             {decimalZero, func(g group) answer { return g.sum(d, record.Decimal, len(g.values(d))) }},
	"variance(x)":         {floatZero, group.variance},
	"stddev(x)":           {floatZero, group.deviation},
	"weighted_mean(x, y)": {floatZero, group.weightedMean},
	"min(x)":              {floatZero, func(g group) answer { return g.pick(x, x, -1) }},
	"max(x)":              {floatZero, func(g group) answer { return g.pick(x, x, +1) }},
	"min(n)":              {intZero, func(g group) answer { return g.pick(n, n, -1) }},
	"max(d)":              {decimalZero, func(g group) answer { return g.pick(d, d, +1) }},
	"min(s)":              {otherZero, func(g group) answer { return g.pick(s, s, -1) }},
	"first(x)":            {floatZero, func(g group) answer { return g.pick(x, when, -1) }},
	"last(s)":             {otherZero, func(g group) answer { return g.pick(s, when, +1) }},
	"min_by(s, y)":        {otherZero, func(g group) answer { return g.pick(s, y, -1) }},
	"max_by(x, n)":        {floatZero, func(g group) answer { return g.pick(x, n, +1) }},
	"distinct(s)":         {intZero, func(g group) answer { return whole(len(g.counts(s))) }},
	"distinct(x)":         {intZero, func(g group) answer { return whole(len(g.counts(x))) }},
	"approx_distinct(x)":  {intZero, group.approxDistinct},
	"median(x)":           {floatZero, func(g group) answer { return g.quantile(0.5) }},
	"quantile(x, 0.9)":    {floatZero, func(g group) answer { return g.quantile(0.9) }},
	"top_k(s, 2)":         {otherZero, func(g group) answer { return g.topK(s, 2) }},
	"top_k(n, 3)":         {otherZero, func(g group) answer { return g.topK(n, 3) }},
	"duration()":          {floatZero, func(g group) answer { return float(g.seconds()) }},
	"rate()":              {floatZero, group.rate},

	"funnel(x > 1, n < 1)":        {intZero, func(g group) answer { return g.funnel(above(x, 1), below(n, 1)) }},
	"funnel(n < 1, y > 0, x > 1)": {intZero, group.funnelOfThree},
	longFunnel:                    {intZero, group.funnelOfSix},
	"sequence(s, 3)":              {otherZero, func(g group) answer { return g.sequence(s, 3) }},
	"sequence(x, 2)":              {otherZero, func(g group) answer { return g.sequence(x, 2) }},
	"sequence(d, 1)":              {otherZero, func(g group) answer { return g.sequence(d, 1) }},
	"sequence(n, 1000)":           {otherZero, func(g group) answer { return g.sequence(n, 1000) }},
	"increase(x)":                 {floatZero, func(g group) answer { return g.increase(x, record.Float) }},
	"increase(n)":                 {intZero, func(g group) answer { return g.increase(n, record.Int) }},
	"increase(d)":                 {decimalZero, func(g group) answer { return g.increase(d, record.Decimal) }},
	"time_weighted_mean(x)":       {floatZero, func(g group) answer { return g.timeWeightedMean(x) }},
	"time_weighted_mean(n)":       {floatZero, func(g group) answer { return g.timeWeightedMean(n) }},
	"time_weighted_mean(d)":       {floatZero, func(g group) answer { return g.timeWeightedMean(d) }},

	"count(item.kind)":      {intZero, func(g group) answer { return whole(len(g.values(itemKind))) }},
	"distinct(item.kind)":   {intZero, func(g group) answer { return whole(len(g.counts(itemKind))) }},
	"sum(item.weight)":      {floatZero, func(g group) answer { return g.sum(itemWeight, record.Float, 1) }},
	"sum(item.price)":       {decimalZero, func(g group) answer { return g.sum(itemPrice, record.Decimal, 1) }},
	"max_by(s, item.price)": {otherZero, func(g group) answer { return g.pick(s, itemPrice, +1) }},
}

// longFunnel has steps that repeat, and that one event may meet together.
const longFunnel = "funnel(y > 0, y > 0, n > 0, x < 5, y > 0, d > 1)"

func (g group) funnelOfThree() answer { return g.funnel(below(n, 1), above(y, 0), above(x, 1)) }

func (g group) funnelOfSix() answer {
	return g.funnel(above(y, 0), above(y, 0), above(n, 0), below(x, 5), above(y, 0), above(d, 1))
}

// Measures returns every combiner call that needs only the events of its own window.
func Measures() []string {
	return measuresWhere(func(text string) bool {
		name, _, _ := strings.Cut(text, "(")
		return name != "increase" && name != "time_weighted_mean" && !needsTable(text)
	})
}

func measuresWhere(keep func(text string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(measures)), func(text string) bool { return !keep(text) })
}

func needsTable(text string) bool { return strings.Contains(text, "item.") }

func whole(count int) answer { return answer{value: record.IntValue(int64(count))} }
func float(f float64) answer { return answer{value: record.FloatValue(f)} }

func rounded(number *big.Rat, kind record.Kind) answer {
	switch {
	case kind == record.Float:
		nearest, _ := number.Float64()
		return float(nearest)
	case kind == record.Decimal:
		return answer{value: record.DecimalValue(udecimal.MustParse(number.FloatString(9)))}
	case number.Num().IsInt64():
		return answer{value: record.IntValue(number.Num().Int64())}
	}
	return answer{}
}

func (g group) values(of field) (values []record.Value) {
	for _, e := range g.events {
		if !of(e).IsNull() {
			values = append(values, of(e))
		}
	}
	return values
}

func (g group) counts(of field) map[record.Value]int {
	counts := map[record.Value]int{}
	for _, v := range g.values(of) {
		counts[v]++
	}
	return counts
}

func (g group) countAboveOne() answer {
	return whole(len(slices.DeleteFunc(g.values(x), func(v record.Value) bool { return v.Float() <= 1 })))
}

func total(values []record.Value, divisor int) *big.Rat {
	sum := new(big.Rat)
	for _, v := range values {
		sum.Add(sum, exact(v))
	}
	return sum.Quo(sum, big.NewRat(int64(divisor), 1))
}

func (g group) sum(of field, kind record.Kind, divisor int) answer {
	if values := g.values(of); len(values) > 0 {
		return rounded(total(values, divisor), kind)
	}
	return answer{}
}

func (g group) variance() answer {
	values := g.values(x)
	if len(values) < 2 {
		return answer{}
	}
	mean, squares := total(values, len(values)), new(big.Rat)
	for _, v := range values {
		off := new(big.Rat).Sub(exact(v), mean)
		squares.Add(squares, off.Mul(off, off))
	}
	return rounded(squares.Quo(squares, big.NewRat(int64(len(values)-1), 1)), record.Float)
}

func (g group) deviation() answer {
	if variance := g.variance().value; !variance.IsNull() {
		return float(math.Sqrt(variance.Float()))
	}
	return answer{}
}

func (g group) weightedMean() answer {
	products, weights := new(big.Rat), new(big.Rat)
	for _, e := range g.events {
		if !e.X.IsNull() && !e.Y.IsNull() {
			products.Add(products, new(big.Rat).Mul(exact(e.X), exact(e.Y)))
			weights.Add(weights, exact(e.Y))
		}
	}
	if weights.Sign() == 0 {
		return answer{}
	}
	return rounded(products.Quo(products, weights), record.Float)
}

// pick returns the value of the event whose rank, and then value, lies furthest in a direction.
func (g group) pick(value, rank field, direction int) answer {
	hasNull := func(e Event) bool { return value(e).IsNull() || rank(e).IsNull() }
	events := slices.DeleteFunc(slices.Clone(g.events), hasNull)
	if len(events) == 0 {
		return answer{}
	}
	return answer{value: value(slices.MaxFunc(events, func(a, b Event) int {
		return direction * cmp.Or(compare(rank(a), rank(b)), compare(value(a), value(b)))
	}))}
}

func (g group) approxDistinct() answer {
	a := whole(len(g.counts(x)))
	if a.value.Int() > exactUpTo {
		a.slack = 0.03 * a.value.Float() // Three times the standard error.
	}
	return a
}

func (g group) quantile(q float64) answer {
	values := slices.SortedFunc(slices.Values(g.values(x)), compare)
	if len(values) == 0 {
		return answer{}
	}
	rank := q * float64(len(values)-1)
	below, above := values[int(rank)].Float(), values[int(math.Ceil(rank))].Float()
	_, part := math.Modf(rank)
	a := float((1-part)*below + part*above)
	size := max(math.Abs(below), math.Abs(above))
	a.slack = 1e-15 * size
	if len(values) > exactUpTo {
		a.slack = above - below + 0.01*size
	}
	return a
}

func (g group) topK(of field, k int) answer {
	counts := g.counts(of)
	ranked := slices.SortedFunc(maps.Keys(counts), func(a, b record.Value) int {
		return cmp.Or(counts[b]-counts[a], compare(a, b))
	})
	var items []string
	for _, v := range ranked[:min(k, len(ranked))] {
		items = append(items, fmt.Sprintf(`{"value":%s,"count":%d}`, v.AppendJSON(nil), counts[v]))
	}
	return answer{value: record.JSONValue("[" + strings.Join(items, ",") + "]")}
}

// seconds is the time from the first event to the last.
func (g group) seconds() float64 {
	byTime := func(a, b Event) int { return compare(when(a), when(b)) }
	first, last := slices.MinFunc(g.events, byTime), slices.MaxFunc(g.events, byTime)
	millis := new(big.Rat).Sub(last.exactMillis(), first.exactMillis())
	seconds, _ := millis.Quo(millis, big.NewRat(1000, 1)).Float64()
	return seconds
}

func (g group) rate() answer {
	seconds := float64(g.end-g.start) / 1000
	if g.end == record.Forever {
		seconds = g.seconds()
	}
	if seconds == 0 {
		return answer{}
	}
	return float(float64(len(g.events)) / seconds)
}
