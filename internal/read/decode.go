// Package read turns events into the few typed fields that a job uses, and
// touches the rest only to check that they are well formed. The aggregate
// package drives it; a pipeline has no need to.
package read

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
)

// The limits of one event.
const (
	MaxEventBytes = 10 << 20
	MaxNesting    = 100
)

// Field is a path in an event and the type that it is read as.
type Field struct {
	// Path is names joined by dots, with [n] for an item of an array.
	Path string
	Kind record.Kind
	// Clock reads a Timestamp.
	Clock Clock
}

type tokenKind uint8

const (
	absentToken tokenKind = iota
	nullToken
	asciiToken // A JSON string that needs no more checking.
	stringToken
	numberToken
	boolToken
	nestedToken
	cellToken  // A CSV cell.
	typedToken // A struct's field.
)

// token is a field as the event spelt it.
type token struct {
	kind  tokenKind
	seen  bool
	text  string
	typed record.Value
}

// Decoder reads one event at a time: first JSON, Record or Struct, then Convert.
// The text of Values points into the event. A Decoder is for one goroutine.
type Decoder struct {
	// Values holds a value for each field.
	Values []record.Value

	fields []Field
	paths  []string
	// tokens has one entry for each path, and tokenOf finds it for a field.
	tokens  []token
	tokenOf []int
	root    *node
	// mark is the decimal mark that the job gave, or zero.
	mark  byte
	table *table
	// columns holds the token for each column of table, or -1.
	columns []int
	// twins pairs tokens whose paths name the same column.
	twins        [][2]int
	structFields []structs.Field
	// names are fields that events do have, for suggestions.
	names   map[string]bool
	sampled int
}

// NewDecoder returns a decoder for fields. mark is the decimal mark of numbers in text, or zero if unknown.
func NewDecoder(fields []Field, mark byte) *Decoder {
	d := &Decoder{Values: make([]record.Value, len(fields)), fields: slices.Clone(fields), root: &node{token: -1}, mark: mark}
	for _, f := range fields {
		i := slices.Index(d.paths, f.Path)
		if i < 0 {
			i, d.paths = len(d.paths), append(d.paths, f.Path)
			d.root.insert(f.Path, i)
		}
		d.tokenOf = append(d.tokenOf, i)
	}
	d.tokens = make([]token, len(d.paths))
	return d
}

func (d *Decoder) reset() {
	for i := range d.tokens {
		d.tokens[i].kind = absentToken
	}
}

// Convert fills in Values[from:to].
func (d *Decoder) Convert(from, to int) error {
	for i := from; i < to; i++ {
		t := &d.tokens[d.tokenOf[i]]
		if t.kind == asciiToken && d.fields[i].Kind == record.String {
			d.Values[i] = record.StringValue(t.text)
			continue
		}
		if err := d.convert(&d.Values[i], t, &d.fields[i]); err != nil {
			return fmt.Errorf("field %q: %w", d.fields[i].Path, err)
		}
	}
	return nil
}

// Survey records which fields the events so far have had.
type Survey struct {
	// Found holds the decoder's paths that some event had, even as null.
	Found map[string]bool
	// Names holds the paths of the first few events.
	Names map[string]bool
}

// AddTo adds what d has seen to s.
func (d *Decoder) AddTo(s *Survey) {
	if s.Found == nil {
		s.Found, s.Names = map[string]bool{}, map[string]bool{}
	}
	for i, t := range d.tokens {
		s.Found[d.paths[i]] = s.Found[d.paths[i]] || t.seen
	}
	maps.Copy(s.Names, d.names)
}

// Missing returns an error, with the nearest name, if events were read and none had the field.
func (s Survey) Missing(path string) error {
	if s.Found[path] || len(s.Names) == 0 {
		return nil
	}
	return fmt.Errorf("no event has the field %q; %s", path, mistake.Suggest(path, slices.Sorted(maps.Keys(s.Names))))
}

func (d *Decoder) noteName(path string) {
	if d.names == nil {
		d.names = map[string]bool{}
	}
	d.names[path] = true
}

// noteNames records the paths in a JSON object.
func (d *Decoder) noteNames(prefix string, object []byte) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // Anything but an object has no names.
	for name, value := range members {
		d.noteName(prefix + name)
		if value[0] == '{' {
			d.noteNames(prefix+name+".", value)
		}
	}
}

func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// quote shortens a value for a message.
func quote(text string) string { return fmt.Sprintf("%.60q", text) }
