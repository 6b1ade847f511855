package fold

import (
	"slices"

	"github.com/mullion/mullion/internal/engine/radix"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// sweeper makes the rows of one key after another.
type sweeper struct {
	*Merger
	Query
	// stream asks for carries and open sessions beside the rows.
	stream bool
	// firstWindow to lastWindow are the windows asked for. Those up to lastFilled may be filled.
	firstWindow, lastWindow, lastFilled int64

	key []byte
	// lastFull is the key's latest window so far that has events.
	lastFull int64
	env      []record.Value
	row      record.Row

	segments []segment
	// segmentOf finds the segment that a window's next row goes in.
	segmentOf map[int64]int
	arena     []byte
	carries   []byte
	open      []Session
}

func (p *Plan) newSweeper(q Query, stream bool) *sweeper {
	s := &sweeper{Merger: p.NewMerger(), Query: q, stream: stream}
	s.env = make([]record.Value, len(p.keys)+len(p.steps))
	s.row.Values = make([]record.Value, len(p.keys)+len(p.measures))
	if !p.Schema.Sessions {
		s.segmentOf = map[int64]int{}
		s.firstWindow = p.WindowAfter(q.After)
		s.lastWindow = p.WindowAfter(q.Until) - 1
		s.lastFilled = p.WindowAfter(q.FillUntil) - 1
	}
	return s
}

func (s *sweeper) run(sorted *sortedEntries, items []radix.Item) {
	if s.Schema.Sessions && !s.stream {
		s.segments = make([]segment, 0, min(len(items), 1<<16))
	}
	for entries := range sorted.byKey(items) {
		s.key = entries[0].Key
		rest := s.key
		for i := range s.keys {
			s.env[i], rest = record.DecodeValue(rest)
			s.row.Values[i] = s.env[i]
		}
		s.lastFull = noWindow
		if s.fillLimit > 0 {
			entries = s.takeCarry(entries)
		}
		slices.SortFunc(entries, byTime)
		if s.Schema.Sessions {
			s.sessions(entries)
		} else {
			s.slide(entries)
		}
	}
}

func (s *sweeper) sessions(entries []Entry) {
	s.cutSessions(entries)
	for i := range s.units {
		u := &s.units[i]
		end := s.sessionEnd(u)
		if end > s.Until {
			if s.stream {
				s.open = append(s.open, Session{s.key, u.first, end})
			}
			return
		}
		if end <= s.After {
			continue
		}
		s.load(rowSlot, u)
		s.finishRow(rowSlot, u.first, end, u.events)
		s.emit(0)
		if end > s.Now {
			return
		}
	}
}

func (s *sweeper) finishRow(slot int, start, end, events int64) {
	context := combine.Context{}
	if end != record.Forever {
		context.Seconds = float64(end-start) / 1000
	}
	results := s.env[len(s.keys):]
	for i := range s.steps {
		if step := &s.steps[i]; step.measure != nil {
			results[i] = step.measure.Eval(s.env)
		} else {
			context.Kind, context.Param = s.calls[step.call].Result, step.param
			results[i] = s.accumulators[step.call].Result(slot, context)
		}
	}
	s.row.Start, s.row.End, s.row.Events = start, end, events
}

func (s *sweeper) emit(window int64) {
	if s.having != nil && !s.having.Eval(s.env).Bool() {
		return
	}
	if s.Layout.Type == windows.TypeCumulative && s.Layout.Grid.Edge(window) == s.row.End {
		return // The clocks skipped this step, so it would repeat the row before.
	}
	for i, slot := range s.measures {
		s.row.Values[len(s.keys)+i] = s.env[slot]
	}
	s.row.Partial = s.row.End > s.Closed
	s.scratch = s.Schema.AppendRow(s.scratch[:0], &s.row)
	at, known := s.segmentOf[window]
	if known && len(s.segments[at].rows) <= batchBytes {
		into := &s.segments[at]
		into.rows = append(grow(into.rows, len(s.scratch)), s.scratch...)
		into.count++
		return
	}
	if s.segmentOf != nil {
		s.segmentOf[window] = len(s.segments)
	}
	if cap(s.arena)-len(s.arena) < len(s.scratch) {
		s.arena = make([]byte, 0, max(len(s.scratch), min(2*cap(s.arena), batchBytes)))
	}
	s.arena = append(s.arena, s.scratch...)
	rows := slices.Clip(s.arena[len(s.arena)-len(s.scratch):])
	s.segments = append(s.segments, segment{s.row.Start, s.row.End, rows, 1})
}
