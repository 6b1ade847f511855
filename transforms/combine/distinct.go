package combine

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/transforms/record"
)

func init() {
	for _, kind := range []record.Kind{record.String, record.Any} {
		builtin[distinct]("distinct", record.Int, kind)
		builtin[approxDistinct]("approx_distinct", record.Int, kind)
		register[topK]("top_k", Signature{Args: []record.Kind{kind}, Result: record.JSON, Param: checkK}, false)
	}
}

// identity returns text that is equal for equal values of one column. It may point into v.
func identity(v record.Value) string {
	if v.Kind() == record.String {
		return v.Text()
	}
	return v.String()
}

type distinct struct{ counts }

func (a *distinct) Add(in *Input)               { a.addValue(in.X) }
func (a *distinct) Merge(other *distinct)       { a.merge(&other.counts) }
func (a *distinct) Result(Context) record.Value { return record.IntValue(int64(a.used)) }
func (a *distinct) State(c *Codec)              { a.state(c) }

// exactHashes is how many values approx_distinct counts one by one. Beyond it, a 16 kB sketch is smaller.
const exactHashes = 2048

type approxDistinct struct {
	hashes sortedList[int64]
	sketch *hyperloglog.Sketch
}

func (a *approxDistinct) Add(in *Input) {
	hash := xxh3.HashString(identity(in.X))
	if a.sketch != nil {
		a.sketch.InsertHash(hash)
	} else if !a.hashes.has(int64(hash)) {
		if a.hashes.items = append(a.hashes.items, int64(hash)); len(a.hashes.items) > 2*exactHashes {
			a.shrink()
		}
	}
}

// shrink moves the hashes into the sketch if there is one, or if they are too many.
func (a *approxDistinct) shrink() {
	if a.sketch == nil && len(a.hashes.settle(true)) <= exactHashes {
		return
	}
	if a.sketch == nil {
		a.sketch = hyperloglog.NewNoSparse()
	}
	for _, hash := range a.hashes.items {
		a.sketch.InsertHash(uint64(hash))
	}
	a.hashes = sortedList[int64]{}
}

func (a *approxDistinct) Merge(other *approxDistinct) {
	a.hashes.merge(&other.hashes, true)
	if other.sketch != nil && a.sketch == nil {
		a.sketch = other.sketch.Clone()
	} else if other.sketch != nil {
		_ = a.sketch.Merge(other.sketch) // It fails only for unequal precisions.
	}
	a.shrink()
}

func (a *approxDistinct) Result(Context) record.Value {
	if a.shrink(); a.sketch != nil {
		return record.IntValue(int64(a.sketch.Estimate()))
	}
	return record.IntValue(int64(len(a.hashes.items)))
}

func (a *approxDistinct) State(c *Codec) {
	a.shrink()
	a.hashes.state(c, true, (*Codec).Int)
	sketched := a.sketch != nil
	if c.Bool(&sketched); sketched {
		if c.reading {
			a.sketch = hyperloglog.NewNoSparse()
		}
		c.Binary(a.sketch.MarshalBinary, a.sketch.UnmarshalBinary)
	}
}

func checkK(k float64) error {
	if k < 1 || k > 10_000 || k != math.Trunc(k) {
		return errors.New("k must be a whole number from 1 to 10000")
	}
	return nil
}

// topK counts every value, which keeps it exact and independent of order.
type topK struct{ distinct }

func (a *topK) Merge(other *topK) { a.merge(&other.counts) }

func (a *topK) Result(c Context) record.Value {
	k := int(c.Param)
	best := make([]counted, 0, 8)
	for _, item := range a.slots {
		if item.n != 0 && (len(best) < k || before(item, best[k-1]) < 0) {
			at, _ := slices.BinarySearchFunc(best, item, before)
			best = slices.Insert(best[:min(len(best), k-1)], at, item)
		}
	}
	list := append(make([]byte, 0, 256), '[')
	for i, item := range best {
		if i > 0 {
			list = append(list, ',')
		}
		list = item.value().AppendJSON(append(list, `{"value":`...))
		list = append(strconv.AppendInt(append(list, `,"count":`...), item.n, 10), '}')
	}
	return record.JSONValue(string(append(list, ']')))
}
