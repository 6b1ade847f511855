package sink

import (
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// The statements here mean the same to BigQuery and to SQLite, where they are tested. They use
// window functions and no join, so a NULL key is a key like any other and the log is read once.
// Their own names begin with _m_, which Check keeps from columns. In them:
//
//	{log}      is the log table
//	{columns}  is each key and measure, followed by a comma
//	{keys}     is each key, followed by a comma
//	{key}      is the same in a form that PARTITION BY takes
//	{by key}   is PARTITION BY the keys alone, if there are any

// versionsSQL keeps each run's best row for each window and key. Writes may repeat and arrive in any order.
const versionsSQL = `WITH _m_versions AS (
  SELECT *,
    ROW_NUMBER() OVER (PARTITION BY window_start, window_end, {key}_run ORDER BY _events DESC, _partial, _written DESC) AS _m_version,
    MAX(_written) OVER (PARTITION BY window_start, window_end, {key}_run) AS _m_last
  FROM {log} AS _m_log
), _m_runs AS (
  SELECT *,
    ROW_NUMBER() OVER (PARTITION BY {key}window_start, window_end ORDER BY _m_last DESC, _run) AS _m_rank,`

// viewSQL shows the run that wrote last. A window that two streams wrote was cut in two, so neither row is whole.
const viewSQL = versionsSQL + `
    COUNT(*) OVER (PARTITION BY window_start, window_end, {key}_backfill) > 1 AS _m_cut
  FROM _m_versions WHERE _m_version = 1
)
SELECT window_start, window_end, {columns}_events, (_partial OR (_m_cut AND NOT _backfill)) AS _partial
FROM _m_runs
WHERE _m_rank = 1 AND NOT _deleted`

// sessionViewSQL also hides a session inside a longer one of its run. The halves of a cut
// session have different bounds, so it looks for two streams in a chain of overlapping rows.
const sessionViewSQL = versionsSQL + `
    MAX(CASE WHEN NOT _deleted THEN window_end END) OVER (PARTITION BY {key}_run
      ORDER BY window_start, window_end DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS _m_covered,
    MAX(window_end) OVER (PARTITION BY {key}_backfill
      ORDER BY window_start ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS _m_reach
  FROM _m_versions WHERE _m_version = 1
), _m_chains AS (
  SELECT *,
    MAX(CASE WHEN _m_reach IS NULL OR _m_reach <= window_start THEN window_start END)
      OVER (PARTITION BY {key}_backfill ORDER BY window_start) AS _m_chain
  FROM _m_runs
), _m_cuts AS (
  SELECT *,
    MIN(_run) OVER (PARTITION BY {key}_backfill, _m_chain) <> MAX(_run) OVER (PARTITION BY {key}_backfill, _m_chain) AS _m_cut
  FROM _m_chains
)
SELECT window_start, window_end, {columns}_events, (_partial OR (_m_cut AND NOT _backfill)) AS _partial
FROM _m_cuts
WHERE _m_rank = 1 AND NOT _deleted AND (_m_covered IS NULL OR _m_covered < window_end)`

const insertSQL = `INSERT INTO {log} (window_start, window_end, {keys}_events, _partial, _deleted, _run, _backfill, _written)
`

// replaceSQL withdraws, in the name of @run, each window and key that only other runs wrote and that is {covered}.
const replaceSQL = insertSQL + `SELECT window_start, window_end, {keys}0, FALSE, TRUE, @run, TRUE, @time
FROM (
  SELECT window_start, window_end, {keys}
    ROW_NUMBER() OVER (PARTITION BY {key}window_start, window_end) AS _m_rank,
    COUNT(CASE WHEN _run = @run THEN 1 END) OVER (PARTITION BY {key}window_start, window_end) AS _m_own,
    {covered} AS _m_covered
  FROM {log} AS _m_log
) AS _m_rows
WHERE _m_rank = 1 AND _m_own = 0 AND _m_covered`

// Sessions with no _events are the tombstones of an earlier Replace, and cover nothing.
const (
	windowCoveredSQL  = `COUNT(CASE WHEN _run = @run THEN 1 END) OVER (PARTITION BY window_start, window_end) > 0`
	sessionCoveredSQL = `(MAX(CASE WHEN _run = @run AND _events > 0 THEN window_end END)
        OVER ({by key}ORDER BY window_start) > window_start
      OR MIN(CASE WHEN _run = @run AND _events > 0 THEN window_start END)
        OVER ({by key}ORDER BY window_start DESC) < window_end)`
)

// markCutSQL appends a twin of each row as if a second stream had written it, which is what the view
// takes for a cut. The twin never shows: it has the same _written, and its run sorts later.
const markCutSQL = insertSQL + `SELECT window_start, window_end, {keys}_events, TRUE, TRUE, _run || '/drained', FALSE, _written
FROM {log} AS _m_log
WHERE _run = @run AND _written >= @time`

// ViewSQL returns a statement that makes the view which Prepare would. A Direct table has none.
func (t Table) ViewSQL(schema record.Schema) string {
	if t.Direct {
		return ""
	}
	return "CREATE OR REPLACE VIEW " + quoteName(t.String()) + " AS\n" + t.viewQuery(schema)
}

func (t Table) viewQuery(schema record.Schema) string {
	if schema.Sessions {
		return t.expand(sessionViewSQL, schema)
	}
	return t.expand(viewSQL, schema)
}

func (t Table) replaceQuery(schema record.Schema) string {
	covered := windowCoveredSQL
	if schema.Sessions {
		covered = sessionCoveredSQL
	}
	return t.expand(strings.Replace(replaceSQL, "{covered}", covered, 1), schema)
}

func (t Table) expand(template string, schema record.Schema) string {
	var keys, key, measures string
	for _, c := range schema.Keys {
		name := quoteName(c.Name)
		keys += name + ", "
		if c.Kind == record.Float { // BigQuery refuses to partition by FLOAT64.
			name = "CAST(" + name + " AS STRING)"
		}
		key += name + ", "
	}
	for _, c := range schema.Measures {
		measures += quoteName(c.Name) + ", "
	}
	byKey := ""
	if key != "" {
		byKey = "PARTITION BY " + strings.TrimSuffix(key, ", ") + " "
	}
	return strings.NewReplacer(
		"{log}", quoteName(t.stored().String()), "{columns}", keys+measures, "{keys}", keys, "{key}", key, "{by key}", byKey,
	).Replace(template)
}
