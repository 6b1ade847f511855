package fold

import (
	"bytes"
	"hash/maphash"

	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
)

// stageSize events are looked up together, so that their cache misses overlap
// and each combiner is called once for them all.
const stageSize = 128

var seed = maphash.MakeSeed()

// table holds the accumulators of each slice and key.
type table struct {
	plan *Plan
	accumulators
	groups []group
	keys   []byte
	// index is an open-addressed hash table. A slot holds 32 bits of hash above a group's number plus one.
	index []uint64

	staged         [stageSize]stagedEvent
	waiting        int
	stagedKeys     []byte
	targets        [stageSize]int32
	inputs         [][stageSize]combine.Input
	scratch, spare []byte
	// warmed keeps the compiler from dropping loads that only fill the cache.
	warmed byte
}

type stagedEvent struct {
	slice, time            int64
	keyStart, keyEnd, hash uint32
}

type group struct {
	slice, first, last, events int64
	keyStart, keyEnd           uint32
}

func (p *Plan) newTable() *table {
	return &table{plan: p, accumulators: p.newAccumulators(), index: make([]uint64, 4*stageSize), inputs: make([][stageSize]combine.Input, len(p.arguments))}
}

func (t *table) stage(values []record.Value, time, slice int64) {
	n, start := t.waiting, len(t.stagedKeys)
	for i := range t.plan.keys {
		t.stagedKeys = t.plan.keys[i].Eval(values).Encode(t.stagedKeys)
	}
	e := &t.staged[n]
	e.slice, e.time, e.keyStart, e.keyEnd = slice, time, uint32(start), uint32(len(t.stagedKeys))
	for i := range t.inputs {
		in, exprs := &t.inputs[i][n], t.plan.arguments[i].exprs
		if in.Time = time; len(exprs) > 0 {
			if in.X = exprs[0].Eval(values); len(exprs) > 1 {
				in.Y = exprs[1].Eval(values)
			}
		}
	}
	if t.waiting++; t.waiting == stageSize {
		t.drain()
	}
}

// drain adds the staged events to their groups.
func (t *table) drain() {
	staged := t.staged[:t.waiting]
	if len(staged) == 0 {
		return
	}
	if 2*(len(t.groups)+stageSize) > len(t.index) {
		t.growIndex()
	}
	for i := range staged {
		e := &staged[i]
		e.hash = uint32((maphash.Bytes(seed, t.stagedKeys[e.keyStart:e.keyEnd]) + uint64(e.slice)) * 0x9e3779b97f4a7c15 >> 32)
	}
	if len(t.groups) > 64*stageSize && len(t.keys) > 0 {
		t.warm(staged)
	}
	for i := range staged {
		e := &staged[i]
		t.targets[i] = t.find(e)
		g := &t.groups[t.targets[i]]
		g.first, g.last, g.events = min(g.first, e.time), max(g.last, e.time), g.events+1
	}
	t.resize(len(t.groups))
	for i, vector := range t.accumulators {
		vector.Add(t.targets[:len(staged)], t.inputs[t.plan.calls[i].arguments][:])
	}
	t.waiting, t.stagedKeys = 0, t.stagedKeys[:0]
}

// warm touches the slot, group and key that each event probably has. In these short loops the waits for memory overlap.
func (t *table) warm(staged []stagedEvent) {
	var at [stageSize]uint32
	for i := range staged {
		at[i] = uint32(t.index[staged[i].hash&uint32(len(t.index)-1)])
	}
	for i := range staged {
		at[i] = t.groups[max(at[i], 1)-1].keyStart
	}
	for i := range staged {
		t.warmed += t.keys[at[i]]
	}
}

// find returns the number of a staged event's group, which it adds if it is new.
func (t *table) find(e *stagedEvent) int32 {
	key, hash, mask := t.stagedKeys[e.keyStart:e.keyEnd], e.hash, uint32(len(t.index)-1)
	at := hash & mask
	for ; t.index[at] != 0; at = (at + 1) & mask {
		if slot := t.index[at]; uint32(slot>>32) == hash {
			if g := &t.groups[uint32(slot)-1]; g.slice == e.slice && bytes.Equal(t.keys[g.keyStart:g.keyEnd], key) {
				return int32(slot) - 1
			}
		}
	}
	t.groups, t.keys = memory.Grow(t.groups, 1), memory.Grow(t.keys, len(key))
	t.groups = append(t.groups, group{e.slice, e.time, e.time, 0, uint32(len(t.keys)), uint32(len(t.keys) + len(key))})
	t.keys = append(t.keys, key...)
	t.index[at] = uint64(hash)<<32 | uint64(len(t.groups))
	return int32(len(t.groups)) - 1
}

func (t *table) growIndex() {
	old := t.index
	t.index = memory.Make[uint64](2 * len(old))
	mask := uint32(len(t.index) - 1)
	for _, slot := range old {
		if slot != 0 {
			at := uint32(slot>>32) & mask
			for t.index[at] != 0 {
				at = (at + 1) & mask
			}
			t.index[at] = slot
		}
	}
}
