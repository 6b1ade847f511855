package combine

import (
	"cmp"

	"github.com/mullion/mullion/transforms/record"
)

func init() {
	builtin[floatMin]("min", record.Float, record.Float)
	builtin[floatMax]("max", record.Float, record.Float)
	builtin[extreme[least]]("min", record.Null, record.Any)
	builtin[extreme[greatest]]("max", record.Null, record.Any)
	builtin[byTime[least]]("first", record.Null, record.Any)
	builtin[byTime[greatest]]("last", record.Null, record.Any)
	builtin[pick[least]]("min_by", record.Null, record.Any, record.Any)
	builtin[pick[greatest]]("max_by", record.Null, record.Any, record.Any)
	builtin[duration]("duration", record.Float)
	builtin[rate]("rate", record.Float)
}

// floatMin and floatMax are extreme for floats, in half the space and time.
type floatMin struct {
	best float64
	seen bool
}

func (a *floatMin) Add(in *Input) { a.offer(in.X.Float()) }

func (a *floatMin) offer(x float64) {
	if x < a.best || !a.seen {
		a.best, a.seen = x, true
	}
}

func (a *floatMin) Merge(other *floatMin) {
	if other.seen {
		a.offer(other.best)
	}
}

func (a *floatMin) Result(Context) record.Value { return a.times(1) }

func (a *floatMin) times(sign float64) record.Value {
	if !a.seen {
		return record.Value{}
	}
	return record.FloatValue(sign * a.best)
}

func (a *floatMin) State(c *Codec) {
	if c.Bool(&a.seen); a.seen {
		c.Float(&a.best)
	}
}

type floatMax struct{ floatMin }

func (a *floatMax) Add(in *Input)               { a.offer(-in.X.Float()) }
func (a *floatMax) Merge(other *floatMax)       { a.floatMin.Merge(&other.floatMin) }
func (a *floatMax) Result(Context) record.Value { return a.times(-1) }

// direction says which way a comparison must go for a value to win.
type direction interface{ wins(order int) bool }

type least struct{}
type greatest struct{}

func (least) wins(order int) bool    { return order < 0 }
func (greatest) wins(order int) bool { return order > 0 }

type extreme[D direction] struct{ best record.Value }

func (a *extreme[D]) Add(in *Input)               { a.offer(in.X) }
func (a *extreme[D]) Merge(other *extreme[D])     { a.offer(other.best) }
func (a *extreme[D]) Result(Context) record.Value { return a.best }
func (a *extreme[D]) State(c *Codec)              { c.Value(&a.best) }

func (a *extreme[D]) offer(x record.Value) {
	var d D
	if a.best.IsNull() || !x.IsNull() && d.wins(record.Compare(x, a.best)) {
		a.best = x.Clone()
	}
}

// pick keeps the value that came with the winning rank. The value itself breaks ties, so that order cannot.
type pick[D direction] struct{ rank, value record.Value }

func (a *pick[D]) Add(in *Input)               { a.offer(in.Y, in.X) }
func (a *pick[D]) Merge(other *pick[D])        { a.offer(other.rank, other.value) }
func (a *pick[D]) Result(Context) record.Value { return a.value }

func (a *pick[D]) offer(rank, value record.Value) {
	order := record.Compare(rank, a.rank)
	if order == 0 {
		order = record.Compare(value, a.value)
	}
	var d D
	if a.rank.IsNull() || !rank.IsNull() && d.wins(order) {
		a.rank, a.value = rank.Clone(), value.Clone()
	}
}

func (a *pick[D]) State(c *Codec) {
	c.Value(&a.rank)
	c.Value(&a.value)
}

type byTime[D direction] struct{ pick[D] }

func (a *byTime[D]) Add(in *Input)          { a.offer(record.TimestampValue(in.Time), in.X) }
func (a *byTime[D]) Merge(other *byTime[D]) { a.pick.Merge(&other.pick) }

type duration struct{ n, first, last int64 }

func (a *duration) Add(in *Input) { a.Merge(&duration{1, in.Time, in.Time}) }

func (a *duration) Merge(other *duration) {
	if a.n == 0 {
		*a = *other
	} else if other.n != 0 {
		*a = duration{a.n + other.n, min(a.first, other.first), max(a.last, other.last)}
	}
}

func (a *duration) seconds() float64            { return float64(a.last-a.first) / 1000 }
func (a *duration) Result(Context) record.Value { return record.FloatValue(a.seconds()) }

func (a *duration) State(c *Codec) {
	c.Int(&a.n)
	c.Int(&a.first)
	c.Int(&a.last)
}

type rate struct{ duration }

func (a *rate) Merge(other *rate) { a.duration.Merge(&other.duration) }

func (a *rate) Result(c Context) record.Value {
	return record.FloatValue(float64(a.n) / cmp.Or(c.Seconds, a.seconds()))
}
