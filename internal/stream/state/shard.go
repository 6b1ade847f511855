// Package state holds the windows of a stream in pages, and makes their rows as the watermark moves.
// The same code runs on Beam's state and on a local store.
//
// Nothing is rewritten when a window closes: its entries stay where they are until it is forgotten.
// So a correction is the difference between a key's rows without its stragglers and with them.
package state

import (
	"encoding/json"
	"fmt"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/transforms/record"
)

// Limits bounds the pieces in which state is stored and worked on. Tests make them tiny.
type Limits struct {
	PageBytes int
	// ChunkBytes and ChunkRows bound what is read and made at once, unless a single key passes them.
	ChunkBytes, ChunkRows int
	// FilterWords is the size of the Bloom filter of dedupe ids.
	FilterWords int
}

// DefaultLimits are the limits of a real job.
var DefaultLimits = Limits{PageBytes: 16 << 10, ChunkBytes: 8 << 20, ChunkRows: 1 << 16, FilterWords: 1 << 21}

// Shard is the windows of some keys. Add partial results, Begin a move, and call Work while it is Busy.
type Shard struct {
	plan     *engine.Plan
	store    pages.Store
	limits   Limits
	progress progress

	// entries holds partial results by slice. Sessions have no slices, so theirs are all at time zero.
	entries *pages.Tree
	// stragglers holds the entries that may change a row that was written, until they have.
	stragglers *pages.Tree
	// reminders marks when to look at a key's sessions.
	reminders *pages.Tree
	reminded  reminded
	// carries holds, by window number, what fill takes into the next window.
	carries *pages.Tree
	// bequests holds those that the next definition has yet to take, and inherited those that this one has just taken.
	bequests, inherited *pages.Tree
	// earlier and hasHeir are set by FillAfter.
	earlier *Shard
	hasHeir bool
	// shown holds the partial rows that were written, and touched the keys with events since.
	shown, touched *pages.Tree
	// ranker is nil unless the job has top.
	ranker *Ranker

	// rows and spent are the output and the cost of the current call of Work.
	rows  []record.Batch
	spent int
	// corrections are those of the rows that come of a correcting pass. isCorrecting says that the last was one.
	corrections  []record.Batch
	isCorrecting bool
}

// Move is where a stream's clocks have got to.
type Move struct {
	// Watermark closes the windows that end by it.
	Watermark int64 `json:"watermark"`
	// Forget drops those that end by it. No entry may come for them afterwards.
	Forget int64 `json:"forget"`
	// Show also writes the rows of open windows, marked partial. Of those that end after Now, a key shows one.
	Show bool  `json:"show"`
	Now  int64 `json:"now"`
	// Cut marks rows as partial if their window ends after it: the watermark ran ahead of the clock, as in a drain.
	Cut int64 `json:"cut"`
}

// progress is the part of the state that is not in trees. Its JSON is a stored form.
type progress struct {
	// Closed and Forgotten are the ends of the last windows that were written and dropped.
	Closed    int64 `json:"closed"`
	Forgotten int64 `json:"forgotten"`
	// NextClose and NextForget are how far those must move for there to be work.
	NextClose  int64 `json:"next_close"`
	NextForget int64 `json:"next_forget"`
	// LastEnd is the end of the last window that holds an event, and KeepUntil how far Forgotten must move to drop all.
	LastEnd   int64 `json:"last_end"`
	KeepUntil int64 `json:"keep_until"`
	// Horizon is the end of the window that was next to close when open ones were last shown.
	Horizon int64 `json:"horizon"`
	// Revision counts the calls of Work.
	Revision int64  `json:"revision"`
	Vacuum   vacuum `json:"vacuum"`
	// Formulas is the digest of those by which the shown rows were made, and Measures how many they have.
	Formulas string `json:"formulas"`
	Measures int    `json:"measures"`
	// InheritsAt is the end of the window whose carries are an earlier definition's. No pass goes further back.
	InheritsAt int64 `json:"inherits_at"`
	// Retirement is nil unless the plan has sessions and is retiring.
	Retirement *retirement `json:"retirement,omitempty"`
	// Move and Pass are the work in hand.
	Move *Move `json:"move,omitempty"`
	Pass *pass `json:"pass,omitempty"`
}

const progressPage = "progress"

// Open returns the shard that a store holds, which is empty in a new store.
func Open(plan *engine.Plan, store pages.Store, limits Limits) (*Shard, error) {
	s := &Shard{plan: plan, store: store, limits: limits}
	s.progress = progress{
		Closed: -record.Forever, Forgotten: -record.Forever, NextClose: engine.Never, NextForget: engine.Never,
		LastEnd: -record.Forever, KeepUntil: -record.Forever, Vacuum: vacuum{Began: -record.Forever},
		InheritsAt: -record.Forever,
	}
	if stored := store.Get(progressPage); stored != nil {
		if err := json.Unmarshal(stored, &s.progress); err != nil {
			return nil, fmt.Errorf("the stored state is unreadable: %w", err)
		}
	}
	s.entries = pages.Open(store, "entries", limits.PageBytes, s.entryMerge(dropsForgotten))
	s.stragglers = pages.Open(store, "stragglers", limits.PageBytes, s.entryMerge(keepsAll))
	s.reminders = pages.Open(store, "reminders", limits.PageBytes, earliestReminder)
	s.carries = pages.Open(store, "carries", limits.PageBytes, latestCarries)
	s.bequests = pages.Open(store, "bequests", limits.PageBytes, latestCarries)
	s.inherited = pages.Open(store, "inherited", limits.PageBytes, latestCarries)
	s.shown = pages.Open(store, "shown", limits.PageBytes, standingRows(plan))
	s.touched = pages.Open(store, "touched", limits.PageBytes, pages.KeepOne)
	if plan.Spec.Top.N > 0 {
		s.ranker = OpenRanker(plan, store, limits)
	}
	s.followFormulas()
	s.followTenure()
	return s, nil
}

func (s *Shard) trees() []*pages.Tree {
	trees := []*pages.Tree{s.entries, s.stragglers, s.reminders, s.carries, s.inherited, s.shown, s.touched}
	if s.ranker != nil {
		trees = append(trees, s.ranker.trees()...)
	}
	return trees
}

// Flush writes what has changed to the store. Work does so too.
func (s *Shard) Flush() {
	for _, tree := range s.trees() {
		tree.Flush()
	}
	s.bequests.Flush()                     // They outlast the windows.
	encoded, _ := json.Marshal(s.progress) // It holds only numbers, flags and text.
	s.store.Put(progressPage, encoded)
}

// Closed returns the end of the last window that has closed.
func (s *Shard) Closed() int64 { return s.progress.Closed }

// Forgotten returns the end of the last window that can take no entry, now or once the move in hand is made.
func (s *Shard) Forgotten() int64 {
	if move := s.progress.Move; move != nil {
		return max(s.progress.Forgotten, move.Forget)
	}
	return s.progress.Forgotten
}

// NextClose returns the watermark at which a window closes, or engine.Never if none is open.
func (s *Shard) NextClose() int64 {
	if s.earlier != nil && s.earlier.hasBequests() {
		return min(s.progress.NextClose, s.progress.InheritsAt)
	}
	return s.progress.NextClose
}

// NextForget returns the Move.Forget at which state can be dropped, or engine.Never if there is none.
func (s *Shard) NextForget() int64 { return min(s.progress.NextForget, s.nextRetirement()) }

// LastEnd returns the end of the last window that holds an event.
func (s *Shard) LastEnd() int64 { return s.progress.LastEnd }

// Revision orders the results of Work.
func (s *Shard) Revision() int64 { return s.progress.Revision }

// Begin takes on a move. The shard must not be Busy.
func (s *Shard) Begin(move Move) {
	s.takeBequests(&move)
	move.Watermark = max(move.Watermark, s.progress.Closed)
	move.Forget = min(move.Forget, move.Watermark)
	s.progress.Move = &move
}

// Busy reports whether a move is unfinished. Nothing may be added until it is.
func (s *Shard) Busy() bool { return s.progress.Move != nil }

// Work goes on with the move in hand, for about one chunk's worth. It returns the rows that are new or changed.
// The store then holds all that is needed to go on, in this process or another.
func (s *Shard) Work() []record.Batch {
	s.rows, s.corrections = nil, nil
	s.spent = 0
	s.progress.Revision++
	for s.Busy() && s.spent < s.limits.ChunkBytes/4 {
		s.step()
	}
	s.Flush()
	return s.rows
}

// TakeCorrections returns the batches of the last Work that change closed windows, once.
func (s *Shard) TakeCorrections() []record.Batch {
	corrections := s.corrections
	s.corrections = nil
	return corrections
}

// Advance makes a whole move, and returns its rows.
func (s *Shard) Advance(move Move) (rows []record.Batch) {
	s.Begin(move)
	for s.Busy() {
		rows = append(rows, s.Work()...)
	}
	return rows
}

// step does the most urgent piece of the move in hand.
func (s *Shard) step() {
	p := &s.progress
	switch {
	case p.Pass != nil:
		s.continuePass()
	case !s.inherited.Empty():
		s.beginInheriting()
	case !s.stragglers.Empty():
		s.beginCorrecting()
	case s.ranker != nil && s.ranker.NextEnd() != engine.Never:
		s.send(s.ranker.RankNext(record.Forever))
	case p.NextClose <= p.Move.Watermark:
		s.beginClosing()
	case p.Move.Show:
		p.Closed = p.Move.Watermark
		p.Move.Show = false
		s.beginShowing()
	case s.retirementIsDue():
		s.continueRetirement()
	default:
		p.Closed = p.Move.Watermark
		s.forget(p.Move.Forget)
		p.Move = nil
	}
}

// write passes on changes to the rows of some keys: to the ranker if there is one, or else to the caller.
func (s *Shard) write(changes []record.Batch) {
	if s.ranker == nil {
		s.send(changes)
		return
	}
	s.ranker.Add(changes, s.progress.Revision)
	s.spent += sizeOf(changes)
}

func (s *Shard) send(rows []record.Batch) {
	s.rows = append(s.rows, rows...)
	s.spent += sizeOf(rows)
	if s.isCorrecting {
		s.corrections = append(s.corrections, rows...)
	}
}

func sizeOf(batches []record.Batch) (size int) {
	for _, batch := range batches {
		size += len(batch.Rows)
	}
	return size
}
