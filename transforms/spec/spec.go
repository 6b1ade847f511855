// Package spec describes an aggregation. A job file compiles to these values,
// and a Go program writes them directly. The doc tag of each field is its manual.
package spec

import "github.com/mullion/mullion/transforms/windows"

// Aggregation says how events become rows.
type Aggregation struct {
	Format      Format            `json:"format,omitzero" doc:"The schema of binary messages. Absent, they are JSON, or follow the topic's own Pub/Sub schema."`
	Payload     string            `json:"payload,omitempty" doc:"The field that holds each message, as text, base64 or bytes, in an archive or a push body."`
	Columns     []string          `json:"columns,omitempty" doc:"The names of the columns of a CSV file that has no header."`
	Nulls       []string          `json:"nulls,omitempty" doc:"More spellings of NULL, in fields of any type, such as -200."`
	Unnest      []Column          `json:"unnest,omitempty" doc:"A map of name to list, in order. Each item is an event, which still sees the fields around it."`
	Lookups     map[string]Lookup `json:"lookups,omitempty" doc:"A map of name to table. Expressions over events read the matching row as NAME.COLUMN."`
	Time        Time              `json:"time,omitzero" doc:"Where an event's time is. Absent, it is the Pub/Sub publish time."`
	Window      windows.Window    `json:"window" required:"true" doc:"How events are divided in time."`
	Fields      map[string]string `json:"fields,omitempty" enum:"string,int,float,decimal,bool,timestamp" doc:"Types of fields. Undeclared, a key is a string and a measured number is a float."`
	DecimalMark string            `json:"decimal_mark,omitempty" enum:"point,comma" doc:"The decimal mark of numbers written as text. Needed only where 1,234 could be read both ways."`
	Where       string            `json:"where,omitempty" doc:"Counts only the events for which this expression is true."`
	Dedupe      Dedupe            `json:"dedupe,omitzero" doc:"Counts an event once, however often it was sent."`
	GroupBy     []Column          `json:"group_by,omitempty" doc:"A list of field paths, or a map of column to expression. Empty, all events are one group."`
	Measures    []Column          `json:"measures" required:"true" doc:"A map of column to expression over combiners, kept in order."`
	Fill        string            `json:"fill,omitempty" enum:"zero,previous" doc:"Gives rows for the empty windows after a key's first event: numbers are zero, or repeat the row before."`
	FillLimit   int               `json:"fill_limit,omitempty" doc:"How many empty windows in a row are filled before a key is forgotten. Default 10000."`
	Having      string            `json:"having,omitempty" doc:"Keeps only the rows for which this expression, over columns and combiners, is true."`
	Top         Top               `json:"top,omitzero" doc:"Keeps only the best groups of each window."`
	Wait        windows.Duration  `json:"wait,omitempty" doc:"How long after its end a streaming window first gets its row. Default 10s or, on a local runner, longer if recent events were delayed by more."`
	Early       windows.Duration  `json:"early,omitempty" doc:"On a stream, writes a running row for open windows this often."`
	Late        windows.Duration  `json:"late,omitempty" doc:"On a stream, corrects a row for this long after it was first written. Default 1h if every output is a BigQuery view, and otherwise 0s."`
}

// Format names the schema of binary messages. Its file is read where the pipeline is built.
type Format struct {
	Avro     string `json:"avro,omitempty" doc:"An Avro schema, such as events.avsc."`
	Protobuf string `json:"protobuf,omitempty" doc:"A .proto file or a descriptor set."`
	Message  string `json:"message,omitempty" doc:"The name of the Protobuf message. Default: the file's first."`
}

// Lookup is a table that events are matched with.
type Lookup struct {
	From    string           `json:"from" required:"true" doc:"A file, a gs:// object or bq://P.DATASET.NAME."`
	Match   []Column         `json:"match" required:"true" doc:"A map of the table's column to the expression that it must equal."`
	Refresh windows.Duration `json:"refresh,omitempty" doc:"How often a stream reads the table again. Default 5m, and at least 1s."`
}

// Time says where an event's time is and how it is written.
type Time struct {
	Field     string   `json:"field,omitempty" doc:"The field of the payload that holds the time."`
	Fields    []string `json:"fields,omitempty" doc:"Several fields that hold it, such as a date and a time of day. They are joined by a space."`
	Attribute string   `json:"attribute,omitempty" doc:"The Pub/Sub attribute that holds it, as RFC 3339 or epoch milliseconds. Give both when they carry the same instant."`
	Format    string   `json:"format,omitempty" doc:"unix_s, unix_ms, unix_us, unix_ns or a strftime pattern. Absent, RFC 3339 and its common spellings."`
	Zone      string   `json:"zone,omitempty" doc:"The zone of times that have no offset. Default UTC."`
}

// IsInPayload reports whether the time is read from the event's own fields.
func (t Time) IsInPayload() bool { return t.Field != "" || len(t.Fields) > 0 }

// Dedupe says how a repeated event is recognised.
type Dedupe struct {
	Field     string           `json:"field,omitempty" doc:"The field that holds an event's id."`
	Attribute string           `json:"attribute,omitempty" doc:"The Pub/Sub attribute that holds it."`
	Within    windows.Duration `json:"within,omitempty" doc:"Events with one id are repeats if their times are at most this far apart. Default 10m."`
}

// Top picks the best groups of each window. Ties go to the smaller key.
type Top struct {
	N    int      `json:"n" required:"true" doc:"How many groups to keep."`
	By   string   `json:"by" required:"true" doc:"The measure whose largest values win."`
	Per  []string `json:"per,omitempty" doc:"Key columns. The best groups are picked among those that share them."`
	Rank string   `json:"rank,omitempty" doc:"The name of a column for each row's position, from 1."`
}

// Column is a column of the result and the expression that gives it.
// A group column may leave Name empty: Expr is then a field path, and its last part is the name.
type Column struct {
	Name string `json:"name,omitempty"`
	Expr string `json:"expr"`
}

// Keys returns group columns for field paths.
func Keys(paths ...string) []Column {
	columns := make([]Column, len(paths))
	for i, path := range paths {
		columns[i].Expr = path
	}
	return columns
}
