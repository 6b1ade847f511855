package fold

import (
	"bytes"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// Held is what a stream remembers of one shard between calls of Advance.
type Held struct {
	// Block holds the partial results that may still give or change a row.
	Block []byte
	// Shown holds the rows that were written and may still change.
	Shown []byte
}

// Progress is the small part of a shard's state, which says when Advance has work.
type Progress struct {
	// Watermark is how far the last Advance went.
	Watermark int64
	// Due is the watermark at which a window closes or state can be dropped.
	Due int64
	// FreshDue is the earliest Part.Due among the blocks since the last Advance.
	FreshDue int64
	// FreshBytes and HeldBytes say when merging those blocks would free memory.
	FreshBytes, HeldBytes int64
	// Open counts the partial results that wait for their window to close.
	Open int64
}

// Never is a Due that no watermark reaches.
const Never = 2 * record.Forever

// Start is the progress of a shard that has seen nothing.
var Start = Progress{Watermark: -record.Forever, Due: Never, FreshDue: Never}

// Accept notes a fresh block.
func (g *Progress) Accept(part *Part) {
	g.Due, g.FreshDue, g.FreshBytes = min(g.Due, part.Due), min(g.FreshDue, part.Due), g.FreshBytes+int64(len(part.Block))
}

// Bulky reports whether the fresh blocks have far outgrown the merged ones.
func (g *Progress) Bulky() bool { return g.FreshBytes > max(4*g.HeldBytes, 4<<20) }

// Move is one step of a stream's clock.
type Move struct {
	Watermark int64
	// ShowOpen also writes the rows of open windows, marked partial.
	ShowOpen bool
	// Cut marks rows as partial if their window ends after it: the watermark ran ahead of the clock, as in a drain.
	Cut int64
}

// Advance merges fresh blocks into a shard's state, moves its watermark, and returns the rows that are new or changed.
func (p *Plan) Advance(held *Held, progress *Progress, fresh [][]byte, m Move) ([]record.Batch, error) {
	watermark := max(m.Watermark, progress.Watermark)
	q := Query{
		After: min(progress.Watermark, progress.FreshDue-max(p.lead(), 1)), Until: watermark,
		Closed: min(watermark, m.Cut), stream: true, watermark: watermark,
	}
	if m.ShowOpen {
		q.Until = record.Forever
	}
	if p.Schema.Sessions { // Older sessions are forgotten, and a straggler cannot reach them.
		q.After = max(q.After, progress.Watermark-p.linger())
	}
	result, err := p.sweep(append(fresh, held.Block), q)
	if err != nil {
		return nil, err
	}
	if p.linger() > 0 || m.ShowOpen || len(held.Shown) > 0 {
		result.segments, held.Shown = p.revise(result, held.Shown, q)
	}
	held.Block = result.kept
	*progress = Progress{Watermark: watermark, Due: result.due, FreshDue: Never, HeldBytes: int64(len(held.Block)), Open: result.open}
	return pack(result.segments), nil
}

// linger is how long after its end a window may still change. A session can be touched by a straggler whose own is still open.
func (p *Plan) linger() int64 { return p.Late + p.lead() }

// revise drops the rows that were shown before, adds tombstones for those that are gone, and returns what is shown now.
func (p *Plan) revise(result swept, shown []byte, q Query) (changes []segment, nowShown []byte) {
	schema, showOpen := p.Schema, q.Until == record.Forever
	before := map[string][]byte{}
	var order []string
	var id, encoded []byte
	for row := range schema.Rows(shown) {
		judged := row.End > q.After && row.End <= q.Until || row.Partial && showOpen
		if row.Partial && schema.Sessions && p.Early > 0 && !showOpen { // It stands until its session closes or is shown again.
			id = id[:0]
			for _, v := range row.Values[:len(p.keys)] {
				id = v.Encode(id)
			}
			since, open := result.openSince[string(id)]
			judged = !open || row.Start < since
		}
		if judged {
			order = append(order, string(schema.AppendID(id[:0], row)))
			before[order[len(order)-1]] = schema.AppendRow(nil, row)
		} else if row.Partial || row.End+p.linger() > q.watermark {
			nowShown = schema.AppendRow(grow(nowShown, 0), row)
		}
	}
	change := func(row []byte) {
		if len(changes) == 0 || len(changes[len(changes)-1].rows) > batchBytes {
			changes = append(changes, segment{})
		}
		last := &changes[len(changes)-1]
		last.rows, last.count = append(last.rows, row...), last.count+1
	}
	for _, s := range result.segments {
		for row := range schema.Rows(s.rows) {
			id, encoded = schema.AppendID(id[:0], row), schema.AppendRow(encoded[:0], row)
			// Without early, partial rows come only at a stop, and a file drops them when the job resumes.
			if !bytes.Equal(before[string(id)], encoded) || row.Partial && p.Early == 0 {
				change(encoded)
			}
			if delete(before, string(id)); row.Partial && showOpen || row.End+p.linger() > q.watermark {
				nowShown = append(grow(nowShown, len(encoded)), encoded...)
			}
		}
	}
	for _, id := range order {
		for row := range schema.Rows(before[id]) {
			row.Deleted = true
			change(schema.AppendRow(encoded[:0], row))
		}
	}
	return changes, nowShown
}

// keep appends the key's entries that can still matter to s.kept, and brings s.due forward to when they next do.
func (s *sweeper) keep() {
	expired := 0
	for i := range s.units {
		u := &s.units[i]
		firstEnd, lastEnd := s.end(u), s.end(u)
		if grid := s.Layout.Grid; grid != nil {
			first, last := grid.Windows(u.first)
			_, firstEnd = grid.Bounds(min(max(first, s.nextWindow), last))
			_, lastEnd = grid.Bounds(last)
		}
		switch expiry := lastEnd + s.linger(); {
		case lastEnd > s.watermark:
			s.due, s.open = min(s.due, firstEnd), s.open+1
			if s.Schema.Sessions && s.Early > 0 && (i == 0 || s.end(&s.units[i-1]) <= s.watermark) {
				s.openSince[string(u.entries[0].key)] = u.first
			}
		case expiry > s.watermark && s.Schema.Sessions:
			s.due = min(s.due, floorTo(expiry, s.lead())+s.lead())
		case expiry > s.watermark:
			s.due = min(s.due, expiry)
		default:
			expired = i + 1
		}
	}
	if s.fillLimit > 0 {
		expired = s.keepForFill(expired)
	}
	for i := expired; i < len(s.units); i++ {
		s.keepUnit(&s.units[i])
	}
}

// keepForFill returns how many expired units can go while the last expired window is still being repeated.
func (s *sweeper) keepForFill(expired int) int {
	grid := s.Layout.Grid
	if expired > 0 {
		if _, last := grid.Windows(s.units[expired-1].first); last+s.fillLimit >= s.windowAfter(s.watermark-s.Late) {
			first, _ := grid.Span(last)
			expired = slices.IndexFunc(s.units, func(u unit) bool { return u.first >= first })
		}
	}
	if expired < len(s.units) {
		if first, _ := grid.Windows(s.units[expired].first); first < s.nextWindow {
			s.due = min(s.due, s.closes(s.watermark))
		}
	}
	return expired
}

func (s *sweeper) keepUnit(u *unit) {
	if len(u.entries) == 1 || s.Layout.MaxLength != 0 { // A straggler can move max_length's cuts, so those stay apart.
		for i := range u.entries {
			s.kept = u.entries[i].append(grow(s.kept, 0))
		}
		return
	}
	s.load(rowSlot, u)
	s.scratch = s.encode(s.scratch[:0], rowSlot)
	merged := entry{u.entries[0].key, u.first, u.last, u.events, s.scratch}
	s.kept = merged.append(grow(s.kept, 0))
}

// Expire takes out of a part the entries that are late at a watermark, and reports them.
func (p *Plan) Expire(part *Part, watermark int64) (late record.Batch) {
	if part.Due+p.Late > watermark {
		return late
	}
	rest := part.Block[1:]
	part.Block, part.Due = []byte{blockVersion}, Never
	for e := (entry{}); len(rest) > 0; {
		rest = e.read(rest)
		t := e.first
		if grid := p.Layout.Grid; grid != nil {
			t = grid.Edge(e.first)
		}
		if p.closes(t)+p.Late > watermark {
			part.Block, part.Due = e.append(part.Block), min(part.Due, p.closes(t))
			continue
		}
		late.Tally.Add(record.Tally{Counted: -e.events, Late: e.events})
		if late.Rejects = append(late.Rejects, part.Doubt...); len(part.Doubt) == 0 {
			late.Rejects = append(late.Rejects, record.Reject{
				Cause: record.Late, Reason: lateReason(t, p.closes(t)), Origin: "a partial result, whose events are no longer known", Payload: bytes.Clone(e.key),
			})
		}
	}
	return late
}
