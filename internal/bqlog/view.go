package bqlog

import (
	"strconv"
	"strings"

	"github.com/mullion/mullion/internal/length"
)

// runsSQL keeps each run's best row for each window and key. Writes may repeat and arrive in any order.
// _m_streamed says that a stream has events there, of which a tombstone is no sign.
const runsSQL = `_m_versions AS (
  SELECT *,
    ROW_NUMBER() OVER ({by row}, _run ORDER BY _events DESC, _partial, _written DESC) AS _m_version,
    NOT _backfill AND (NOT _deleted OR _run LIKE '%` + drained + `') AS _m_streamed
  FROM {rows} AS _m_log
), _m_runs AS (
  SELECT *,
    MAX(CASE WHEN _backfill AND _run NOT LIKE '%` + Raised + `' THEN _written END) OVER ({by row}) AS _m_replaced,
    MAX(CASE WHEN _backfill THEN _written END) OVER ({by row}) AS _m_backfilled,
    COUNT(CASE WHEN _m_streamed THEN 1 END) OVER ({by row}) AS _m_streams
  FROM _m_versions WHERE _m_version = 1
)`

// cutsSQL marks a window that two streams wrote: each saw only some of its events.
const cutsSQL = `_m_cuts AS (
  SELECT *, _partial OR (_m_streamed AND _m_streams > 1) AS _m_partial
  FROM _m_runs
)`

// sessionCutsSQL looks for two streams in a chain, since the halves of a cut session have different bounds.
// It also drops a session that lies inside a longer one of its run, for which Beam leaves no tombstone.
const sessionCutsSQL = `_m_covers AS (
  SELECT *,
    _partial OR (_m_streamed AND MIN(_run) OVER (PARTITION BY {key}_m_streamed, _m_cut)
      <> MAX(_run) OVER (PARTITION BY {key}_m_streamed, _m_cut)) AS _m_partial,
    MAX(CASE WHEN NOT _deleted THEN window_end END) OVER (PARTITION BY {key}_run
      ORDER BY window_start, window_end DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS _m_covered
  FROM _m_cut_rows
), _m_cuts AS (
  SELECT * FROM _m_covers WHERE _m_covered IS NULL OR _m_covered < window_end
)`

// bestSQL picks the row with most events among those that no backfill has replaced since.
// A stream's final tombstone competes only with what backfills wrote before it.
const bestSQL = `_m_ranks AS (
  SELECT *,
    ROW_NUMBER() OVER ({by row} ORDER BY _events DESC, _m_partial, _written DESC, _run) AS _m_rank
  FROM _m_cuts
  WHERE (_m_replaced IS NULL OR _written >= _m_replaced)
    AND (NOT _deleted OR (NOT _backfill AND NOT _partial AND _m_streams = 0 AND _written > _m_backfilled))
), _m_best AS (
  SELECT * FROM _m_ranks WHERE _m_rank = 1 AND NOT _deleted
)`

const standingSQL = `_m_standing AS (
  SELECT *, TRUE AS _m_shown FROM _m_best
)`

// sessionStandingSQL hides the sessions that lie inside one with as many events as they have together,
// unless streams wrote both: two streams never have the same events.
const sessionStandingSQL = `_m_nests AS (
  SELECT *,
    window_start = _m_nest AND window_end = MAX(window_end) OVER (PARTITION BY {key}_m_nest) AS _m_outer
  FROM _m_nest_rows
), _m_sums AS (
  SELECT *,
    MAX(CASE WHEN _m_outer THEN _events ELSE -1 END) OVER (PARTITION BY {key}_m_nest) AS _m_outer_events,
    COUNT(CASE WHEN _m_outer AND _backfill THEN 1 END) OVER (PARTITION BY {key}_m_nest) > 0 AS _m_outer_backfill,
    SUM(CASE WHEN _m_outer THEN 0 ELSE _events END) OVER (PARTITION BY {key}_m_nest, _backfill) AS _m_inner_events
  FROM _m_nests
), _m_standing AS (
  SELECT *, _m_outer OR _m_outer_events < _m_inner_events OR NOT (_backfill OR _m_outer_backfill) AS _m_shown
  FROM _m_sums
)`

// Standing returns the template of a WITH over {rows}, which is the log or a part of it. The last step, _m_standing,
// has a row for each window and key that is not withdrawn, with the view's _partial as _m_partial.
// The view has those that are _m_shown.
func (l Log) Standing() string {
	steps := []string{runsSQL, cutsSQL, bestSQL, standingSQL}
	if l.Schema.Sessions {
		steps = []string{
			runsSQL, Chains("_m_cut", "_m_runs", "PARTITION BY {key}_m_streamed "), sessionCutsSQL,
			bestSQL, Chains("_m_nest", "_m_best", "{by key}"), sessionStandingSQL,
		}
	}
	return "WITH " + strings.Join(steps, ", ")
}

const shownSQL = `
SELECT window_start, window_end, {columns}_events, _m_partial AS _partial
FROM _m_standing
WHERE _m_shown`

// View returns the query of the view.
func (l Log) View() string { return l.Expand(l.Standing()+shownSQL, "{rows}", "{log}") }

// SinceArgument names the TIMESTAMP that the query of Since takes.
const SinceArgument = "_m_since"

// sinceSQL reads only recent partitions. A filter on the view cannot, since its steps look at all of a key's sessions.
// No row is written long before its last event, which is a gap before its end. The days allow for that and clocks.
const sinceSQL = `(
    SELECT * FROM {log} AS _m_all
    WHERE _written >= TIMESTAMP_SUB(` + SinceArgument + `, INTERVAL {days} DAY) AND window_end > ` + SinceArgument + `
  )`

// Since returns the query of a table function that gives the view's sessions which end after a time.
func (l Log) Since() string {
	days := 1 + (l.Schema.Gap+length.Day/2)/length.Day
	recent := strings.Replace(sinceSQL, "{days}", strconv.FormatInt(days, 10), 1)
	return l.Expand(l.Standing()+shownSQL, "{rows}", recent)
}
