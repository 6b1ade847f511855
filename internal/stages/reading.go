package stages

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/mullion/mullion/internal/read"
)

// Reading is shared by the stages of a run over files, when all are known to be in this process.
//
// Prism copies an element some twenty times between two stages, which would take as long as
// the rest of the job. So blocks stay here, and Beam windows and combines tickets for them.
type Reading struct {
	Bytes atomic.Int64
	// Survey is complete once the files are read.
	Survey read.Survey

	lock   sync.Mutex
	blocks []stored
}

type stored struct {
	block []byte
	// uses is how many Beam windows the block is still in.
	uses int
}

// ticketMark starts a ticket. No version of a block is zero.
const ticketMark = 0

// deposit returns the element that stands for a block: a ticket or, with no Reading, the block itself.
func (r *Reading) deposit(block []byte, uses int) []byte {
	if r == nil {
		return block
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.blocks = append(r.blocks, stored{block, uses})
	return binary.AppendUvarint(binary.AppendUvarint([]byte{ticketMark}, uint64(len(block))), uint64(len(r.blocks)-1))
}

// redeem returns the blocks that elements stand for.
func (r *Reading) redeem(elements [][]byte) [][]byte {
	if r == nil {
		return elements
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	blocks := make([][]byte, len(elements))
	for i, ticket := range elements {
		_, n := binary.Uvarint(ticket[1:])
		number, _ := binary.Uvarint(ticket[1+n:])
		s := &r.blocks[number]
		if blocks[i], s.uses = s.block, s.uses-1; s.uses == 0 {
			s.block = nil
		}
	}
	return blocks
}

// blockSize returns the size of the block that an element stands for.
func blockSize(element []byte) int {
	if element[0] != ticketMark {
		return len(element)
	}
	size, _ := binary.Uvarint(element[1:])
	return int(size)
}
