package engine

import (
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// WithRanks returns a block of a journal of format 1 as this plan would have made it. There, min_by and max_by
// kept an undeclared text as it was written, which cannot be compared with the rank of a later one.
func (p *Plan) WithRanks(block []byte) []byte {
	if !slices.ContainsFunc(p.Arguments, func(list Arguments) bool { return list.ranker != nil }) {
		return block
	}
	accumulators := p.NewAccumulators()
	accumulators.Resize(1)
	ranked := NewBlock()
	for e := range Entries(block) {
		accumulators.Decode(e.State, 0)
		e.State = nil
		for i, call := range p.Calls {
			state := accumulators[i].Encode(nil, 0)
			if shared := p.Arguments[call.Arguments].ranker; shared != nil { // The state begins with the text.
				ranker := *shared
				written, rest := record.DecodeValue(state)
				state = append(ranker.Rank(written).Encode(nil), rest...)
			}
			e.State = append(e.State, state...)
		}
		ranked = e.Append(ranked)
	}
	return ranked
}
