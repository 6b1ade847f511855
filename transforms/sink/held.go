package sink

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/transforms/record"
)

type emitBatch = func(beam.EventTime, record.Batch)

func init() { register.Emitter2[beam.EventTime, record.Batch]() }

const (
	// heldBytes bounds what a sink for a service holds before it writes.
	heldBytes = 4 << 20
	// batchOverhead is what an empty batch or reject counts for.
	batchOverhead = 256
	// partBytes bounds the payload in one stored reject, so that it fits a request however it is escaped.
	partBytes = 1 << 20
	noteBytes = 4 << 10
)

// heldBatches gathers a bundle's batches so that they are written together, and only then passed on.
type heldBatches struct {
	batches []record.Batch
	times   []beam.EventTime
	size    int
}

// hold adds a batch, and reports whether it is time to release. The source waits for a receipt, so that is never held.
func (h *heldBatches) hold(at beam.EventTime, batch record.Batch) (full bool) {
	h.batches = append(h.batches, batch)
	h.times = append(h.times, at)
	h.size += batchOverhead + len(batch.Rows) + len(batch.Receipt)
	for _, reject := range batch.Rejects {
		h.size += batchOverhead + len(reject.Payload) + len(reject.Header)
	}
	return h.size >= heldBytes || len(batch.Receipt) > 0
}

// release passes the batches on with their own timestamps, once write, which may add rejects, has succeeded.
func (h *heldBatches) release(ctx context.Context, write writeBatches, emit emitBatch) error {
	held := *h
	*h = heldBatches{}
	before := held.refused()
	if err := write(ctx, held.batches); err != nil {
		return err
	}
	if more := held.refused() - before; more > 0 {
		refusedRows.Inc(ctx, more)
	}
	for i, batch := range held.batches {
		emit(held.times[i], batch)
	}
	return nil
}

var refusedRows = beam.NewCounter("mullion", record.Refused)

func (h *heldBatches) refused() (rows int64) {
	for _, batch := range h.batches {
		rows += batch.Tally.Refused
	}
	return rows
}

// refuseRows adds a reject for each row that has a reason. Rows are numbered from 0 through all the batches.
func refuseRows(batches []record.Batch, schema record.Schema, origin string, reasons map[int]string) {
	if len(reasons) == 0 {
		return
	}
	encode := schema.JSONEncoder()
	number := 0
	for i := range batches {
		batch := &batches[i]
		batch.Rejects = slices.Clip(batch.Rejects) // Another step may hold the same element.
		for row := range schema.Rows(batch.Rows) {
			if reason, refused := reasons[number]; refused {
				reject := record.Reject{Cause: record.Refused, Reason: reason, Origin: origin}
				reject.Payload = encode(nil, row)
				batch.Rejects = append(batch.Rejects, reject.By(batch.Aggregation))
				batch.Tally.Refused++
			}
			number++
		}
	}
}

// splitReject cuts a reject into parts that a service takes. Their payloads, joined, are the original.
func splitReject(reject record.Reject) (parts []record.Reject) {
	reject.Reason = clipNote(reject.Reason)
	reject.Origin = clipNote(reject.Origin)
	reject.MessageID = validText(reject.MessageID)
	reject.Header = validText(reject.Header)
	for rest := reject.Payload; len(rest) > 0 || parts == nil; {
		end := min(len(rest), partBytes)
		for end < len(rest) && end > partBytes-utf8.UTFMax && !utf8.RuneStart(rest[end]) {
			end--
		}
		reject.Payload = rest[:end]
		rest = rest[end:]
		parts = append(parts, reject)
	}
	return parts
}

func clipNote(text string) string { return validText(text[:min(len(text), noteBytes)]) }

func validText(text string) string { return strings.ToValidUTF8(text, string(utf8.RuneError)) }
