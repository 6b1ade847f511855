// Package bqlog writes the SQL over a BigQuery log, the append-only table behind a view.
//
// A view means the same to BigQuery and to SQLite, where the stand-in runs it. The statements use window functions
// and no join, so a NULL key is a key like any other. Their own names begin with _m_, which no column may.
package bqlog

import (
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// Suffix follows the name of a view in that of its log.
const Suffix = "_log"

// Log is one such table.
type Log struct {
	// Name is PROJECT.DATASET.TABLE.
	Name   string
	Schema record.Schema
}

// A row's _run may end in one of these.
const (
	// Raised marks the rows of a backfill that compete with earlier ones. Its other rows replace those.
	Raised = "/raised"
	// drained marks the twins of the rows that a drain forced out.
	drained = "/drained"
)

// Expand fills in a template. Its placeholders are those in more, which holds names and texts in turn, and:
//
//	{log}      the table
//	{columns}  each key and measure, followed by a comma
//	{keys}     each key, followed by a comma
//	{key}      the same in a form that PARTITION BY takes
//	{by key}   PARTITION BY the keys alone, if there are any
//	{by row}   PARTITION BY the keys and the window
func (l Log) Expand(template string, more ...string) string {
	var keys, key, measures string
	for _, c := range l.Schema.Keys {
		name := Quote(c.Name)
		keys += name + ", "
		if c.Kind == record.Float { // BigQuery refuses to partition by FLOAT64.
			name = "CAST(" + name + " AS STRING)"
		}
		key += name + ", "
	}
	for _, c := range l.Schema.Measures {
		measures += Quote(c.Name) + ", "
	}
	byKey := ""
	if key != "" {
		byKey = "PARTITION BY " + strings.TrimSuffix(key, ", ") + " "
	}
	return strings.NewReplacer(
		"{log}", Quote(l.Name), "{columns}", keys+measures, "{keys}", keys, "{key}", key, "{by key}", byKey,
		"{by row}", "PARTITION BY "+key+"window_start, window_end",
	).Replace(strings.NewReplacer(more...).Replace(template))
}

var nameEscaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "\n", `\n`)

// Quote returns a name as GoogleSQL spells it.
func Quote(name string) string { return "`" + nameEscaper.Replace(name) + "`" }

// Chains returns two steps for a WITH. The second, named NAME_rows, adds the column NAME to the rows of a step:
// the start of the chain of overlapping sessions that each is in. by is a PARTITION BY with a space after it, or empty.
func Chains(name, step, by string) string {
	return strings.NewReplacer("{name}", name, "{step}", step, "{by}", by).Replace(chainsSQL)
}

const chainsSQL = `{name}_reaches AS (
  SELECT *,
    MAX(window_end) OVER ({by}ORDER BY window_start ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS {name}_reach
  FROM {step}
), {name}_rows AS (
  SELECT *,
    MAX(CASE WHEN {name}_reach IS NULL OR {name}_reach <= window_start THEN window_start END)
      OVER ({by}ORDER BY window_start) AS {name}
  FROM {name}_reaches
)`
