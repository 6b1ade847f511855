package fold

import (
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/length"
)

// Routing says how partial results are divided into parts.
type Routing struct {
	// Shards is how many shards keys are spread over. Zero gives each key its own, and each entry a part.
	Shards int
	// Size and Period, if set, are those of Beam windows. A part then lies wholly inside or outside each of them.
	Size, Period int64
	// MostMixed is how many groups a flush may have and go undivided, to MixedShard.
	MostMixed int `json:",omitzero"`
}

// MixedShard is the shard of a part whose keys are yet to be divided.
const MixedShard = "mixed"

// Divide returns a block's entries as a block for each shard that has some.
func (r Routing) Divide(block []byte) map[string][]byte {
	byNumber := make([][]byte, r.Shards)
	for entry, encoded := range engine.Entries(block) {
		shard := r.shard(entry.Key)
		if byNumber[shard] == nil {
			byNumber[shard] = engine.NewBlock()
		}
		byNumber[shard] = append(byNumber[shard], encoded...)
	}
	blocks := map[string][]byte{}
	for shard, own := range byNumber {
		if own != nil {
			blocks[r.name(uint64(shard))] = own
		}
	}
	return blocks
}

// OwnShard returns the name of a shard for one key. Keys that share a name are still told apart in their blocks.
func OwnShard(key []byte) string {
	var perKey Routing
	return perKey.name(perKey.shard(key))
}

func (r Routing) shard(key []byte) uint64 {
	switch r.Shards {
	case 0:
		return xxh3.Hash(key)
	case 1:
		return 0
	}
	return xxh3.Hash(key) % uint64(r.Shards)
}

func (r Routing) name(shard uint64) string {
	if r.Shards == 0 {
		return strconv.FormatUint(shard, 32) // A power of two takes no division.
	}
	return strconv.FormatUint(shard, 10)
}

// ShardNames returns those of all the shards. It is not for a routing that gives each key its own.
func (r Routing) ShardNames() (names []string) {
	for shard := range uint64(r.Shards) {
		names = append(names, r.name(shard))
	}
	return names
}

// Windows returns how many of the Beam windows hold the instant t.
func (r Routing) Windows(t int64) int {
	if r.Period == 0 {
		return 1
	}
	return int((engine.FloorTo(t, r.Period) - engine.FloorTo(t-r.Size, r.Period)) / r.Period)
}

// NextEdge returns the first time after t at which a Beam window starts or ends, or zero if there are none.
// Two instants share it only if they are in the same Beam windows.
func (r Routing) NextEdge(t int64) int64 {
	if r.Period == 0 {
		return 0
	}
	return min(engine.FloorTo(t, r.Period), engine.FloorTo(t-r.Size, r.Period)+r.Size) + r.Period
}

// Grain returns the longest time of which every edge is a multiple.
func (r Routing) Grain() int64 { return length.CommonUnit(r.Size, r.Period) }
