package fold

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/mullion/mullion/transforms/decode"
	"github.com/mullion/mullion/transforms/record"
)

// maxAhead is how far an event's time may be after its publish time.
const maxAhead = 60 * 60 * 1000

// Folder reads events, accounts for each, and adds those that count to its
// table. It is for one goroutine, and an event's bytes must stay as they are until Cut or the end of Chunk.
type Folder struct {
	// Watermark makes an event late if its first window ended, and its time for corrections ran out, by then.
	Watermark int64
	// Repeats, if set, recognises events that were counted before.
	Repeats *Repeats
	// Divert, if set, takes the events that cannot be judged here, each folded
	// alone: those that look late, and those with an id if Repeats is not set.
	Divert func(Single)
	// Observe, if set, is given a copy of each event that is counted.
	Observe func(Event)
	// Routing says how Cut divides the table.
	Routing Routing
	// Earliest and Latest bound the times of the events since Cut that were counted or filtered.
	Earliest, Latest int64

	plan         *Plan
	decoder      *decode.Decoder
	clocks       [2]decode.Clock
	table, alone *table
	batch        record.Batch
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
	Parts   []Part
}

// NewFolder returns a folder for which no event is late.
func (p *Plan) NewFolder() *Folder {
	f := &Folder{
		Watermark: -record.Forever, Routing: Routing{Shards: 1}, Earliest: record.Forever, Latest: -record.Forever,
		plan: p, decoder: decode.NewDecoder(p.fields, p.mark), table: p.newTable(), alone: p.newTable(), tableSpan: noSpan,
	}
	f.clocks[0], _ = decode.NewClock("", time.UTC) // Neither format can be refused.
	f.clocks[1], _ = decode.NewClock("unix_ms", time.UTC)
	return f
}

// Chunk folds the events of part of a file.
func (f *Folder) Chunk(c *decode.Chunk) {
	f.chunkSpan, f.slice.end = noSpan, f.slice.start
	for line, event := range c.Events() {
		if v := f.judge(f.decoder.Record(c, event), nil, 0); v != nil {
			f.settle(v, c.Origin(line), event[:min(len(event), decode.MaxEventBytes)])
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
func (f *Folder) Message(m *record.Message, stamp int64) {
	if v := f.judge(f.decoder.JSON(m.Data), m, stamp); v != nil {
		origin := "element at " + instant(stamp)
		if m.ID != "" {
			origin = "message " + m.ID
		}
		f.settle(v, origin, m.Data)
	}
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
	cause, reason string
	single        *Single
}

func (f *Folder) settle(v *verdict, origin string, payload []byte) {
	var reject []record.Reject
	if v.cause != "" {
		reject = []record.Reject{{Cause: v.cause, Reason: v.reason, Origin: origin, Payload: bytes.Clone(payload)}}
	}
	switch {
	case v.single != nil:
		v.single.Parts[0].Doubt = reject
		f.Divert(*v.single)
		return
	case v.cause == record.Late:
		f.batch.Tally.Late++
	default:
		f.batch.Tally.Malformed++
	}
	f.batch.Rejects = append(f.batch.Rejects, reject...)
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
			if f.batch.Tally.Filtered++; timeErr == nil {
				f.noteTime(t, m)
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
		closes = t + p.lead()
	}
	if late := closes+p.Late <= f.Watermark; late || p.id != nil || m != nil && p.Spec.Dedupe.Attribute != "" {
		return f.judgeFurther(t, closes, late, m)
	}
	f.count(f.table, t, m)
	return nil
}

// judgeFurther handles an event that is late or has an id.
func (f *Folder) judgeFurther(t, closes int64, late bool, m *record.Message) *verdict {
	p, id, v := f.plan, "", verdict{}
	if p.id != nil {
		id = p.id.Eval(f.decoder.Values).Text()
	} else if m != nil && p.Spec.Dedupe.Attribute != "" {
		id = m.Attributes[p.Spec.Dedupe.Attribute]
	}
	if late {
		v = verdict{cause: record.Late, reason: lateReason(t, closes)}
	}
	switch {
	case id != "" && f.Repeats != nil && f.Repeats.isRepeat(id, t, !late):
		f.batch.Tally.Duplicate++
		return nil
	case late && (f.Divert == nil || f.Routing.RejectsLate):
	case late || id != "" && f.Repeats == nil && f.Divert != nil:
		f.count(f.alone, t, m)
		v.single = &Single{ID: strings.Clone(id), Time: t, Expires: p.forgets(t), Parts: f.alone.cut(f.Routing)}
	default:
		f.count(f.table, t, m)
		return nil
	}
	return &v
}

func lateReason(t, closes int64) string {
	return fmt.Sprintf("its time is %s, and the window that ended at %s had closed; raise wait or late to count such events", instant(t), instant(closes))
}

func (f *Folder) count(into *table, t int64, m *record.Message) {
	f.batch.Tally.Counted++
	f.noteTime(t, m)
	into.stage(f.decoder.Values, t, f.slice.number)
	if f.Observe != nil {
		f.observe(t)
	}
}

// noteTime does not let a clock that is ahead move the watermark past the present.
func (f *Folder) noteTime(t int64, m *record.Message) {
	if m != nil && m.Published != 0 {
		t = min(t, m.Published)
	}
	f.Earliest, f.Latest = min(f.Earliest, t), max(f.Latest, t)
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
	batch := f.batch
	f.batch, f.Earliest, f.Latest, f.tableSpan = record.Batch{}, record.Forever, -record.Forever, noSpan
	return f.table.cut(f.Routing), batch
}

// Survey adds the fields that events have had to s.
func (f *Folder) Survey(s *decode.Survey) { f.decoder.AddTo(s) }
