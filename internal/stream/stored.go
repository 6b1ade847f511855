package stream

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/internal/stream/pages"
)

// This file is the stream's own part of format 2; the windows are in package state. Its types are
// for storing alone. Add fields freely, but rename or retype none without a migration.

const (
	headerPage = "header"
	// outboxPage holds the rows and rejects that the sinks may lack.
	outboxPage = "outbox"
	// Each definition has these two among its own pages: a handover.Definition, and the sample of recent delays.
	definitionPage, delaysPage = "definition", "delays"
	// unackedPage holds message ids, each followed by the Unix time at which it can be forgotten.
	unackedPage = "unacked"
)

// header is written with every commit, as JSON.
type header struct {
	// Run is the id by which the job claims its files.
	Run          string `json:"run"`
	Subscription string `json:"subscription"`
	// Aggregations has an item for each definition. LastID is the greatest id that any has had.
	Aggregations []*storedAggregation `json:"aggregations"`
	LastID       int                  `json:"last_id"`

	// Folders is where the paths in the definitions were seen from.
	Folders folders `json:"folders"`

	Running runningTime `json:"running"`
	// Published is the latest publish time among all that the job has read.
	Published int64      `json:"published"`
	Files     []fileMark `json:"files"`
	Seen      seenPages  `json:"seen"`
	// Stopped says that the run ended cleanly. Messages that it left in transit come again by HeldUntil.
	Stopped   bool  `json:"stopped"`
	HeldUntil int64 `json:"held_until"`
}

// storedAggregation is the state of one definition of an aggregation, apart from its pages.
type storedAggregation struct {
	// ID names its pages and its part of the outbox.
	// It outlives a change of name, and another definition gets a new one.
	ID int `json:"id"`
	// Run is the id that its rows carry.
	Run string `json:"run"`

	Position  position  `json:"position"`
	Retention retention `json:"retention"`
	// LatestTime is one after which the job has read no event, as this definition reads times.
	LatestTime int64 `json:"latest_time"`
	// MissedUntil is the time of the last event that its rows may lack.
	MissedUntil int64 `json:"missed_until"`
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
	running := s.header.Running.Millis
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

// commit stores the header, and syncs it with all else that has changed.
func (s *Stream) commit() error {
	const storeDelaysEvery = 5 * time.Second
	for _, a := range s.aggregations {
		a.Position = a.watermark.position
		a.LatestTime = a.folder.LatestTime
	}
	s.header.HeldUntil = s.reader.heldUntil()
	encoded, _ := json.Marshal(s.header) // It holds only numbers, flags and text.
	s.Store.Put(headerPage, encoded)
	if now := s.Clock.Now(); s.header.Stopped || now.Sub(s.delaysStored) >= storeDelaysEvery {
		for _, a := range s.aggregations {
			s.storeDelays(a)
		}
		s.delaysStored = now
	}
	return s.Store.Commit()
}
