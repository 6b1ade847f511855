package read

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
)

// Structs is a batch of events that are Go structs of one type, which never changes. The zero value is empty.
type Structs struct {
	events []reflect.Value
	fields map[string]structs.Field
}

// Add puts an event in the batch.
func (s *Structs) Add(event reflect.Value) {
	if s.fields == nil {
		s.fields = structs.Fields(event.Type())
	}
	s.events = append(s.events, event)
}

// Reset empties the batch.
func (s *Structs) Reset() { s.events = s.events[:0] }

// Len returns the number of events.
func (s *Structs) Len() int { return len(s.events) }

// Payload returns an event as JSON or, if it has no such form, as Go prints it.
func (s *Structs) Payload(event int) []byte {
	payload, err := json.Marshal(s.events[event].Interface())
	if err != nil {
		return fmt.Appendf(nil, "%+v", s.events[event])
	}
	return payload
}

func (s *Structs) scan(r *Reader) {
	r.data = column.Pad(r.data[:0])
	r.typed = column.Resize(r.typed, len(r.tokens))
	var few [8]structs.Field
	fields := few[:0]
	for _, path := range r.paths {
		fields = append(fields, s.fields[path])
	}
	for event, value := range s.events {
		for path, field := range fields {
			v, err := field.Get(value)
			if err != nil {
				r.fail(event, fieldError(r.paths[path], err))
				break
			}
			r.setTyped(event*len(fields)+path, v)
		}
	}
}

func (r *Reader) setTyped(at int, v record.Value) {
	r.typed[at] = v
	r.tokens[at] = token{column.SpanOf(at, at), typedToken}
	if v.IsNull() {
		r.tokens[at] = token{kind: nullToken}
	}
}
