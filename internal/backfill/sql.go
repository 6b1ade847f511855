package backfill

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/bqlog"
	"github.com/mullion/mullion/transforms/record"
)

// The steps here follow those of the view. A group is the old and new rows that stand for each other:
// those of one window and key, or a chain of overlapping sessions. {by group} is its PARTITION BY.

// sidesSQL puts the view's rows and the staged ones together. A hidden session is neither old nor new.
const sidesSQL = `, _m_staged AS (
  SELECT *, ROW_NUMBER() OVER ({by row}) AS _m_copy FROM {staging} AS _m_table WHERE NOT _deleted
), _m_both AS (
  SELECT window_start, window_end, {columns}_events, _m_partial AS _partial, _backfill,
    _m_shown AS _m_old, FALSE AS _m_new
  FROM _m_standing
  UNION ALL
  SELECT window_start, window_end, {columns}_events, FALSE, TRUE, FALSE, TRUE
  FROM _m_staged WHERE _m_copy = 1
), _m_sides AS (
  SELECT *,
    COALESCE(UNIX_MILLIS(window_start), -{forever}) AS _m_start,
    COALESCE(UNIX_MILLIS(window_end), {forever}) AS _m_end
  FROM _m_both
)`

// groupsSQL does not add the events of streams to those of backfills, since overlapping sessions may share them.
const groupsSQL = `, _m_totals AS (
  SELECT *,
    COUNT(CASE WHEN _m_old THEN 1 END) OVER ({by group}) AS _m_olds,
    COUNT(CASE WHEN _m_new THEN 1 END) OVER ({by group}) AS _m_news,
    COUNT(CASE WHEN _m_old AND NOT _partial THEN 1 END) OVER ({by group}) > 0 AS _m_was_whole,
    COUNT(CASE WHEN _m_old AND NOT _backfill THEN 1 END) OVER ({by group}) > 0 AS _m_was_streamed,
    SUM(CASE WHEN _m_old AND _backfill THEN _events ELSE 0 END) OVER ({by group}) AS _m_of_backfills,
    SUM(CASE WHEN _m_old AND NOT _backfill THEN _events ELSE 0 END) OVER ({by group}) AS _m_of_streams,
    SUM(CASE WHEN _m_new THEN _events ELSE 0 END) OVER ({by group}) AS _m_after,
    MIN(_m_start) OVER ({by group}) AS _m_first,
    MAX(_m_end) OVER ({by group}) AS _m_last,
    MAX(CASE WHEN _m_new THEN _m_end - _m_start ELSE -1 END) OVER ({by group}) AS _m_longest,
    COUNT(CASE WHEN _m_new THEN 1 END) OVER ({by row}) > 0 AS _m_is_staged,
    {differs} AS _m_differs,
    {source} AS _m_source
  FROM {sides}
), _m_groups AS (
  SELECT *, CASE WHEN _m_of_streams > _m_of_backfills THEN _m_of_streams ELSE _m_of_backfills END AS _m_before
  FROM _m_totals
)`

// sourceSQL finds the window that a filled row repeats, since that is the one which may be cut.
const sourceSQL = `MAX(CASE WHEN _m_new AND _events > 0 THEN _m_end END) OVER ({by key}ORDER BY _m_end)`

// verdictsSQL holds the rules. A group raises if one new row spans it, and has no fewer events than the old ones.
const verdictsSQL = `, _m_places AS (
  SELECT *,
    _m_longest = _m_last - _m_first AND _m_after >= _m_before AS _m_raises,
    {place} AS _m_place
  FROM _m_groups
), _m_verdicts AS (
  SELECT *,
    CASE
      WHEN _m_olds = 0 THEN 'added'
      WHEN _m_news = 0 AND (_m_place = 'outside' OR NOT ({own})) THEN 'apart'
      WHEN _m_place = 'outside' THEN 'kept'
      WHEN _m_place = 'edge' AND NOT {replace} AND (NOT _m_raises
        OR (_m_after = _m_before AND (_m_was_streamed OR _m_after = 0 OR {looks back}))) THEN 'kept'
      WHEN _m_raises THEN 'changed'
      WHEN _m_news = 0 THEN 'withdrawn'
      ELSE 'lowered'
    END AS _m_verdict
  FROM _m_places
)`

// outcomesSQL looks at whole windows. One is short if the view shows that the input lacks some of its events.
// With having or top, a cut window's rows can be wrong ones, so they are not mixed with rows that are kept.
const outcomesSQL = `, _m_outcomes AS (
  SELECT *,
    COUNT(CASE WHEN _m_verdict = 'kept' AND _m_before > _m_after THEN 1 END) OVER ({by window}) > 0 AS _m_short,
    CASE
      WHEN {selects} AND _m_verdict IN ('added', 'changed')
        AND COUNT(CASE WHEN _m_verdict = 'kept' THEN 1 END) OVER ({by window}) > 0 THEN 'kept'
      WHEN _m_verdict = 'changed' AND _m_new AND NOT _m_differs THEN 'same'
      ELSE _m_verdict
    END AS _m_outcome
  FROM _m_verdicts
)
`

// countedSQL picks the rows that the summary counts.
const countedSQL = `CASE WHEN _m_outcome IN ('kept', 'withdrawn') THEN _m_old ELSE _m_new END`

const countsSQL = `SELECT _m_outcome AS outcome, _m_place AS place, COUNT(*) AS number
FROM _m_outcomes
WHERE ` + countedSQL + `
GROUP BY 1, 2`

const examplesSQL = `SELECT {keys}_m_start, _m_end, _m_before, _m_after, _m_news,
  CASE WHEN _m_is_staged THEN 1 ELSE 0 END
FROM _m_outcomes
WHERE _m_old AND _m_outcome IN ({outcomes})
ORDER BY _m_start, {keys}_m_end
LIMIT {examples}`

const isOwnSQL = `_run IN (@run, @run || '` + bqlog.Raised + `')`

const historySQL = `SELECT COUNT(CASE WHEN ` + isOwnSQL + ` THEN 1 END) AS own,
  COALESCE(UNIX_MICROS(MAX(_written)), 0) AS latest
FROM {rows} AS _m_log`

const insertSQL = `INSERT INTO {log}
  (window_start, window_end, {columns}_events, _partial, _deleted, _run, _backfill, _written)
`

// commitSQL judges once more, and leaves out what it then may not do. A row that lowers nothing is only Raised,
// so even a stream's row that lands meanwhile keeps its place if it has more events.
// An old row gets a tombstone unless a new one has its bounds.
const commitSQL = `SELECT window_start, window_end, {columns}
  CASE WHEN _m_new THEN _events ELSE 0 END,
  _m_new AND _m_short AND NOT _m_was_whole,
  NOT _m_new,
  CASE WHEN _m_new AND _m_outcome <> 'lowered' THEN @run || '` + bqlog.Raised + `' ELSE @run END,
  TRUE,
  @time
FROM _m_outcomes
WHERE (_m_outcome IN ('added', 'changed', 'same') OR ({replace} AND _m_outcome IN ('lowered', 'withdrawn')))
  AND (_m_new OR NOT _m_is_staged)
  AND NOT EXISTS (SELECT 1 FROM {rows} AS _m_own WHERE ` + isOwnSQL + `)`

// statements are those that judge and commit one backfill.
type statements struct {
	// history takes @run, and commit also takes @time.
	history, counts, examples, commit string
}

const mostExamples = 5

func (b Backfill) statements(s scope, replace bool) statements {
	log := bqlog.Log{Name: b.View.Project + "." + b.View.Dataset + "." + b.logName(), Schema: b.Plan.Schema}
	steps := log.Standing() + sidesSQL
	sides := "_m_sides"
	byGroup := "{by row}"
	byWindow := "PARTITION BY window_start, window_end"
	if log.Schema.Sessions {
		steps += ", " + bqlog.Chains("_m_group", sides, "{by key}")
		sides = "_m_group_rows"
		byGroup = "PARTITION BY {key}_m_group"
		byWindow = byGroup
	}
	steps += groupsSQL + verdictsSQL + outcomesSQL
	source := "_m_end"
	if b.Plan.Fills() {
		source = sourceSQL
	}
	texts := []string{
		"{rows}", s.rowsSQL(time.Now()),
		"{staging}", bqlog.Quote(b.Staging().String()),
		"{forever}", strconv.FormatInt(record.Forever, 10),
		"{sides}", sides,
		"{by group}", byGroup,
		"{by window}", byWindow,
		"{differs}", differsSQL(log.Schema, byGroup),
		"{source}", source,
		"{place}", s.placeSQL("CASE WHEN _m_before > 0 THEN _m_last ELSE _m_source END"),
		"{own}", s.ownSQL(),
		"{replace}", boolSQL(replace),
		"{looks back}", boolSQL(b.Plan.LooksBack()),
		"{selects}", boolSQL(b.selects()),
		"{examples}", strconv.Itoa(mostExamples),
	}
	return statements{
		history:  log.Expand(historySQL, texts...),
		counts:   log.Expand(steps+countsSQL, texts...),
		examples: log.Expand(steps+examplesSQL, texts...),
		commit:   log.Expand(insertSQL+steps+commitSQL, texts...),
	}
}

// examplesOf returns the statement that lists old rows with some outcomes.
func (s statements) examplesOf(outcomes ...string) string {
	return strings.Replace(s.examples, "{outcomes}", "'"+strings.Join(outcomes, "', '")+"'", 1)
}

// selects reports whether more events can rightly take a row away.
func (b Backfill) selects() bool { return b.Plan.Having != nil || b.Plan.Spec.Top.N > 0 }

// differsSQL compares a new row with the old one of its group.
func differsSQL(schema record.Schema, byGroup string) string {
	values := []string{"_m_start", "_m_end", "_events", "_partial"}
	for _, measure := range schema.Measures { // Not every type can be compared.
		values = append(values, "TO_JSON_STRING("+bqlog.Quote(measure.Name)+")")
	}
	for i, value := range values {
		values[i] = fmt.Sprintf("(%s IS DISTINCT FROM LAG(%[1]s) OVER (%s ORDER BY _m_new, _m_old))", value, byGroup)
	}
	return strings.Join(values, "\n      OR ")
}

func boolSQL(b bool) string { return strings.ToUpper(strconv.FormatBool(b)) }
