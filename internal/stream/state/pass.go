package state

import (
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/transforms/record"
)

// The kinds of pass.
const (
	correcting = "correct"
	closing    = "close"
	showing    = "show"
	inheriting = "inherit"
	retiring   = "retire"
)

// pass is a walk over keys, in the order of their hashes and a chunk at a time, that makes
// their rows for the windows with After < end <= Until. Its JSON is a stored form.
type pass struct {
	Kind  string `json:"kind"`
	After int64  `json:"after"`
	Until int64  `json:"until"`
	// Marked says that it visits only the keys with a straggler, a reminder or a touch from FirstMark to LastMark.
	Marked    bool  `json:"marked"`
	FirstMark int64 `json:"first_mark"`
	LastMark  int64 `json:"last_mark"`
	// Next is the hash to go on from, and Width how many hashes the next chunk tries to cover, or zero.
	Next  int64 `json:"next"`
	Width int64 `json:"width"`
}

const allHashes = 1 << 32

func (s *Shard) beginPass(kind string, after, until int64) *pass {
	s.progress.Pass = &pass{Kind: kind, After: max(after, s.progress.InheritsAt), Until: until}
	return s.progress.Pass
}

func (p *pass) visitOnly(marks pages.Span) {
	p.Marked, p.FirstMark, p.LastMark = true, marks.First, marks.Last
}

// beginCorrecting takes on the earliest stragglers, and those that share windows with them.
func (s *Shard) beginCorrecting() {
	p := &s.progress
	if s.plan.Schema.Sessions {
		s.beginPass(correcting, -record.Forever, p.Closed).visitOnly(pages.At(sessionTime))
		return
	}
	grid := s.plan.Layout.Grid
	slice, _ := s.stragglers.First(pages.Always.First)
	firstWindow, lastWindow := grid.Windows(slice)
	_, firstEnd := grid.Bounds(firstWindow)
	_, afterSlice := grid.Span(lastWindow)
	marks := pages.Span{First: slice, Last: afterSlice - 1}
	until := min(p.Closed, s.plan.LastEnd(grid.Edge(marks.Last)))
	if s.plan.Fills() { // A filled row can depend on any earlier one.
		marks, until = pages.Always, p.Closed
	} else if s.plan.LooksBack() {
		marks.Last = s.lastLinkedStraggler(slice)
		until = min(p.Closed, s.plan.NeededUntil(marks.Last))
	}
	s.beginPass(correcting, max(firstEnd-1, p.Forgotten), until).visitOnly(marks)
}

// lastLinkedStraggler follows the stragglers from a slice on, for as long as each shares a row with the one before.
// So a move revises a row once. Two revisions with as many events would be told apart only by their order.
func (s *Shard) lastLinkedStraggler(slice int64) int64 {
	for {
		_, after := s.plan.Layout.Grid.Span(s.plan.LastDependent(slice))
		next, found := s.stragglers.First(slice + 1)
		if !found || next >= after {
			return slice
		}
		slice = next
	}
}

// beginClosing takes on the next window that is due, and as many of those after it as cost little more.
func (s *Shard) beginClosing() {
	p := &s.progress
	p.Closed = p.NextClose - 1
	if s.plan.Schema.Sessions {
		until := min(p.Move.Watermark, s.reminders.Reach(p.NextClose, s.limits.ChunkBytes))
		s.beginPass(closing, p.Closed, until).visitOnly(pages.Span{First: p.NextClose, Last: until})
		return
	}
	grid := s.plan.Layout.Grid
	first := s.plan.WindowAfter(p.Closed)
	last := min(s.plan.WindowAfter(p.Move.Watermark)-1, first+int64(s.limits.ChunkRows))
	if last > first {
		slices := s.slicesOf(first, first)
		reach := s.entries.Reach(slices.Last+1, max(s.limits.ChunkBytes/8, s.entries.Size(slices)))
		if reach != pages.Always.Last {
			holding, _ := grid.Windows(reach)
			last = min(last, max(first, holding-1))
		}
	}
	_, until := grid.Bounds(last)
	s.beginPass(closing, p.Closed, until)
}

// beginShowing takes on the open windows. With early it visits only the keys whose rows can have changed.
func (s *Shard) beginShowing() {
	p := &s.progress
	if p.NextClose == engine.Never {
		return
	}
	everyKey := s.plan.Early == 0 || s.plan.Fills() || s.horizonMoved(p.Move.Now)
	p.Horizon = s.plan.FirstEnd(p.Move.Now)
	shows := s.beginPass(showing, p.Closed, record.Forever)
	if !everyKey {
		shows.visitOnly(pages.At(sessionTime))
	}
}

// horizonMoved reports whether another window has become the next to close since open ones were last shown.
func (s *Shard) horizonMoved(now int64) bool {
	horizon := s.progress.Horizon
	return !s.plan.Schema.Sessions && horizon != s.plan.FirstEnd(now) && horizon < s.progress.LastEnd
}

// HasNews reports whether showing open windows could change a row. It is for jobs with early.
func (s *Shard) HasNews(now int64) bool {
	return s.progress.NextClose != engine.Never && (!s.touched.Empty() || s.horizonMoved(now))
}

// StopShowing gives up the partial rows that the move in hand has yet to write.
func (s *Shard) StopShowing() {
	p := &s.progress
	if p.Move != nil {
		p.Move.Show = false
	}
	if p.Pass != nil && p.Pass.Kind == showing {
		p.Pass = nil
		p.Horizon = -record.Forever
	}
}

// continuePass works on the next chunk of keys.
func (s *Shard) continuePass() {
	p := s.progress.Pass
	s.isCorrecting = p.Kind == correcting
	c := s.nextChunk(p)
	switch p.Kind {
	case correcting:
		s.correct(p, c)
	case closing:
		s.settle(p, c, nil)
	case showing:
		s.show(p, c)
	case inheriting:
		s.inherit(p, c)
	}
	if p.Next == allHashes {
		s.endPass(p)
	}
}

func (s *Shard) endPass(ended *pass) {
	p := &s.progress
	p.Pass = nil
	switch ended.Kind {
	case correcting:
		s.stragglers.DropBefore(ended.LastMark + 1)
	case inheriting:
		s.inherited.Clear()
	case closing:
		p.Closed = ended.Until
		s.reminders.DropBefore(p.Closed + 1)
		if !s.plan.Schema.Sessions {
			s.shown.DropBefore(p.Closed + 1)
		}
	case showing:
		s.touched.Clear()
		return
	}
	if s.plan.Fills() {
		p.KeepUntil = max(p.KeepUntil, ended.Until)
	}
	p.NextClose = s.nextEnd(p.Closed)
}

// nextEnd returns the first time after t at which a window that has rows ends or, for sessions, may end.
func (s *Shard) nextEnd(t int64) int64 {
	if s.plan.Schema.Sessions {
		at, found := s.reminders.First(t + 1)
		if !found {
			return engine.Never
		}
		return at
	}
	if t >= record.Forever {
		return engine.Never
	}
	grid := s.plan.Layout.Grid
	window := s.plan.WindowAfter(t)
	end := int64(engine.Never)
	carriedFrom, carried := s.carries.First(window - 1)
	if carried {
		_, end = grid.Bounds(carriedFrom + 1)
	}
	if carried && carriedFrom == window-1 {
		return end
	}
	slice, found := s.entries.First(s.slicesOf(window, window).First)
	if !found {
		return end
	}
	holding, _ := grid.Windows(slice)
	_, holdingEnd := grid.Bounds(max(window, holding))
	return min(end, holdingEnd)
}

// slicesOf returns the slices of the windows from first to last, either of which may be beyond every event.
func (s *Shard) slicesOf(first, last int64) pages.Span {
	slices := pages.Always
	if engine.IsWindow(first) {
		slices.First, _ = s.plan.Layout.Grid.Span(first)
	}
	if engine.IsWindow(last) {
		_, after := s.plan.Layout.Grid.Span(last)
		slices.Last = after - 1
	}
	return slices
}

// slicesNeeded is slicesOf with the earlier slices that those windows look back at.
func (s *Shard) slicesNeeded(first, last int64) pages.Span {
	slices := s.slicesOf(first, last)
	if s.plan.LooksBack() && engine.IsWindow(first) {
		slices.First = s.plan.FirstSliceNeeded(first, last)
	}
	return slices
}
