package fold

import (
	"fmt"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// Event is a counted event, decoded.
type Event struct {
	Time int64
	// Values holds a value for each of the plan's Paths.
	Values []record.Value
}

func (f *Folder) observe(t int64) {
	e := Event{t, make([]record.Value, len(f.decoder.Values))}
	for i, v := range f.decoder.Values {
		e.Values[i] = v.Clone()
	}
	f.Observe(e)
}

// Add folds an event that was observed under a plan with the same fields. Its window may differ.
func (f *Folder) Add(e Event) {
	if e.Time < f.slice.start || e.Time >= f.slice.end {
		f.findSlice(e.Time)
	}
	if f.slice.inWindow {
		f.table.stage(e.Values, e.Time, f.slice.number)
	}
}

// Key returns an event's group columns.
func (p *Plan) Key(e Event) []record.Value {
	key := make([]record.Value, len(p.keys))
	for i := range key {
		key[i] = p.keys[i].Eval(e.Values)
	}
	return key
}

// Blame returns the setting that reads the field that a reject's reason names, or "input" if it names none.
func (p *Plan) Blame(reason string) string {
	for i, f := range p.fields {
		if strings.HasPrefix(reason, fmt.Sprintf("field %q:", f.Path)) {
			return p.users[i]
		}
	}
	return "input"
}
