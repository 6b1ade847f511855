package fold

import (
	"bytes"
	"cmp"
	"maps"
	"runtime"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// Query picks the rows to make of some blocks.
type Query struct {
	// After and Until pick the windows with After < end <= Until.
	After, Until int64
	// Closed marks the rows of windows that end after it as partial.
	Closed int64
	// stream also fills the windows up to Closed, and keeps the entries that can matter after watermark.
	stream    bool
	watermark int64
}

// segment holds encoded rows of one window, in the order of their keys.
type segment struct {
	start, end int64
	rows       []byte
	count      int64
}

type swept struct {
	segments []segment
	kept     []byte
	due      int64
	open     int64
	// openSince holds the start of each key's first open session, if the job has early.
	openSince map[string]int64
}

// Rows merges blocks into batches of rows, sorted by window and key.
func (p *Plan) Rows(blocks [][]byte, q Query) ([]record.Batch, error) {
	result, err := p.sweep(blocks, q)
	return pack(result.segments), err
}

// Compact merges blocks into one that has an entry for each slice and key.
func (p *Plan) Compact(blocks [][]byte) ([]byte, error) {
	result, err := p.sweep(blocks, Query{After: record.Forever, Until: -Never, stream: true, watermark: -Never})
	return result.kept, err
}

func (p *Plan) sweep(blocks [][]byte, q Query) (swept, error) {
	const entriesPerCore = 2000
	entries, err := sortEntries(blocks)
	if err != nil {
		return swept{}, err
	}
	runs := entries.split(min(4*runtime.GOMAXPROCS(0), 1+len(entries.items)/entriesPerCore))
	sweepers := make([]*sweeper, len(runs))
	inParallel(len(runs), true, func(i int) {
		sweepers[i] = p.newSweeper(q, entries.latest)
		sweepers[i].run(entries, runs[i])
	})
	result := swept{due: Never, openSince: map[string]int64{}}
	segments := 0
	for _, s := range sweepers {
		segments += len(s.segments)
	}
	order := make([]item, 0, segments)
	kept := [][]byte{{blockVersion}}
	for i, s := range sweepers {
		kept, result.due, result.open = append(kept, s.kept), min(result.due, s.due), result.open+s.open
		maps.Copy(result.openSince, s.openSince)
		for j := range s.segments {
			order = append(order, item{uint64(s.segments[j].end + record.Forever), uint32(i), uint32(j)})
		}
	}
	if q.stream {
		result.kept = bytes.Join(kept, nil)
	}
	spare := make([]item, len(order))
	sortItems(order, spare)
	for i, it := range order {
		order[i].word = uint64(sweepers[it.list].segments[it.from].start + record.Forever)
	}
	sortItems(order, spare)
	result.segments = make([]segment, len(order))
	for i, it := range order {
		result.segments[i] = sweepers[it.list].segments[it.from]
	}
	if p.Spec.Top.N > 0 {
		result.segments = p.top(result.segments)
	}
	return result, nil
}

// top keeps the best rows of each window.
func (p *Plan) top(segments []segment) (best []segment) {
	type ranked struct {
		by    record.Value
		place int
	}
	for len(segments) > 0 {
		window := segment{start: segments[0].start, end: segments[0].end}
		var all []byte
		for ; len(segments) > 0 && segments[0].start == window.start && segments[0].end == window.end; segments = segments[1:] {
			all = append(all, segments[0].rows...)
		}
		var ranks []ranked
		for row := range p.Schema.Rows(all) {
			ranks = append(ranks, ranked{row.Values[p.topBy], len(ranks)})
		}
		slices.SortFunc(ranks, func(a, b ranked) int { return cmp.Or(record.Compare(b.by, a.by), a.place-b.place) })
		chosen := make([]bool, len(ranks))
		for _, r := range ranks[:min(len(ranks), p.Spec.Top.N)] {
			chosen[r.place] = true
		}
		for row := range p.Schema.Rows(all) {
			if chosen[0] {
				window.rows, window.count = p.Schema.AppendRow(window.rows, row), window.count+1
			}
			chosen = chosen[1:]
		}
		best = append(best, window)
	}
	return best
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
