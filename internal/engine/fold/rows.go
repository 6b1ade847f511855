package fold

import (
	"runtime"

	"github.com/mullion/mullion/internal/engine/radix"
	"github.com/mullion/mullion/transforms/record"
)

// Query picks the rows to make of some blocks.
type Query struct {
	// After and Until pick the windows with After < end <= Until.
	After, Until int64
	// Closed marks the rows of windows that end after it as partial.
	Closed int64
	// Now leaves out a key's windows that end after it, but for the first.
	Now int64
	// FillUntil is the end of the last window that fill gives rows for.
	FillUntil int64
}

// Windows returns the query for the windows with after < end <= until, all of them closed.
func Windows(after, until int64) Query {
	return Query{After: after, Until: until, Closed: record.Forever, Now: record.Forever, FillUntil: until}
}

// Swept is what a stream makes of the entries of some keys.
type Swept struct {
	// Rows are sorted by window and key. Top has not been applied, since other keys may outrank them.
	Rows []record.Batch
	// Carries is a block that says, for each window and key, what fill would give the next window. A carry's
	// Last is the number of its window. The next sweep takes those of the window before its first among its blocks.
	Carries []byte
	// Open holds each key's first session that ends after Until.
	Open []Session
}

// Session is the bounds of one key's session.
type Session struct {
	Key        []byte
	Start, End int64
}

// segment holds encoded rows of one window, in the order of their keys.
type segment struct {
	start, end int64
	rows       []byte
	count      int64
}

// Rows merges blocks that hold all the events of their keys and windows into batches of rows, sorted by window and key.
// Fill stops at the last window that holds an event.
func (p *Plan) Rows(blocks [][]byte, q Query) ([]record.Batch, error) {
	entries, err := sortEntries(blocks)
	if err != nil {
		return nil, err
	}
	if p.fillLimit > 0 && len(entries.items) > 0 && q.FillUntil == record.Forever {
		q.FillUntil = p.LastEnd(p.Layout.Grid.Edge(entries.latest))
	}
	segments := inWindowOrder(p.sweep(entries, q, false))
	if p.Spec.Top.N > 0 {
		segments = p.top(segments)
	}
	return pack(segments), nil
}

// Sweep is Rows for a stream, whose blocks this process has made or checked.
func (p *Plan) Sweep(q Query, blocks ...[]byte) Swept {
	entries, _ := sortEntries(blocks) // It fails only on another version.
	sweepers := p.sweep(entries, q, true)
	result := Swept{Rows: pack(inWindowOrder(sweepers)), Carries: NewBlock()}
	for _, s := range sweepers {
		result.Carries = append(result.Carries, s.carries...)
		result.Open = append(result.Open, s.open...)
	}
	return result
}

// sweep shares the keys among sweepers, and returns them when they are done.
func (p *Plan) sweep(entries *sortedEntries, q Query, stream bool) []*sweeper {
	const entriesPerCore = 2000
	runs := entries.split(min(4*runtime.GOMAXPROCS(0), 1+len(entries.items)/entriesPerCore))
	sweepers := make([]*sweeper, len(runs))
	inParallel(len(runs), true, func(i int) {
		sweepers[i] = p.newSweeper(q, stream)
		sweepers[i].run(entries, runs[i])
	})
	return sweepers
}

// inWindowOrder returns the sweepers' segments by start, then by end, then by key.
func inWindowOrder(sweepers []*sweeper) []segment {
	count := 0
	for _, s := range sweepers {
		count += len(s.segments)
	}
	order := make([]radix.Item, 0, count)
	for i, s := range sweepers {
		for j := range s.segments {
			end := uint64(s.segments[j].end + record.Forever)
			order = append(order, radix.Item{Word: end, List: uint32(i), From: uint32(j)})
		}
	}
	spare := make([]radix.Item, count)
	radix.Sort(order, spare)
	for i, it := range order {
		order[i].Word = uint64(sweepers[it.List].segments[it.From].start + record.Forever)
	}
	radix.Sort(order, spare)
	segments := make([]segment, count)
	for i, it := range order {
		segments[i] = sweepers[it.List].segments[it.From]
	}
	return segments
}

// batchBytes is large enough to make a runner's cost for each element vanish.
const batchBytes = 256 << 10

// pack joins small segments into batches, and passes large ones on as they are.
func pack(segments []segment) (batches []record.Batch) {
	for len(segments) > 0 {
		n, size, count := 0, 0, int64(0)
		for ; n < len(segments) && (n == 0 || size+len(segments[n].rows) <= batchBytes); n++ {
			size, count = size+len(segments[n].rows), count+segments[n].count
		}
		rows := segments[0].rows
		if n > 1 {
			rows = make([]byte, 0, size)
			for _, s := range segments[:n] {
				rows = append(rows, s.rows...)
			}
		}
		batches, segments = append(batches, record.Batch{Rows: rows, Tally: record.Tally{Rows: count}}), segments[n:]
	}
	return batches
}

// AppendRow adds a row to the last of some batches, or to a new one if that is full.
func (p *Plan) AppendRow(batches []record.Batch, row *record.Row) []record.Batch {
	if len(batches) == 0 || len(batches[len(batches)-1].Rows) > batchBytes {
		batches = append(batches, record.Batch{})
	}
	last := &batches[len(batches)-1]
	last.Rows = p.Schema.AppendRow(last.Rows, row)
	last.Tally.Rows++
	return batches
}
