package state

import (
	"iter"

	"github.com/mullion/mullion/internal/stream/pages"
)

// meter weighs a chunk as it is read: its bytes, and the most rows that could come of it.
type meter struct {
	limits Limits
	// A key has at most windows rows, and a record is in at most overlap of them.
	windows, overlap int

	bytes, records int
	// hashes is filled only as far as the bound on rows needs it.
	hashes map[uint32]struct{}
}

func (s *Shard) newMeter(p *pass) *meter {
	m := &meter{limits: s.limits, windows: 1, overlap: 1, hashes: map[uint32]struct{}{}}
	if s.plan.Schema.Sessions {
		return m
	}
	from, until := p.After, p.Until
	if p.Kind == showing {
		from = s.progress.NextClose - 1
		until = min(s.progress.LastEnd, s.plan.FirstEnd(min(s.progress.Move.Now, s.progress.LastEnd)))
	}
	first := s.plan.WindowAfter(from)
	m.windows = int(min(max(s.plan.WindowAfter(until)-first, 1), int64(s.limits.ChunkRows)))
	m.overlap = min(m.windows, s.plan.Layout.Grid.Overlap())
	if s.plan.Fills() {
		m.overlap = m.windows
	}
	return m
}

// watch passes records on and weighs them, until they are too many.
func (m *meter) watch(records iter.Seq[pages.Record]) iter.Seq[pages.Record] {
	const positionBytes = 8
	return func(yield func(pages.Record) bool) {
		for r := range records {
			m.bytes += positionBytes + len(r.Data)
			m.records++
			if m.overlap > 1 || len(m.hashes) < 2 {
				m.hashes[r.Hash] = struct{}{}
			}
			if m.overflows(1) || !yield(r) {
				return
			}
		}
	}
}

// overflows reports whether so many chunks like this one would pass the limits. One key never does.
func (m *meter) overflows(times int) bool {
	rows := m.records
	if m.overlap > 1 {
		rows = min(m.records*m.overlap, len(m.hashes)*m.windows)
	}
	tooLarge := times*m.bytes > m.limits.ChunkBytes || times*rows > m.limits.ChunkRows
	return tooLarge && len(m.hashes) > 1
}
