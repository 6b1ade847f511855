package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// DefaultRefresh is that of a lookup that gives none, and LeastRefresh the shortest that it may give.
const (
	DefaultRefresh windows.Duration = "5m"
	LeastRefresh   windows.Duration = "1s"
)

// Joins is what a plan knows of its lookups.
type Joins struct {
	// Lookups holds those that some expression reads. The others cost nothing.
	Lookups []*Lookup

	// offered holds every lookup by name, and matching those whose match is being compiled, outermost first.
	offered  map[string]*Lookup
	matching []*Lookup
}

// Lookup is a table, and how an event finds its row.
type Lookup struct {
	Name, From string
	// Refresh is in milliseconds.
	Refresh int64
	// Each of Keys must equal the expression in Match, whose columns come from Sources.
	Keys    []TableColumn
	Match   []expr.Expr
	Sources []Source
	// Columns has one for each source that reads the table, so two may be alike.
	Columns []TableColumn
	// InWhere says that where needs the row.
	InWhere bool
}

// TableColumn is one way to read a column of a table.
type TableColumn struct {
	Path string
	Kind record.Kind
	Use  expr.Use
	// TimeFormat is the job's, for a Timestamp or a TimeCheck.
	TimeFormat string
	TimeCheck  read.TimeCheck
	// IsUndeclared marks a key that is text only because the job gives the event's field no type.
	IsUndeclared bool
}

// readLookups comes before any expression. A match waits for its first use, since
// an aggregation inherits lookups whose match names items that it does not unnest.
func (c *compiler) readLookups() {
	c.offered = map[string]*Lookup{}
	for _, name := range slices.Sorted(maps.Keys(c.Spec.Lookups)) {
		given := c.Spec.Lookups[name]
		at := "lookups." + name
		if !columnName.MatchString(name) {
			c.found.Add(at, "%q cannot name a lookup; use a letter and then letters, digits or _", name)
		}
		if given.From == "" || given.From == "-" || strings.HasPrefix(given.From, "projects/") {
			c.found.Add(at+".from", "a table is read from a file, a gs:// object or bq://PROJECT.DATASET.NAME")
		}
		c.checkMatch(at+".match", given.Match)
		c.offered[name] = &Lookup{Name: name, From: given.From, Refresh: c.refresh(at+".refresh", given.Refresh)}
	}
}

func (c *compiler) checkMatch(at string, match []spec.Column) {
	if len(match) == 0 {
		c.found.Add(at, "give the table's key and the expression that it must equal, as in {sku: item.sku}")
	}
	for _, column := range match {
		column = matchColumn(column)
		_, err := expr.Parse(column.Expr)
		c.found.Check(at+"."+column.Name, err)
	}
}

// matchColumn takes a field with no column's name, as spec.Keys gives it, for the column that is named like it.
func matchColumn(column spec.Column) spec.Column {
	if column.Name == "" {
		return fieldColumn(column.Expr)
	}
	return column
}

func (c *compiler) refresh(at string, given windows.Duration) int64 {
	millis, err := cmp.Or(given, DefaultRefresh).Millis()
	c.found.Check(at, err)
	if err == nil && millis < c.duration(at, LeastRefresh) {
		c.found.Add(at, "%q is too short; use %s or more", given, LeastRefresh)
	}
	return millis
}

// lookupOf returns the lookup whose column a name is, or nil. Its bare name is a field of the event.
// So is all that begins with that name in its own match, which cannot mean the table.
func (c *compiler) lookupOf(ref expr.Ref) *Lookup {
	name, _, hasColumn := strings.Cut(ref.Path, ".")
	lookup := c.offered[name]
	isOwnMatch := len(c.matching) > 0 && c.matching[len(c.matching)-1] == lookup
	if !ref.IsPlain() || !hasColumn || isOwnMatch {
		return nil
	}
	return lookup
}

// readTable compiles a column of a lookup's table.
func (c *compiler) readTable(f *frame, lookup *Lookup, r reading, guard *expr.Guard) (expr.Expr, error) {
	r.inTable = true
	i, err := f.slotFor(r, func() (Source, error) {
		if err := c.join(lookup); err != nil {
			return Source{}, err
		}
		column := c.tableColumn(strings.TrimPrefix(r.name, lookup.Name+"."), r)
		lookup.Columns = append(lookup.Columns, column)
		return Source{Lookup: lookup, Field: len(lookup.Columns) - 1}, nil
	})
	if err != nil {
		return expr.Expr{}, err
	}
	c.noteUse(&f.slots[i], guard)
	return expr.Slot(i, r.kind), nil
}

func (c *compiler) tableColumn(path string, r reading) TableColumn {
	column := TableColumn{Path: path, Kind: r.kind, Use: r.use, TimeCheck: c.timeCheckOf(r)}
	if r.kind == record.Timestamp || column.TimeCheck != read.NoTimeCheck {
		column.TimeFormat = c.Spec.Time.Format
	}
	return column
}

// join puts a lookup to use, if it is not in use yet.
func (c *compiler) join(lookup *Lookup) error {
	switch {
	case slices.Contains(c.Lookups, lookup):
		return nil
	case slices.Contains(c.matching, lookup):
		return fmt.Errorf("the lookup %s cannot be read here, since its own match needs this one", lookup.Name)
	case c.listOf(lookup.Name) != nil:
		return fmt.Errorf("%s names both a lookup and the items of unnest; rename one", lookup.Name)
	}
	user := c.at
	lookup.InWhere = user == "where" || len(c.matching) > 0 && c.matching[0].InWhere
	c.matching = append(c.matching, lookup)
	c.compileMatch(lookup)
	c.matching = c.matching[:len(c.matching)-1]
	c.at = user
	c.Lookups = append(c.Lookups, lookup)
	return nil
}

func (c *compiler) compileMatch(lookup *Lookup) {
	seen := &frame{}
	for _, column := range c.Spec.Lookups[lookup.Name].Match {
		column = matchColumn(column)
		if _, err := expr.Parse(column.Expr); err != nil {
			continue // checkMatch has reported it.
		}
		at := "lookups." + lookup.Name + ".match." + column.Name
		key := c.expression(at, column.Expr, c.scopeOf(seen), record.String)
		if key.Kind == record.JSON || key.Kind == record.Any {
			c.found.Add(at, "a key needs one type; convert it with string(x), int(x) or float(x)")
		}
		lookup.Match = append(lookup.Match, *key)
		own := c.tableColumn(column.Name, reading{kind: cmp.Or(key.Kind, record.String)})
		own.IsUndeclared = key.Kind == record.String && len(key.Undeclared) > 0
		lookup.Keys = append(lookup.Keys, own)
	}
	lookup.Sources = seen.sources()
}

var errSearchInTable = errors.New("any, all and find cannot search a list in a lookup's table; " +
	"use in, contains, len or an index such as [0]")

// TableQuery returns the query for some columns of a table, whose values are spelt as the events' are.
func (p *Plan) TableQuery(columns []TableColumn) *read.Query {
	zone, _ := windows.LoadZone(p.Spec.Time.Zone) // It has been checked, and so have the formats.
	request := read.Request{DecimalMark: p.Query.DecimalMark, Nulls: p.Query.Nulls, Clock: p.Query.Clock}
	for _, column := range columns {
		clock, _ := timeformat.NewClock(column.TimeFormat, zone)
		request.Fields = append(request.Fields, read.Field{
			Path: column.Path, Kind: column.Kind, Clock: clock.OrStandard(),
			RefusesLists: column.Use == expr.AsOneValue, TimeCheck: column.TimeCheck,
		})
	}
	return read.NewQuery(request)
}

// HiddenFields returns a warning for each column of a table that is read in place of a field which the events have.
func (p *Plan) HiddenFields(s read.Survey) (warnings []string) {
	for _, lookup := range p.Lookups {
		for _, column := range lookup.Columns {
			path := lookup.Name + "." + column.Path
			if s.Names[path] {
				warnings = append(warnings, fmt.Sprintf(
					"%s is read from the lookup's table, although the events have such a field; "+
						"to read theirs, rename the lookup", path))
			}
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}
