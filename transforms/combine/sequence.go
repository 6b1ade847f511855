package combine

import (
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/transforms/record"
)

func init() { builtinWithLoop("sequence", addToSequences, record.JSON, record.Any, record.Float) }

// sequence keeps the earliest values. Their number is its second argument, since a Param is not known until the end.
// If events differ in that number, the least holds.
type sequence struct {
	// items is in order, and has at most limit of them.
	items []reading
	// latest is the time of the last item. Most events are turned away by it, with no look at items.
	latest int64
	// limit is zero until there is an item.
	limit int32
}

func limitOf(n float64) int32 { return int32(min(max(n, 1), combiners.LongestSequence)) }

func (a *sequence) Add(in *Input) {
	a.lowerLimit(limitOf(in.Y.Float()))
	a.insert(reading{Time: in.Time, Nanos: in.Nanos, X: in.X.Clone()})
}

func addToSequences(all []sequence, in *column.Arguments) {
	prefetch(all, in)
	for i, group := range in.Groups {
		a := &all[group]
		a.lowerLimit(limitOf(in.Y.Value(i).Float()))
		if a.isFull() && in.Times[i] > a.latest {
			continue
		}
		a.insert(reading{Time: in.Times[i], Nanos: column.NanosAt(in.Nanos, i), X: in.X.Value(i).Clone()})
	}
}

func (a *sequence) Merge(other *sequence) {
	if len(other.items) == 0 {
		return
	}
	a.lowerLimit(other.limit)
	if len(a.items) == 0 {
		a.items = slices.Clone(other.items)
		a.trim()
		return
	}
	for _, item := range other.items {
		if a.isFull() && item.Time > a.latest {
			return
		}
		a.insert(item)
	}
}

func (a *sequence) isFull() bool { return len(a.items) == int(a.limit) }

func (a *sequence) lowerLimit(limit int32) {
	if a.limit == 0 || limit < a.limit {
		a.limit = limit
		a.trim()
	}
}

// trim drops the items past the limit.
func (a *sequence) trim() {
	if len(a.items) > 0 {
		a.items = a.items[:min(len(a.items), int(a.limit))]
		a.latest = a.items[len(a.items)-1].Time
	}
}

func (a *sequence) insert(item reading) {
	place := len(a.items)
	if place > 0 && item.Time <= a.latest {
		place, _ = slices.BinarySearchFunc(a.items, item, reading.Compare)
	}
	if place == int(a.limit) {
		return
	}
	if a.isFull() {
		a.items = a.items[:len(a.items)-1]
	}
	a.makeRoom()
	a.items = slices.Insert(a.items, place, item)
	a.trim()
}

// makeRoom grows items in fewer steps than append would, and no further than the limit.
func (a *sequence) makeRoom() {
	const growth = 4
	if n := len(a.items); n == cap(a.items) {
		a.items = append(make([]reading, 0, min(growth*n+1, int(a.limit))), a.items...)
	}
}

func (a *sequence) Result(Context) record.Value {
	if len(a.items) == 0 {
		return record.Value{}
	}
	list := append(make([]byte, 0, 16*len(a.items)), '[')
	for i, item := range a.items {
		if i > 0 {
			list = append(list, ',')
		}
		list = item.X.AppendJSON(list)
	}
	return record.JSONValue(column.View(append(list, ']')))
}

func (a *sequence) State(c *Codec) {
	a.limit = int32(c.Len(int(a.limit)))
	n := c.Len(len(a.items))
	if c.reading {
		a.items = make([]reading, n)
	}
	var clock timeCodec
	for i := range a.items {
		item := &a.items[i]
		clock.pass(c, &item.Time, &item.Nanos)
		c.Value(&item.X)
	}
	a.trim()
}
