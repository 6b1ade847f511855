package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// frame holds the columns that expressions see: those over events, or one condition on the items of a list.
type frame struct {
	item  *read.List
	slots []slot
}

// slot is one way to read a name, and how its column is filled.
type slot struct {
	reading
	source Source
}

type reading struct {
	name string
	kind record.Kind
	use  expr.Use
	// inTable says that the name is a lookup's, and not the event's.
	inTable bool
}

func (r reading) as(use expr.Use) reading {
	r.use = use
	return r
}

func (f *frame) sources() (sources []Source) {
	for _, s := range f.slots {
		sources = append(sources, s.source)
	}
	return sources
}

// slotFor returns the place of a reading's column, and compiles its source if it is new.
func (f *frame) slotFor(r reading, compile func() (Source, error)) (int, error) {
	// Once lists have been refused, a column that would take them has the same values.
	strict := r.as(expr.AsOneValue)
	serves := func(s slot) bool { return s.reading == r || s.reading == strict && r.use == expr.AsIs }
	i := slices.IndexFunc(f.slots, serves)
	if i >= 0 {
		return i, nil
	}
	source, err := compile()
	if err != nil {
		return 0, err
	}
	f.slots = append(f.slots, slot{reading: r, source: source})
	return len(f.slots) - 1, nil
}

// noteUse records for which events the setting in hand needs a slot's value.
func (c *compiler) noteUse(s *slot, guard *expr.Guard) {
	if c.at == "where" {
		s.source.InWhere = append(s.source.InWhere, guard)
	} else {
		s.source.AfterWhere = append(s.source.AfterWhere, guard)
	}
}

// field compiles a field of the event that a setting names by its path.
func (c *compiler) field(path string, kind record.Kind) (expr.Expr, error) {
	return c.read(&c.event, expr.Ref{Path: path}, reading{name: path, kind: kind}, nil)
}

// name compiles a field that an expression names.
func (c *compiler) name(
	f *frame, ref expr.Ref, want record.Kind, use expr.Use, guard *expr.Guard,
) (e expr.Expr, err error) {
	r := c.readingOf(ref.String(), c.declaredKind(pathOf(ref, f.item)), want, use)
	if lookup := c.lookupOf(ref); lookup != nil {
		e, err = c.readTable(f, lookup, r, guard)
	} else {
		e, err = c.read(f, ref, r, guard)
	}
	switch r.use {
	case expr.AsList:
		e.Kind = record.JSON
	case expr.AsTextOrList:
		e.Kind = record.Any
	default:
		e.Narrow = func(kind record.Kind) { c.narrowed[r.name] = kind }
	}
	return e, err
}

// declaredKind also finds item.price under items[].price, if the job unnests items as item.
func (c *compiler) declaredKind(path string) record.Kind {
	for list := c.listOf(path); list != nil && c.declared[path] == record.Null; list = list.Parent {
		path = itemsOf(list.Path) + strings.TrimPrefix(path, list.Name)
	}
	return c.declared[path]
}

// fieldClock holds only the event's own time to time.format, since other times often have other sources.
func (c *compiler) fieldClock() timeformat.Clock {
	if c.at == "time.field" {
		return c.clock
	}
	return c.clock.OrStandard()
}

// readingOf settles a field's kind, and keeps its use only where that changes how it is read.
func (c *compiler) readingOf(name string, declared, want record.Kind, use expr.Use) reading {
	takesLists := use == expr.AsList || use == expr.AsTextOrList
	switch {
	case takesLists && cmp.Or(declared, record.String) == record.String:
		return reading{name: name, kind: record.String, use: use}
	case declared != record.Null:
		return reading{name: name, kind: declared}
	case use == expr.AsText && c.isNumberOnlyInBranches(name):
		return reading{name: name, kind: want}
	}
	kind := c.infer(name, want)
	canHoldLists := kind == record.String || kind == record.Any
	if use == expr.AsOneValue && canHoldLists || use == expr.AsNumber && kind == record.Float {
		return reading{name: name, kind: kind, use: use}
	}
	return reading{name: name, kind: kind}
}

func (c *compiler) read(f *frame, ref expr.Ref, r reading, guard *expr.Guard) (expr.Expr, error) {
	if f == &c.event && r.use == expr.AsOneValue {
		c.refuseLists(r)
	}
	i, err := f.slotFor(r, func() (Source, error) {
		return c.locate(ref, f.item, func(list *read.List, path string) (Source, error) {
			field := read.Field{Path: path, List: list, Kind: r.kind, Clock: c.fieldClock()}
			field.RefusesLists = r.use == expr.AsOneValue
			field.TimeCheck = c.timeCheckOf(r)
			return c.query(field, r.use), nil
		})
	})
	if err != nil {
		return expr.Expr{}, err
	}
	c.noteUse(&f.slots[i], guard)
	if f == &c.event && i == 0 && c.at == "where" && c.Spec.Time.IsInPayload() {
		c.WhereReadsTime = true
	}
	return expr.Slot(i, r.kind), nil
}

// refuseLists spares reading a field twice for the same events, once with its lists and once without.
func (c *compiler) refuseLists(r reading) {
	for i := c.AfterWhere; i < len(c.event.slots); i++ {
		s := &c.event.slots[i]
		if s.reading == r.as(expr.AsIs) && s.source.Search == nil {
			s.use = expr.AsOneValue
			c.queried[s.source.Field].RefusesLists = true
		}
	}
}

func (c *compiler) checkTimes(names []string, check read.TimeCheck) {
	for _, name := range names {
		c.timeChecks[name] = max(c.timeChecks[name], check)
	}
}

func (c *compiler) timeCheckOf(r reading) read.TimeCheck {
	if c.draft == nil || r.kind != record.String && r.kind != record.Any {
		return read.NoTimeCheck
	}
	return c.draft.timeChecks[r.name]
}

// infer narrows a field that may be anything to what the job needs it to be elsewhere.
func (c *compiler) infer(name string, want record.Kind) record.Kind {
	switch {
	case want != record.Any || c.draft == nil:
		return want
	case c.draftedAs(name, record.Float):
		return record.Float
	}
	return cmp.Or(c.draft.narrowed[name], want)
}

func (c *compiler) isNumberOnlyInBranches(name string) bool {
	isAlwaysNumber := func(s slot) bool {
		isAlwaysNeeded := slices.Contains(s.source.InWhere, nil) || slices.Contains(s.source.AfterWhere, nil)
		return s.name == name && s.kind == record.Float && isAlwaysNeeded
	}
	return c.draftedAs(name, record.Float) && !slices.ContainsFunc(c.draft.event.slots, isAlwaysNumber)
}

func (c *compiler) draftedAs(name string, kind record.Kind) bool {
	isReadSo := func(s slot) bool { return s.name == name && s.kind == kind && s.use != expr.AsList }
	return c.draft != nil && slices.ContainsFunc(c.draft.event.slots, isReadSo)
}

// checkKnown refuses a path that no event can have. What is below a text, a slice or a map shows only in the events.
func (c *compiler) checkKnown(path string) error {
	known := c.Setting.Known
	if path == read.AttributesName {
		return fmt.Errorf("name one of the attributes, as in %s.NAME", path)
	}
	if known == nil || known[path] != record.Null || c.listOf(path) != nil {
		return nil
	}
	for start, kind := range known {
		if (kind == record.JSON || kind == record.String) && isAtOrBelow(path, start) {
			return nil
		}
	}
	advice := mistake.Suggest(path, slices.Sorted(maps.Keys(known)))
	return fmt.Errorf("the events have no field %q; %s", path, advice)
}
