package fold

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// maxAhead is how far an event's time may be after its publish time.
const maxAhead = 60 * 60 * 1000

// Folder reads events, accounts for each, and adds those that count to its
// table. It is for one goroutine, and an event's bytes must stay as they are until Cut or the end of Chunk.
type Folder struct {
	// Expired is the end of the last window that takes no more events. An event in that or an earlier one is late.
	Expired int64
	// Forgotten is the end of the last window whose state is gone, which makes an event late whatever Expired says.
	Forgotten int64
	// MayBeLate is Expired where the truth is known only further on. Such events go to Divert with their payloads.
	MayBeLate int64
	// Repeats, if set, recognises events that were counted before.
	Repeats Repeats
	// Divert, if set, takes the events that cannot be judged here, each folded
	// alone: those that may be late, and those with an id if Repeats is not set.
	Divert func(Single)
	// Observe, if set, is given a copy of each event that is counted.
	Observe func(Event)
	// Routing says how Cut divides the table.
	Routing Routing
	// Latest is the greatest time of the events so far that were counted or filtered.
	Latest int64
	// Overdue is how much earlier Expired had to be for none of the events since Cut to be late.
	Overdue int64

	plan         *Plan
	decoder      *read.Decoder
	clocks       [2]read.Clock
	table, alone *table
	batch        record.Batch
	// partlyLate holds the events that count in only some of their windows.
	partlyLate []Part
	seen       Seen
	// slice is the last one that an event fell in.
	slice struct {
		number, start, end, closes int64
		inWindow                   bool
	}
	// chunkSpan and tableSpan are the time covered by the slices of the last chunk, and of the table.
	chunkSpan, tableSpan span
}

type span struct{ start, end int64 }

var noSpan = span{record.Forever, -record.Forever}

func (s span) with(other span) span { return span{min(s.start, other.start), max(s.end, other.end)} }

// Single is one event, folded alone.
type Single struct {
	ID   string
	Time int64
	// Expires is the watermark at which no repeat of the event could be counted any more.
	Expires int64
	// Late says that the event was reported as late, although some of its windows take it.
	Late  bool
	Parts []Part
}

// Seen is what an event tells a watermark.
type Seen struct {
	// Time is no later than the publish time, so that a clock that is ahead cannot close windows early.
	Time int64
	// Timed is false for an event that tells nothing: it is malformed, or a repeat.
	Timed    bool
	Filtered bool
}

// NewFolder returns a folder for which no event is late.
func (p *Plan) NewFolder() *Folder {
	f := &Folder{
		Expired: -record.Forever, Forgotten: -record.Forever, MayBeLate: -record.Forever,
		Routing: Routing{Shards: 1}, Latest: -record.Forever,
		plan: p, decoder: read.NewDecoder(p.fields, p.mark), table: p.newTable(), alone: p.newTable(), tableSpan: noSpan,
	}
	f.clocks[0], _ = read.NewClock("", time.UTC) // Neither format can be refused.
	f.clocks[1], _ = read.NewClock("unix_ms", time.UTC)
	return f
}

// Chunk folds the events of part of a file.
func (f *Folder) Chunk(c *read.Chunk) {
	f.chunkSpan, f.slice.end = noSpan, f.slice.start
	for line, event := range c.Events() {
		if v := f.judge(f.decoder.Record(c, event), nil, 0); v != nil {
			f.settle(v, c.Origin(line), event[:min(len(event), read.MaxEventBytes)])
		}
	}
	f.table.drain()
	f.tableSpan = f.tableSpan.with(f.chunkSpan)
}

// Ripe reports whether to Cut now: the input has moved on from most of a sizable table, or the table is huge.
func (f *Folder) Ripe() bool {
	const sizable, huge, manyRejects = 1 << 14, 1 << 21, 1 << 14
	movedOn := f.tableSpan.end-f.tableSpan.start >= 3*(f.chunkSpan.end-f.chunkSpan.start)
	return movedOn && f.Groups() >= sizable || f.Groups() >= huge || len(f.table.keys) > 1<<28 || len(f.batch.Rejects) >= manyRejects
}

// Message folds a JSON event. stamp is its time if the job names none.
func (f *Folder) Message(m *record.Message, stamp int64) Seen {
	f.seen = Seen{}
	if v := f.judge(f.decoder.JSON(m.Data), m, stamp); v != nil {
		origin := "element at " + instant(stamp)
		if m.ID != "" {
			origin = "message " + m.ID
		}
		f.settle(v, origin, m.Data)
	}
	return f.seen
}

// Struct folds an event that is a Go struct. stamp is its time if the job names none.
func (f *Folder) Struct(event reflect.Value, stamp int64) {
	if v := f.judge(f.decoder.Struct(event), nil, stamp); v != nil {
		payload, err := json.Marshal(event.Interface())
		if err != nil {
			payload = fmt.Appendf(nil, "%+v", event)
		}
		f.settle(v, "element at "+instant(stamp), payload)
	}
}

// verdict is what judge leaves for settle, which knows the event's origin and payload.
type verdict struct {
	// cause is set if the event is rejected.
	cause, reason string
	// single is set if the event is diverted.
	single    *Single
	mayBeLate bool
}

func (f *Folder) settle(v *verdict, origin string, payload []byte) {
	reject := record.Reject{Cause: v.cause, Reason: v.reason, Origin: origin}
	if v.cause != "" || v.mayBeLate {
		reject.Payload = bytes.Clone(payload)
	}
	switch v.cause {
	case record.Late:
		f.batch.Tally.Late++
	case record.Malformed:
		f.batch.Tally.Malformed++
	}
	if v.cause != "" {
		f.batch.Rejects = append(f.batch.Rejects, reject)
	}
	if v.mayBeLate {
		v.single.Parts[0].RejectIfLate = []record.Reject{reject}
	}
	if v.single != nil {
		f.Divert(*v.single)
	}
}

func malformed(err error) *verdict { return &verdict{cause: record.Malformed, reason: err.Error()} }

// judge decides what becomes of the event in the decoder. It returns nil if it has dealt with it.
func (f *Folder) judge(err error, m *record.Message, stamp int64) *verdict {
	if err != nil {
		return malformed(err)
	}
	p, values := f.plan, f.decoder.Values
	t, next, timeErr := f.eventTime(m, stamp)
	if p.where != nil { // An event of a kind that the job does not want need not have its other fields.
		if err := f.decoder.Convert(next, p.afterWhere); err != nil {
			return malformed(err)
		}
		if !p.where.Eval(values).Bool() {
			f.batch.Tally.Filtered++
			if timeErr == nil {
				f.noteTime(t, m)
				f.seen.Filtered = true
			}
			return nil
		}
	}
	if timeErr != nil {
		return malformed(timeErr)
	}
	if err := f.decoder.Convert(p.afterWhere, len(values)); err != nil {
		return malformed(err)
	}
	if t < f.slice.start || t >= f.slice.end {
		f.findSlice(t)
		f.chunkSpan = f.chunkSpan.with(span{f.slice.start, f.slice.end})
	}
	if !f.slice.inWindow {
		f.batch.Tally.NoWindow++
		f.noteTime(t, m)
		return nil
	}
	closes := f.slice.closes
	if p.Schema.Sessions {
		closes = t + p.Lead()
	}
	if closes <= max(f.Expired, f.Forgotten, f.MayBeLate) || p.id != nil || m != nil && p.Spec.Dedupe.Attribute != "" {
		return f.judgeAlone(t, closes, m)
	}
	f.batch.Tally.Counted++
	f.noteTime(t, m)
	f.add(f.table, t)
	return nil
}

// judgeAlone handles an event that has an id or may be late. closes is the end of its first window.
func (f *Folder) judgeAlone(t, closes int64, m *record.Message) *verdict {
	id := f.eventID(m)
	admission := f.plan.admit(t, max(f.Expired, f.Forgotten))
	if id != "" && f.Repeats != nil {
		if f.Repeats.IsRepeat(hashID(id), t) {
			f.batch.Tally.Duplicate++
			return nil
		}
		if admission.taken > 0 {
			f.Repeats.Remember(hashID(id), t)
		}
		id = ""
	}
	f.noteTime(t, m)
	v := verdict{mayBeLate: closes <= f.MayBeLate}
	late := admission.missed > 0
	if late {
		advice := raiseLate
		if closes > f.Expired {
			advice = stateIsGone
		}
		v.cause, v.reason = record.Late, admission.reason(t, advice)
		f.Overdue = max(f.Overdue, f.Expired-closes+1)
	} else {
		f.batch.Tally.Counted++
	}
	switch {
	case admission.taken == 0:
	case f.Divert != nil && (id != "" || v.mayBeLate):
		v.single = &Single{ID: strings.Clone(id), Time: t, Expires: f.plan.idExpires(t), Late: late}
		v.single.Parts = f.foldAlone(t, admission)
	case late:
		f.partlyLate = append(f.partlyLate, f.foldAlone(t, admission)...)
	default:
		f.add(f.table, t)
		return nil
	}
	return &v
}

func (f *Folder) eventID(m *record.Message) string {
	if f.plan.id != nil {
		return f.plan.id.Eval(f.decoder.Values).Text()
	}
	if m != nil && f.plan.Spec.Dedupe.Attribute != "" {
		return m.Attributes[f.plan.Spec.Dedupe.Attribute]
	}
	return ""
}

// foldAlone returns the one part of the event in the decoder.
func (f *Folder) foldAlone(t int64, a admission) []Part {
	f.add(f.alone, t)
	parts := f.alone.cut(f.Routing)
	if a.missed > 0 {
		var e Entry
		e.Read(parts[0].Block[1:])
		e.Last = e.First + a.missed
		parts[0].Block = e.append(NewBlock())
	}
	return parts
}

func (f *Folder) add(into *table, t int64) {
	into.stage(f.decoder.Values, t, f.slice.number)
	if f.Observe != nil {
		f.observe(t)
	}
}

func (f *Folder) noteTime(t int64, m *record.Message) {
	if m != nil && m.Published != 0 {
		t = min(t, m.Published)
	}
	f.seen = Seen{Time: t, Timed: true}
	f.Latest = max(f.Latest, t)
}

// eventTime also returns the number of fields that it converted.
func (f *Folder) eventTime(m *record.Message, stamp int64) (t int64, converted int, err error) {
	switch where := &f.plan.Spec.Time; {
	case where.Field != "":
		if converted, err = 1, f.decoder.Convert(0, 1); err == nil && f.decoder.Values[0].IsNull() {
			err = fmt.Errorf("the event has no time in %q", where.Field)
		}
		t = f.decoder.Values[0].Int()
	case where.Attribute != "" && m != nil:
		text := m.Attributes[where.Attribute]
		if t, err = f.clocks[0].Parse(text); err != nil {
			if t, err = f.clocks[1].Parse(text); err != nil {
				err = fmt.Errorf("the attribute %q is %.60q, not RFC 3339 or epoch milliseconds", where.Attribute, text)
			}
		}
	default:
		t = stamp
	}
	if err == nil && m != nil && m.Published != 0 && t > m.Published+maxAhead {
		err = fmt.Errorf("its time, %s, is over an hour after it was published at %s; check the sender's clock, time.zone and time.format", instant(t), instant(m.Published))
	}
	return t, converted, err
}

func (f *Folder) findSlice(t int64) {
	s, layout := &f.slice, f.plan.Layout
	if grid := layout.Grid; grid != nil {
		s.number = grid.Slice(t)
		first, last := grid.Windows(s.number)
		_, after := grid.Span(first)
		s.start, s.end, s.closes, s.inWindow = grid.Edge(s.number), grid.Edge(s.number+1), grid.Edge(after), first <= last
		return
	}
	// Events less than a gap apart share a session, unless max_length may cut between any two.
	length := layout.Gap
	if layout.MaxLength != 0 {
		length = 1
	}
	s.start = floorTo(t, length)
	s.number, s.end, s.inWindow = s.start, s.start+length, true
}

// Groups returns how many partial results the table holds.
func (f *Folder) Groups() int { return len(f.table.groups) }

// Cut empties the folder. It returns its partial results, and the tally and rejects of the events since the last Cut.
func (f *Folder) Cut() ([]Part, record.Batch) {
	parts := append(f.table.cut(f.Routing), f.partlyLate...)
	batch := f.batch
	f.batch, f.partlyLate = record.Batch{}, nil
	f.Overdue, f.tableSpan = 0, noSpan
	return parts, batch
}

// Survey adds the fields that events have had to s.
func (f *Folder) Survey(s *read.Survey) { f.decoder.AddTo(s) }
