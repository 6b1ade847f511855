package stream

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/transforms/record"
)

// This file is the stream's own part of format 2; the windows are in package state. Its types are
// for storing alone. Add fields freely, but rename or retype none without a migration.

const (
	headerPage = "header"
	// outboxPage holds the rows and rejects that the sinks may lack.
	outboxPage = "outbox"
	// delaysPage holds the sample of recent delays.
	delaysPage = "delays"
	// unackedPage holds message ids, each followed by the Unix time at which it can be forgotten.
	unackedPage = "unacked"
)

// header is written with every commit, as JSON.
type header struct {
	Owner     owner      `json:"owner"`
	Position  position   `json:"position"`
	Retention retention  `json:"retention"`
	Files     []fileMark `json:"files"`
	Seen      seenPages  `json:"seen"`
	// Stopped says that the run ended cleanly. Messages that it left in transit come again by HeldUntil.
	Stopped   bool  `json:"stopped"`
	HeldUntil int64 `json:"held_until"`
}

// owner ties the state to its job.
type owner struct {
	Run          string `json:"run"`
	Fingerprint  string `json:"fingerprint"`
	Subscription string `json:"subscription"`
	Description  string `json:"description"`
}

// fileMark says how much of an output file is written for good.
type fileMark struct {
	Path     string `json:"path"`
	Relative string `json:"relative"`
	Length   int64  `json:"length"`
	Sum      uint32 `json:"sum"`
}

func storeMarks(marks []output.Mark) (stored []fileMark) {
	for _, m := range marks {
		stored = append(stored, fileMark(m))
	}
	return stored
}

// seenPages says where the ids of recent messages are: end to end, in the pages of two generations.
type seenPages struct {
	Generation int64 `json:"generation"`
	// Born is the running time at which the generation began, and IDs how many it has.
	Born int64 `json:"born"`
	IDs  int   `json:"ids"`
	// Unacked is how many of the last ones may not have been acked.
	Unacked int `json:"unacked"`
}

func seenPage(generation int64) string { return fmt.Sprint("seen", generation) }

func (s *Stream) long(name string) pages.Long { return pages.Long{Store: s.Store, Name: name} }

// storeIDs stores the ids of messages that are about to be acked.
func (s *Stream) storeIDs(ids []byte) {
	seen := &s.header.Seen
	running := s.header.Retention.Running
	if seen.IDs > s.reader.seen.capacity() || running-seen.Born > s.reader.seen.lifetime.Milliseconds() {
		s.long(seenPage(seen.Generation - 1)).Delete()
		*seen = seenPages{Generation: seen.Generation + 1, Born: running}
	}
	s.long(seenPage(seen.Generation)).Append(seen.IDs*idBytes, ids)
	seen.Unacked = len(ids) / idBytes
	seen.IDs += seen.Unacked
}

// loadIDs restores what is known of the messages that earlier runs stored.
func (s *Stream) loadIDs(now time.Time) {
	seen := s.reader.seen
	young := s.long(seenPage(s.header.Seen.Generation)).Get()
	seen.restore(s.long(seenPage(s.header.Seen.Generation-1)).Get(), now)
	seen.restore(young, now)
	for rest := s.long(unackedPage).Get(); len(rest) > 0; rest = rest[idBytes+8:] {
		seen.unacked[fold.ID(rest)] = int64(binary.BigEndian.Uint64(rest[idBytes:]))
	}
	s.storeUnacked(young[max(0, len(young)-s.header.Seen.Unacked*idBytes):], now)
}

// storeUnacked adds to the ids of the messages that can come again at any time.
func (s *Stream) storeUnacked(ids []byte, now time.Time) {
	s.reader.seen.noteUnacked(ids, now)
	s.long(unackedPage).Put(encodeUnacked(s.reader.seen.unacked))
}

func encodeUnacked(unacked map[fold.ID]int64) (page []byte) {
	for id, until := range unacked {
		page = append(page, id[:]...)
		page = binary.BigEndian.AppendUint64(page, uint64(until))
	}
	return page
}

// storedBatch is an item of the outbox, which is a gob.
type storedBatch struct {
	Rows     []byte
	RowCount int64
	Rejects  []storedReject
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

// storeOutbox stores the rows and rejects of some batches, and reports whether there are any.
func (s *Stream) storeOutbox(batches []record.Batch) bool {
	var outbox []storedBatch
	size := 0
	for _, batch := range batches {
		stored := storedBatch{Rows: batch.Rows, RowCount: batch.Tally.Rows}
		for _, reject := range batch.Rejects {
			stored.Rejects = append(stored.Rejects, storedReject(reject))
		}
		if len(stored.Rows)+len(stored.Rejects) > 0 {
			outbox = append(outbox, stored)
			size += len(stored.Rows)
		}
	}
	if len(outbox) == 0 {
		return false
	}
	page := bytes.NewBuffer(make([]byte, 0, size+1024))
	_ = gob.NewEncoder(page).Encode(outbox) // A buffer takes all, and the types are plain.
	s.long(outboxPage).Put(page.Bytes())
	return true
}

func (s *Stream) loadOutbox() (batches []record.Batch, err error) {
	page := s.long(outboxPage).Get()
	if page == nil {
		return nil, nil
	}
	var outbox []storedBatch
	if err := gob.NewDecoder(bytes.NewReader(page)).Decode(&outbox); err != nil {
		return nil, err
	}
	for _, stored := range outbox {
		batches = append(batches, stored.batch())
	}
	return batches, nil
}

func (b storedBatch) batch() record.Batch {
	batch := record.Batch{Rows: b.Rows, Tally: record.Tally{Rows: b.RowCount}}
	for _, reject := range b.Rejects {
		batch.Rejects = append(batch.Rejects, record.Reject(reject))
	}
	return batch
}

// commit stores the header, and syncs it with all else that has changed.
func (s *Stream) commit() error {
	const storeDelaysEvery = 5 * time.Second
	w := s.reader.watermark
	s.header.Position, s.header.HeldUntil = w.position, w.heldUntil
	encoded, _ := json.Marshal(s.header) // It holds only numbers, flags and text.
	s.Store.Put(headerPage, encoded)
	now := s.Clock.Now()
	if w.delays != nil && (s.header.Stopped || now.Sub(s.delaysStored) >= storeDelaysEvery) {
		encoded, _ = json.Marshal(w.delays.seconds)
		s.long(delaysPage).Put(encoded)
		s.delaysStored = now
	}
	return s.Store.Commit()
}
