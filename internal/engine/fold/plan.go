// Package fold is the arithmetic of an aggregation, with no Beam in it. A Folder
// adds events to partial results and cuts them into blocks; Rows turns blocks
// into rows; Sweep and Changes do so for a stream, a few keys at a time.
package fold

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// Setting is what an aggregation's surroundings ask of it.
type Setting struct {
	// Typed gives every column one type, as BigQuery needs.
	Typed bool
	// Replaceable says that every output shows a revised row in place of the old one, so corrections are the default.
	Replaceable bool
	// Known, if not nil, holds every field that events have, as it does for a Go struct.
	Known map[string]record.Kind
}

// DefaultWait is the least wait of a job that gives none, and DefaultLate its late if its rows are Replaceable.
const (
	DefaultWait windows.Duration = "10s"
	DefaultLate windows.Duration = "1h"
)

// Plan is a checked aggregation. It never changes, so goroutines may share it.
type Plan struct {
	Spec    spec.Aggregation
	Setting Setting
	Schema  record.Schema
	Layout  windows.Layout
	// Wait, Early and Late are in milliseconds.
	Wait, Early, Late int64

	// fields starts with the time, if it is in the payload. Those before afterWhere are all that where needs.
	fields     []read.Field
	users      []string // The setting that first used each field.
	afterWhere int
	mark       byte
	where      *expr.Expr
	id         *expr.Expr
	within     int64
	keys       []expr.Expr
	// arguments holds each distinct list of arguments, so that combiners share their inputs.
	arguments []argumentList
	calls     []call

	// A row's environment holds its keys and then, in order, the value of each step.
	steps     []step
	measures  []int
	having    *expr.Expr
	topBy     int
	fillLimit int64
}

type argumentList struct {
	text  string
	exprs []expr.Expr
}

// call is one accumulator of each group.
type call struct {
	combine.Combiner
	text      string
	arguments int
}

// step is the result of a call or, if measure is set, an expression over earlier values.
type step struct {
	call    int
	param   float64
	measure *expr.Expr
	// zero is its value in a window that fill: zero makes up.
	zero record.Value
}

// Compile checks an aggregation. The error is a mistake.List of everything wrong with it.
func Compile(a spec.Aggregation, setting Setting) (*Plan, error) {
	// The first pass learns which fields are used as numbers, so that first(x) agrees with sum(x).
	draft := compile(a, setting, nil)
	c := compile(a, setting, draft.fields)
	if len(c.found) > 0 {
		return nil, c.found
	}
	return c.Plan, nil
}

type compiler struct {
	*Plan
	found    mistake.List
	declared map[string]record.Kind
	drafted  []read.Field
	clock    read.Clock
	// at is the setting being compiled.
	at string
	// columns holds the expressions for the names that a measure may use.
	columns map[string]expr.Expr
}

func compile(a spec.Aggregation, setting Setting, drafted []read.Field) *compiler {
	c := &compiler{Plan: &Plan{Spec: a, Setting: setting}, drafted: drafted, columns: map[string]expr.Expr{}}
	var err error
	c.Layout, err = a.Window.Layout()
	c.found.Check("window", err)
	c.Schema.Sessions = c.Layout.Type == windows.TypeSession
	c.Wait = c.duration("wait", cmp.Or(a.Wait, DefaultWait))
	c.Early = c.duration("early", a.Early)
	c.Late = c.duration("late", a.Late)
	if a.Late == "" && setting.Replaceable {
		c.Late = c.duration("late", DefaultLate)
	}
	if a.Early != "" && c.Early == 0 {
		c.found.Add("early", "it must be longer than zero, such as 10s")
	}
	c.declare()
	c.readTime()
	if a.Where != "" {
		c.where = c.expression("where", a.Where, c.eventScope(), record.Bool)
	}
	c.afterWhere = len(c.fields)
	c.readDedupe()
	c.readKeys()
	c.readMeasures()
	if a.Having != "" {
		c.having = c.expression("having", a.Having, c.rowScope(), record.Bool)
	}
	c.readTop()
	c.readFill()
	return c
}

func (c *compiler) duration(path string, d windows.Duration) int64 {
	millis, err := d.Millis()
	if c.found.Check(path, err); millis < 0 {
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
	c.declared = map[string]record.Kind{}
	maps.Copy(c.declared, c.Setting.Known)
	for _, path := range slices.Sorted(maps.Keys(c.Spec.Fields)) {
		if i := c.choose("fields."+path, c.Spec.Fields[path], "string", "int", "float", "decimal", "bool", "timestamp"); i >= 0 {
			c.declared[path] = record.String + record.Kind(i)
		}
	}
	if c.Spec.DecimalMark != "" {
		c.mark = ".,"[max(0, c.choose("decimal_mark", c.Spec.DecimalMark, "point", "comma"))]
	}
}

func (c *compiler) readTime() {
	t := c.Spec.Time
	zone, err := windows.LoadZone(t.Zone)
	c.found.Check("time.zone", err)
	c.clock, err = read.NewClock(t.Format, zone)
	c.found.Check("time.format", err)
	if t.Field == "" {
		return
	}
	if c.at = "time.field"; c.Setting.Known[t.Field].Numeric() && t.Format == "" {
		c.found.Add(c.at, "%q is a number; give its unit, such as time.format: unix_ms", t.Field)
	}
	_, err = c.field(t.Field, record.Timestamp)
	c.found.Check(c.at, err)
	if _, declared := c.Spec.Fields[t.Field]; !declared && c.Setting.Known == nil {
		c.declared[t.Field] = record.Timestamp
	}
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
	if c.at = "dedupe.field"; d.Field != "" {
		id, err := c.field(d.Field, record.String)
		c.found.Check(c.at, err)
		c.id = &id
	}
}

var notInName = regexp.MustCompile(`\W+`)

func (c *compiler) readKeys() {
	for i, column := range c.Spec.GroupBy {
		path, name, text := "group_by."+column.Name, column.Name, column.Expr
		if name == "" {
			if path = fmt.Sprint("group_by.", i); strings.Contains(text, "(") && strings.IndexByte(text, '(') < strings.IndexByte(text+" ", ' ') {
				c.found.Add(path, "%q needs a column name; write group_by as a map, such as {name: %s}", text, text)
				continue
			}
			name = strings.Trim(notInName.ReplaceAllString(text[strings.LastIndexByte(text, '.')+1:], "_"), "_")
			text = "`" + strings.Trim(text, "`") + "`"
		}
		key := c.expression(path, text, c.eventScope(), record.String)
		c.checkName(path, name)
		c.columns[name] = expr.Slot(len(c.keys), key.Kind)
		c.keys, c.Schema.Keys = append(c.keys, *key), append(c.Schema.Keys, record.Column{Name: name, Kind: cmp.Or(key.Kind, record.String)})
	}
}

func (c *compiler) readMeasures() {
	if len(c.Spec.Measures) == 0 {
		c.found.Add("measures", "a job needs at least one measure, such as events: count()")
	}
	for _, column := range c.Spec.Measures {
		path := "measures." + column.Name
		measure := c.expression(path, column.Expr, c.rowScope(), record.Any)
		c.checkName(path, column.Name)
		c.measures = append(c.measures, len(c.keys)+len(c.steps))
		c.columns[column.Name] = c.addStep(step{measure: measure}, measure.Kind)
		c.Schema.Measures = append(c.Schema.Measures, record.Column{Name: column.Name, Kind: cmp.Or(measure.Kind, record.String)})
	}
}

var columnName = regexp.MustCompile(`^[A-Za-z]\w*$`)

func (c *compiler) checkName(path, name string) {
	taken := append(c.Schema.Columns(), record.Column{Name: "window_start"}, record.Column{Name: "window_end"})
	if !columnName.MatchString(name) || len(name) > 300 {
		c.found.Add(path, "%q cannot name a column; write NAME: EXPRESSION, where NAME is a letter and then letters, digits or _", name)
	} else if slices.ContainsFunc(taken, func(other record.Column) bool { return strings.EqualFold(other.Name, name) }) {
		c.found.Add(path, "there is already a column named %q; write NAME: EXPRESSION with another name", name)
	}
}

func (c *compiler) readTop() {
	top := c.Spec.Top
	if top == (spec.Top{}) {
		return
	}
	if top.N < 1 {
		c.found.Add("top.n", "it must be 1 or more")
	}
	var names []string
	for _, measure := range c.Schema.Measures {
		names = append(names, measure.Name)
	}
	if c.topBy = len(c.keys) + slices.Index(names, top.By); c.topBy < len(c.keys) {
		c.found.Add("top.by", "%q is not a measure; %s", top.By, mistake.Suggest(top.By, names))
	}
	if c.Schema.Sessions {
		c.found.Add("top", "each key has its own sessions, so there is no window to rank groups in; use a fixed or sliding window")
	}
}

func (c *compiler) readFill() {
	if c.Spec.FillLimit < 0 || c.Spec.FillLimit > 0 && c.Spec.Fill == "" {
		c.found.Add("fill_limit", "it must be 1 or more, and goes with fill")
	}
	if c.Spec.Fill == "" {
		return
	}
	c.choose("fill", c.Spec.Fill, "zero", "previous")
	if c.fillLimit = int64(cmp.Or(c.Spec.FillLimit, 10_000)); c.Schema.Sessions || c.Layout.Type == windows.TypeGlobal {
		c.found.Add("fill", "%s windows are never empty; use a fixed, sliding or cumulative window", c.Layout.Type)
	}
}

// Paths returns the fields that the plan reads.
func (p *Plan) Paths() []string {
	paths := make([]string, len(p.fields))
	for i, f := range p.fields {
		paths[i] = f.Path
	}
	return paths
}

// CheckFields returns a mistake for each field that the plan reads and no event had.
func (p *Plan) CheckFields(s read.Survey) error {
	var found mistake.List
	for i, path := range p.Paths() {
		if slices.Index(p.Paths(), path) == i {
			found.Check(p.users[i], s.Missing(path))
		}
	}
	return found.Err()
}

// Dedupes reports whether the job has a dedupe setting.
func (p *Plan) Dedupes() bool { return p.Spec.Dedupe != spec.Dedupe{} }
