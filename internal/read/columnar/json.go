package columnar

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
)

// spell adds the JSON of a value of a field's array.
func (b *Batch) spell(out *read.JSONText, f *Field, i int) {
	a := &b.Arrays[f.Number]
	switch {
	case !b.selection.Uses(f) || a.Nulls[i]:
		out.Null(nil, 0)
	case f.Kind == Record:
		b.spellRecord(out, f, i)
	case f.Kind == List:
		out.Add("[")
		b.spellItems(out, f, i)
		out.Add("]")
	case f.Kind == Map:
		out.Add("{")
		b.spellItems(out, f, i)
		out.Add("}")
	default:
		b.give(out, nil, 0, f, a.Words[i])
	}
}

func (b *Batch) spellRecord(out *read.JSONText, f *Field, i int) {
	out.Add("{")
	for _, member := range f.Children {
		if b.selection.Uses(member) {
			out.BeginMember(member.Name)
			b.spell(out, member, i)
		}
	}
	out.Add("}")
}

// spellItems adds what is between the brackets of a list or a map.
func (b *Batch) spellItems(out *read.JSONText, f *Field, i int) {
	offsets := b.Arrays[f.Number].Offsets
	for item := int(offsets[i]); item < int(offsets[i+1]); item++ {
		if len(out.Spelt) > read.MaxUnpackedBytes { // Each item repeats its names. A last comma makes this no JSON.
			out.Add(",")
			return
		}
		if f.Kind == List {
			out.BeginItem()
			b.spell(out, f.Children[0], item)
			continue
		}
		key, value := f.entry()
		out.BeginMember(b.keyName(key, item))
		b.spell(out, value, item)
	}
}

// keyName returns the name that a map's key has in JSON.
func (b *Batch) keyName(key *Field, i int) string {
	if a := &b.Arrays[key.Number]; key.Kind == Text && !a.Nulls[i] {
		return column.View(b.bytesAt(a.Words[i]))
	}
	var out read.JSONText
	b.spell(&out, key, i)
	return read.Unquote(column.View(out.Spelt))
}
