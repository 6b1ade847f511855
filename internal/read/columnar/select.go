package columnar

import (
	"strings"

	"github.com/mullion/mullion/internal/read"
)

// Selection is the fields of a schema that are read. It never changes, so goroutines may share it.
type Selection struct {
	*Schema
	isUsed []bool
	// row is nil if the selection was made for no query.
	row *binding
}

// binding joins a field to a place at which a query reads it.
type binding struct {
	field *Field
	place *read.Place
	// members is for a record, item for a list, and values for a map, by key.
	members []*binding
	item    *binding
	values  map[string]*binding
	// asJSON says that a record, list or map is given whole.
	asJSON bool
}

// SelectAll selects every field.
func (s *Schema) SelectAll() *Selection {
	selection := &Selection{Schema: s, isUsed: make([]bool, len(s.Fields))}
	selection.useAll(s.Row)
	return selection
}

// Select selects the fields that a query reads. One that reads none is after whole rows, and gets them all.
func (s *Schema) Select(q *read.Query) *Selection {
	if len(q.Fields)+len(q.Lists) == 0 || q.Payload != "" && !s.Row.mayHold(q.Payload) {
		return s.SelectAll()
	}
	selection := &Selection{Schema: s, isUsed: make([]bool, len(s.Fields)), row: bind(s.Row, q.Top())}
	selection.use(selection.row)
	selection.useAny(s.Row)
	return selection
}

// mayHold reports whether a record has a member with a path, or text or a map that the path could lead into.
func (f *Field) mayHold(path string) bool {
	first, rest, isNested := strings.Cut(path, ".")
	if member := f.member(first); isNested && member != nil {
		return member.Kind != Record || member.mayHold(rest)
	}
	return f.member(path) != nil
}

// Uses reports whether a field is read. If it has children, then so is at least one of those.
func (s *Selection) Uses(f *Field) bool { return s.isUsed[f.Number] }

// IsAll reports whether the selection is for whole rows.
func (s *Selection) IsAll() bool { return s.row == nil }

func bind(f *Field, p *read.Place) *binding {
	b := &binding{field: f, place: p}
	switch {
	case f.Kind < Record || f.Unreadable != nil:
	case p.NeedsJSON() || p.Items() != nil && f.Kind != List: // The reader then says what is there in place of a list.
		b.asJSON = true
	case f.Kind == Record:
		for name, below := range p.Children() {
			if member := f.member(name); member != nil {
				b.members = append(b.members, bind(member, below))
			}
		}
	case f.Kind == Map:
		_, value := f.entry()
		b.values = map[string]*binding{}
		for key, below := range p.Children() {
			b.values[key] = bind(value, below)
		}
	case p.Items() != nil:
		b.item = bind(f.Children[0], p.Items())
	}
	return b
}

// use selects what a binding reads, and reports whether that is anything.
func (s *Selection) use(b *binding) bool {
	f := b.field
	switch {
	case f.Kind < Record || b.asJSON || f.Unreadable != nil:
		s.useAll(f)
	case b.item != nil:
		s.use(b.item)
		s.useAny(f)
	case f.Kind == Map:
		key, _ := f.entry()
		s.useAll(key)
		for _, value := range b.values {
			s.use(value)
		}
		s.useAny(f)
	default:
		for _, member := range b.members {
			if s.use(member) {
				s.isUsed[f.Number] = true
			}
		}
	}
	return s.Uses(f)
}

func (s *Selection) useAll(f *Field) {
	s.isUsed[f.Number] = true
	for _, child := range f.Children {
		s.useAll(child)
	}
}

// useAny selects a field and, unless it has one, a column below it.
// Only a column tells how many rows or items there are.
func (s *Selection) useAny(f *Field) {
	s.isUsed[f.Number] = true
	for _, child := range f.Children {
		if s.Uses(child) {
			return
		}
	}
	if len(f.Children) > 0 {
		s.useAny(f.Children[0])
	}
}

// announce tells a reader which places the schema has.
func (b *binding) announce(w *read.Writer) {
	for _, member := range b.members {
		w.Has(member.place)
		member.announce(w)
	}
	if b.item != nil {
		w.ItemNames(b.place, b.item.field.paths())
		b.item.announce(w)
	}
}
