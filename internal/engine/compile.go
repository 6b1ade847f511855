package engine

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/layout"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/internal/schemas"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

type compiler struct {
	*Plan
	found    mistake.List
	declared map[string]record.Kind
	clock    timeformat.Clock
	zone     *time.Location
	// decimalMark is zero if the job gives none.
	decimalMark byte
	// at is the setting being compiled.
	at string
	// event holds the columns that expressions over events see, and queried the fields that those are made from.
	event   frame
	queried []read.Field
	// columns holds the expressions for the names that a measure may use.
	columns map[string]expr.Expr

	// draft is the first pass, or nil during that. narrowed holds the kinds that measures need their fields to have.
	draft    *compiler
	narrowed map[string]record.Kind
	// timeChecks holds what is asked of the fields whose texts are compared with times.
	timeChecks map[string]read.TimeCheck
	// assumesNumbers is for storedShape.
	assumesNumbers bool
}

// compile makes two passes. The first learns how fields are used, so that first(x) agrees with sum(x).
// earlier holds the fields of the plans before it, with which it will share a query.
func compile(d Definition, earlier []read.Field, assumesNumbers bool) (c *compiler) {
	for range 2 {
		c = &compiler{
			Plan:           &Plan{Spec: d.Aggregation, Setting: d.Setting, firstField: len(earlier)},
			queried:        slices.Clone(earlier),
			columns:        map[string]expr.Expr{},
			draft:          c,
			narrowed:       map[string]record.Kind{},
			timeChecks:     map[string]read.TimeCheck{},
			assumesNumbers: assumesNumbers,
		}
		c.readAggregation()
	}
	return c
}

func (c *compiler) readAggregation() {
	a := c.Spec
	var err error
	c.Layout, err = layout.Of(a.Window)
	c.found.Check("window", err)
	c.Schema.Sessions = c.Layout.Type == windows.TypeSession
	c.Schema.Gap = c.Layout.Gap
	c.Wait = c.duration("wait", cmp.Or(a.Wait, DefaultWait))
	c.Early = c.duration("early", a.Early)
	c.Late = c.duration("late", a.Late)
	if a.Late == "" && c.Setting.Replaceable {
		c.Late = c.duration("late", DefaultLate)
	}
	if a.Early != "" && c.Early == 0 {
		c.found.Add("early", "it must be longer than zero, such as 10s")
	}
	if c.IsFinal() {
		c.closeOnceFinal()
	}
	c.declare()
	c.readUnnest()
	c.readTime()
	c.readLookups()
	if a.Where != "" {
		c.Where = c.expression("where", a.Where, c.eventScope(), record.Bool)
	}
	c.AfterWhere = len(c.event.slots)
	c.readDedupe()
	c.readKeys()
	c.readRowForms()
	c.readTop()
	c.readFill()
	c.readLookback()
}

// closeOnceFinal moves the time at which windows close, and leaves that at which they expire.
// An event is judged by the end of its own session, so for Lead longer one can still join a session that has expired.
func (c *compiler) closeOnceFinal() {
	delay := c.Late + c.Lead()
	c.Wait += delay
	c.Late -= delay
}

func (c *compiler) duration(path string, d windows.Duration) int64 {
	millis, err := d.Millis()
	c.found.Check(path, err)
	if millis < 0 {
		c.found.Add(path, "%q is negative; use 0s or more", d)
	}
	if err != nil {
		return 1 // The mistake is reported once.
	}
	return millis
}

// choose returns the position of a word among the choices, or -1 and a mistake.
func (c *compiler) choose(path, word string, choices ...string) int {
	i := slices.Index(choices, strings.ToLower(word))
	if i < 0 {
		c.found.Add(path, "%q is not allowed here; %s", word, mistake.Suggest(word, choices))
	}
	return i
}

func (c *compiler) declare() {
	c.declared = map[string]record.Kind{read.PublishedName: record.Timestamp}
	maps.Copy(c.declared, c.Setting.Known)
	maps.DeleteFunc(c.declared, func(_ string, kind record.Kind) bool { return kind == record.JSON })
	for _, path := range slices.Sorted(maps.Keys(c.Spec.Fields)) {
		i := c.choose("fields."+path, c.Spec.Fields[path], "string", "int", "float", "decimal", "bool", "timestamp")
		if i >= 0 {
			c.declared[path] = record.String + record.Kind(i)
		}
	}
	if c.Spec.DecimalMark != "" {
		c.decimalMark = ".,"[max(0, c.choose("decimal_mark", c.Spec.DecimalMark, "point", "comma"))]
	}
}

func (c *compiler) readTime() {
	t := c.Spec.Time
	var err error
	c.zone, err = windows.LoadZone(t.Zone)
	c.found.Check("time.zone", err)
	c.clock, err = timeformat.NewClock(t.Format, c.zone)
	c.found.Check("time.format", err)
	if len(t.Fields) > 0 {
		c.readTimeParts()
		return
	}
	if t.Field == "" {
		return
	}
	c.at = "time.field"
	if c.Setting.Known[t.Field].Numeric() && t.Format == "" {
		c.found.Add(c.at, "%q is a number; give its unit, such as time.format: unix_ms", t.Field)
	}
	_, err = c.field(t.Field, record.Timestamp)
	c.found.Check(c.at, err)
	if _, declared := c.Spec.Fields[t.Field]; !declared && c.Setting.Known == nil {
		c.declared[t.Field] = record.Timestamp
	}
}

func (c *compiler) readFormat() {
	if c.Spec.Format == (spec.Format{}) {
		return
	}
	var err error
	c.Format, err = schemas.Parse(c.Spec.Format, c.Setting.Schema)
	c.found.Check("format", err)
}

func (c *compiler) readDedupe() {
	d := c.Spec.Dedupe
	if d == (spec.Dedupe{}) {
		return
	}
	if (d.Field == "") == (d.Attribute == "") {
		c.found.Add("dedupe", "give either the field or the attribute that holds an event's id")
	}
	c.within = c.duration("dedupe.within", cmp.Or(d.Within, "10m"))
	c.at = "dedupe.field"
	path := d.Field
	if d.Attribute != "" {
		c.at = "dedupe.attribute"
		path = read.AttributesName + "." + d.Attribute
	}
	if path != "" {
		id, err := c.field(path, record.String)
		c.found.Check(c.at, err)
		c.DedupeID = &id
	}
}

var notInName = regexp.MustCompile(`\W+`)

func (c *compiler) readKeys() {
	for i, column := range c.Spec.GroupBy {
		path := "group_by." + column.Name
		if column.Name == "" {
			path = fmt.Sprint("group_by.", i)
			if looksLikeCall(column.Expr) {
				c.found.Add(path, "%q needs a column name; write group_by as a map, such as {name: %[1]s}", column.Expr)
				continue
			}
			column = fieldColumn(column.Expr)
		}
		key := c.expression(path, column.Expr, c.eventScope(), record.String)
		c.checkName(path, column.Name)
		named := expr.Slot(len(c.Keys), key.Kind)
		named.Undeclared = key.Undeclared
		c.columns[column.Name] = named
		c.Keys = append(c.Keys, *key)
		c.Schema.Keys = append(c.Schema.Keys, schemaColumn(column.Name, key))
	}
}

// looksLikeCall tells lower(name) from a field's name such as "price (EUR)".
func looksLikeCall(text string) bool {
	firstWord, _, _ := strings.Cut(text, " ")
	return strings.Contains(firstWord, "(")
}

// fieldColumn returns the column for a field, which is named after the last part of its path.
func fieldColumn(path string) spec.Column {
	last := path[strings.LastIndexByte(path, '.')+1:]
	return spec.Column{
		Name: strings.Trim(notInName.ReplaceAllString(last, "_"), "_"),
		Expr: "`" + strings.Trim(path, "`") + "`",
	}
}

func schemaColumn(name string, e *expr.Expr) record.Column {
	return record.Column{Name: name, Kind: cmp.Or(e.Kind, record.String)}
}

var columnName = regexp.MustCompile(`^[A-Za-z]\w*$`)

func (c *compiler) checkName(path, name string) {
	const longestName = 300
	isTaken := func(other record.Column) bool { return strings.EqualFold(other.Name, name) }
	switch {
	case !columnName.MatchString(name) || len(name) > longestName:
		c.found.Add(path, "%q cannot name a column; write NAME: EXPRESSION, "+
			"where NAME is a letter and then letters, digits or _", name)
	case slices.ContainsFunc(c.Schema.Columns(), isTaken) || slices.ContainsFunc(record.WindowColumns(), isTaken):
		c.found.Add(path, "there is already a column named %q; write NAME: EXPRESSION with another name", name)
	}
}
