package stages

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/mullion/mullion/internal/engine/finish"
)

func init() { register.Combiner2[blockList, []byte](&mergeFn{}) }

// merge gives a blockList for each Beam window and shard.
func merge(s beam.Scope, c config, blocks beam.PCollection) beam.PCollection {
	return beam.CombinePerKey(s.Scope("Merge"), &mergeFn{Config: c}, blocks)
}

type mergeFn struct{ Config config }

func (fn *mergeFn) Setup() error { return fn.Config.setup() }

func (fn *mergeFn) AddInput(list blockList, block []byte) (blockList, error) {
	if len(block) == 0 { // It was there only to stretch a session.
		return list, nil
	}
	list.add(block)
	return fn.compactIfDue(list)
}

func (fn *mergeFn) MergeAccumulators(a, b blockList) (blockList, error) {
	if len(a.blocks) == 0 {
		return b, nil
	}
	a.blocks = append(a.blocks, b.blocks...)
	a.size += b.size
	return fn.compactIfDue(a)
}

func (fn *mergeFn) compactIfDue(list blockList) (blockList, error) {
	if !fn.shouldCompact(list) {
		return list, nil
	}
	c := &fn.Config
	block, err := finish.Compact(c.plan, c.shared.take(list.blocks))
	if err != nil {
		return blockList{}, err
	}
	var compacted blockList
	compacted.add(c.shared.put(block, 1))
	return compacted, nil
}

// shouldCompact waits until a list has doubled since it was last compacted, so that an entry is merged few times.
func (fn *mergeFn) shouldCompact(list blockList) bool {
	const (
		fewestBlocks = 8
		smallBlock   = 16 << 10
		hugeList     = 256 << 20
	)
	if len(list.blocks) < fewestBlocks || list.size < 2*blockSize(list.blocks[0]) {
		return false
	}
	if fn.Config.Env.Stream || list.size >= hugeList {
		return true
	}
	// Large blocks come from files, and seldom have keys and slices in common.
	return list.size <= smallBlock*len(list.blocks)
}
