package fold

import (
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/transforms/record"
)

// Routing says how partial results are divided into parts.
type Routing struct {
	// Shards is how many shards keys are spread over. Zero gives each key its own.
	Shards int
	// Size and Period, if set, are those of Beam windows. A part then lies wholly inside or outside each of them.
	Size, Period int64
}

// Part is a block of partial results for one shard.
type Part struct {
	Shard string
	Block []byte
	// First and Last are instants that stand for the block in Beam's windows.
	First, Last int64
	// Due is the end of the first window that the block is in.
	Due int64
	// RejectIfLate has the origin and payload of the block's one event, if that may turn out to be late.
	RejectIfLate []record.Reject
}

// Windows returns how many of the Beam windows hold the instant t.
func (r Routing) Windows(t int64) int {
	if r.Period == 0 {
		return 1
	}
	return int((floorTo(t, r.Period) - floorTo(t-r.Size, r.Period)) / r.Period)
}

func (r Routing) shard(key []byte) string {
	switch r.Shards {
	case 0:
		return strconv.FormatUint(xxh3.Hash(key), 36) // Keys that share a hash are still told apart in the block.
	case 1:
		return "0"
	}
	return strconv.Itoa(int(xxh3.Hash(key) % uint64(r.Shards)))
}

// cut empties the table into parts.
func (t *table) cut(r Routing) (parts []Part) {
	type address struct {
		shard string
		piece int64
	}
	t.drain()
	var numbers map[address]int
	var part *Part
	var at address
	slice, start, due := int64(0), int64(0), int64(0)
	for i := range t.groups {
		g := &t.groups[i]
		e := Entry{Key: t.keys[g.keyStart:g.keyEnd], First: g.slice, Last: g.slice, Events: g.events}
		to := address{shard: r.shard(e.Key)}
		if t.plan.Schema.Sessions {
			if e.First, e.Last, start, due = g.first, g.last, g.first, g.first+t.plan.Lead(); r.Shards == 0 {
				to.piece = g.slice
			}
		} else if i == 0 || g.slice != slice {
			slice, start, due = g.slice, t.plan.Layout.Grid.Edge(g.slice), t.plan.FirstEnd(g.first)
		}
		if r.Period != 0 {
			to.piece = max(floorTo(start, r.Period), floorTo(start-r.Size, r.Period)+r.Size)
		}
		if part == nil || to != at {
			if numbers == nil && part != nil {
				numbers = map[address]int{at: 0}
			}
			n, known := numbers[to]
			if at = to; !known {
				n, parts = len(parts), append(parts, Part{Shard: to.shard, Block: []byte{blockVersion}, First: g.first, Last: g.last, Due: due})
				if numbers != nil {
					numbers[to] = n
				}
			}
			if part = &parts[n]; len(parts) == 1 && !known {
				part.Block = append(memory.Grow(t.spare, len(t.keys)+32*len(t.groups)), blockVersion)
			}
		}
		t.scratch = t.encode(t.scratch[:0], i)
		e.state = t.scratch
		part.Block = e.append(grow(part.Block, len(e.Key)+len(e.state)))
		part.First, part.Last, part.Due = min(part.First, g.first), max(part.Last, g.last), min(part.Due, due)
	}
	if len(parts) > 0 { // The first part, which is often the only one, grows in a buffer that is kept.
		t.spare, parts[0].Block = parts[0].Block[:0], append(memory.Make[byte](len(parts[0].Block))[:0], parts[0].Block...)
	}
	t.empty()
	return parts
}

// empty keeps the table's memory for the next events. One large bundle must not
// slow the small ones after it or weigh on them, so what is far too large goes.
func (t *table) empty() {
	used := len(t.groups)
	t.groups, t.keys = t.groups[:0], t.keys[:0]
	t.resize(0)
	if len(t.index) > 16*(used+4*stageSize) {
		t.index = make([]uint64, len(t.index)/2)
	} else if used > 0 {
		clear(t.index)
	}
	if cap(t.groups) > 4*len(t.index) {
		t.groups, t.keys, t.spare = nil, nil, nil
		t.accumulators = t.plan.newAccumulators()
	}
}

// grow makes room for some bytes and the few numbers that go with them.
func grow(buffer []byte, room int) []byte {
	return memory.Grow(buffer, room+32)
}
