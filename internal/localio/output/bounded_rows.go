package output

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"sync/atomic"

	"github.com/mullion/mullion/internal/parallel"
)

// sortedBatch is placed by its first row. Batches are sorted inside and never overlap.
type sortedBatch struct {
	start, end int64
	key, rows  []byte
}

func compareBatches(a, b sortedBatch) int {
	return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end), bytes.Compare(a.key, b.key))
}

// writeRows renders batches on all cores, and writes them in order.
func (w *Bounded) writeRows(out io.Writer, of Rows, path string, batches []sortedBatch) error {
	header, render := w.renderer(of, path)
	if path == Standard && w.Table { // One call, so that the columns fit every row.
		var rows []byte
		for _, batch := range batches {
			rows = append(rows, batch.rows...)
		}
		_, err := out.Write(render(nil, rows))
		return err
	}
	_, err := out.Write(header)
	portions := evenPortions(batches)
	var queue parallel.Queue
	var hasFailed atomic.Bool
	turns := make([]*parallel.Turn, len(portions))
	for i := range turns {
		turns[i] = queue.Join(1)
	}
	parallel.Share(len(portions), func(share iter.Seq[int]) {
		_, render := w.renderer(of, path)
		var text []byte
		for i := range share {
			text = text[:0]
			for _, batch := range portions[i] {
				if !hasFailed.Load() {
					text = render(text, batch.rows)
				}
			}
			turns[i].Take(func() {
				if err == nil {
					_, err = out.Write(text)
				}
				hasFailed.Store(err != nil)
			})
		}
	})
	return err
}

// evenPortions groups small batches, so that the cores seldom wait for each other's turns to write.
func evenPortions(batches []sortedBatch) (portions [][]sortedBatch) {
	const portionBytes = 192 << 10
	for len(batches) > 0 {
		n := 0
		for size := 0; n < len(batches) && size < portionBytes; n++ {
			size += len(batches[n].rows)
		}
		portions = append(portions, batches[:n])
		batches = batches[n:]
	}
	return portions
}
