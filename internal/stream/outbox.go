package stream

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// storedBatch is an item of the outbox, which is a gob. It and storedReject are stored forms.
type storedBatch struct {
	// Aggregation is an id.
	Aggregation   int
	Rows, Receipt []byte
	RowCount      int64
	Rejects       []storedReject
}

type storedReject struct {
	Cause, Reason, Origin string
	Payload               []byte
	Aggregations          []string
	MessageID             string
	Attributes            map[string]string
	Published, Item       int64
	Header, DecimalMark   string
}

// appendToOutbox adds the rows and rejects of an aggregation's batches.
func appendToOutbox(outbox []storedBatch, id int, batches []record.Batch) []storedBatch {
	for _, batch := range batches {
		stored := storedBatch{Aggregation: id, Rows: batch.Rows, Receipt: batch.Receipt, RowCount: batch.Tally.Rows}
		for _, reject := range batch.Rejects {
			stored.Rejects = append(stored.Rejects, storedReject(reject))
		}
		if len(stored.Rows)+len(stored.Rejects) > 0 {
			outbox = append(outbox, stored)
		}
	}
	return outbox
}

func (s *Stream) storeOutbox(outbox []storedBatch) {
	size := 0
	for _, stored := range outbox {
		size += len(stored.Rows)
	}
	page := bytes.NewBuffer(make([]byte, 0, size+1024))
	_ = gob.NewEncoder(page).Encode(outbox) // A buffer takes all, and the types are plain.
	s.long(outboxPage).Put(page.Bytes())
}

// loadOutbox returns the batches of each aggregation, or nil if the outbox is empty.
func (s *Stream) loadOutbox() ([][]record.Batch, error) {
	page := s.long(outboxPage).Get()
	if page == nil {
		return nil, nil
	}
	var outbox []storedBatch
	if err := gob.NewDecoder(bytes.NewReader(page)).Decode(&outbox); err != nil {
		return nil, err
	}
	batches := make([][]record.Batch, len(s.aggregations))
	for _, stored := range outbox {
		at := slices.IndexFunc(s.aggregations, func(a *aggregation) bool { return a.ID == stored.Aggregation })
		if at < 0 {
			return nil, fmt.Errorf("its outbox has rows of an unknown aggregation, number %d", stored.Aggregation)
		}
		batches[at] = append(batches[at], stored.batch())
	}
	return batches, nil
}

func (b storedBatch) batch() record.Batch {
	batch := record.Batch{Rows: b.Rows, Receipt: b.Receipt, Tally: record.Tally{Rows: b.RowCount}}
	for _, reject := range b.Rejects {
		batch.Rejects = append(batch.Rejects, record.Reject(reject))
	}
	return batch
}
