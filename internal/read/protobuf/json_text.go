package protobuf

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mullion/mullion/internal/read"
)

// With its names and defaults, the JSON of a message can be thousands of times its size.
var errLargeJSON = fmt.Errorf("as JSON it is larger than the limit of %d bytes", read.MaxEventBytes)

// jsonText spells values as JSON, for a message, map or list that is read whole.
type jsonText struct {
	read.JSONText
	// err says why the text is of no use.
	err error
}

func (j *jsonText) reset() {
	j.Spelt = j.Spelt[:0]
	j.err = nil
}

// spellField adds the JSON of a field, given its word.
func (t *tree) spellField(j *jsonText, f *field, word uint64) {
	switch {
	case f.isMap:
		t.spellMap(j, f, word)
	case f.isRepeated:
		t.spellList(j, f, word)
	default:
		t.spellValue(j, f, word)
	}
}

func (t *tree) spellValue(j *jsonText, f *field, word uint64) {
	if len(j.Spelt) > read.MaxEventBytes {
		j.err = errLargeJSON
	}
	if f.message == nil {
		t.giveScalar(j, nil, 0, f, word)
	} else {
		t.spellMessage(j, f.message, word)
	}
}

func (t *tree) spellMessage(j *jsonText, m *messageType, frame uint64) {
	switch m.form {
	case timestampForm, durationForm:
		if err := giveTime(j, nil, 0, m, t.cells[frame].word, t.cells[frame+1].word); err != nil {
			j.err = err
		}
	case wrapperForm:
		t.spellWrapper(j, m, frame)
	case objectForm:
		j.Add("{")
		for _, f := range m.fields {
			if word, hasValue := t.find(frame, f); hasValue && j.err == nil {
				j.BeginMember(f.name)
				t.spellField(j, f, word)
			}
		}
		j.Add("}")
	}
}

func (t *tree) spellWrapper(j *jsonText, m *messageType, frame uint64) {
	for _, f := range m.fields {
		if word, hasValue := t.find(frame, f); hasValue {
			t.spellField(j, f, word)
			return
		}
	}
	j.Null(nil, 0)
}

func (t *tree) spellList(j *jsonText, f *field, list uint64) {
	j.Add("[")
	for word := range t.items(f, list) {
		if j.err != nil {
			break
		}
		j.BeginItem()
		t.spellValue(j, f, word)
	}
	j.Add("]")
}

// spellMap sorts the keys, since the wire has them in any order.
func (t *tree) spellMap(j *jsonText, f *field, list uint64) {
	_, valueField := f.entry()
	values := map[string]uint64{}
	for frame := range t.items(f, list) {
		key, value := t.entry(f, frame)
		values[key] = value
	}
	j.Add("{")
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if j.err != nil {
			break
		}
		j.BeginMember(key)
		t.spellField(j, valueField, values[key])
	}
	j.Add("}")
}
