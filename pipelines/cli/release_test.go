package cli_test

import (
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // The driver of the BigQuery stand-in's file.

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
)

const (
	fixtures = "../../testdata/journal-1"
	// A fixture holds the events that the release read, and those that its successor is to read.
	eventsBefore, eventsAfter = "before.jsonl", "after.jsonl"
	bigQueryDump              = "bigquery.sql"
	// malformedPayload is published once to each job that is killed while BigQuery is down.
	malformedPayload = "this is no event"
	minute           = 60_000
)

// ending is how the release's last run ended.
type ending string

const (
	stopped    ending = "stopped"
	killed     ending = "killed"
	killedDown ending = "killed-down"
	// killedLater has a checkpoint that was made while the job ran. The others have one made by a stop.
	killedLater ending = "killed-later"
)

// outputs says where a job writes its rows. Its rejects go to a file if its rows do, and otherwise to BigQuery.
type outputs struct {
	view bool
	file string
}

var (
	viewAndFile = outputs{view: true, file: "rows.jsonl"}
	viewOnly    = outputs{view: true}
	jsonlOnly   = outputs{file: "rows.jsonl"}
	csvOnly     = outputs{file: "rows.csv"}
)

// fixtureMeasures are the columns m0, m1 and so on of every fixture.
var fixtureMeasures = []struct {
	expr string
	kind record.Kind
}{
	{"count()", record.Int},
	{"sum(x)", record.Float},
	{"distinct(s)", record.Int},
	{"median(x)", record.Float},
	{"last(s)", record.String},
	{"max(x)", record.Float},
	{"approx_distinct(x)", record.Int},
}

var (
	tenMinutes    = oracle.Window{Type: "fixed", Size: 10 * minute}
	shortSessions = oracle.Window{Type: "session", Gap: 3 * minute}
)

// releasedJob is a kind of job. It has a stopped fixture, a killed one, and one for its extra ending, if any.
type releasedJob struct {
	name    string
	job     oracle.Job
	outputs outputs
	extra   ending
}

var releasedJobs = []releasedJob{
	{name: "fixed", outputs: viewAndFile, job: oracle.Job{Window: tenMinutes}, extra: killedDown},
	{name: "sliding", outputs: viewAndFile, job: oracle.Job{
		Window: oracle.Window{Type: "sliding", Size: 20 * minute, Every: 10 * minute},
	}},
	{name: "cumulative", outputs: viewAndFile, job: oracle.Job{
		Window: oracle.Window{Type: "cumulative", Size: 30 * minute, Every: 10 * minute},
	}},
	{name: "sessions", outputs: viewAndFile, job: oracle.Job{Window: shortSessions}, extra: killedDown},
	{name: "max-length", outputs: viewAndFile, job: oracle.Job{
		Window: oracle.Window{Type: "session", Gap: 3 * minute, MaxLength: 4 * minute},
	}},
	{name: "late", outputs: viewAndFile, job: oracle.Job{Window: tenMinutes, Late: 30 * minute}, extra: killedDown},
	{name: "late-sessions", outputs: viewAndFile, job: oracle.Job{Window: shortSessions, Late: 30 * minute}},
	{name: "early-sessions", outputs: viewAndFile, job: oracle.Job{Window: shortSessions, Early: 100}},
	{name: "early-global", outputs: viewAndFile, job: oracle.Job{Window: oracle.Window{Type: "global"}, Early: 100}},
	{name: "dedupe", outputs: viewAndFile, extra: killedLater, job: oracle.Job{
		Window: tenMinutes, Within: 60 * minute,
	}},
	{name: "fill", outputs: viewAndFile, job: oracle.Job{
		Window: oracle.Window{Type: "fixed", Size: 2 * minute}, Fill: "previous", FillLimit: 2,
	}},
	{name: "top-late", outputs: viewAndFile, job: oracle.Job{Window: tenMinutes, Top: 2, Late: 30 * minute}},
	{name: "having", outputs: viewAndFile, job: oracle.Job{Window: tenMinutes, Having: true}},
	{name: "csv-only", outputs: csvOnly, job: oracle.Job{Window: tenMinutes}},
	{name: "jsonl-only", outputs: jsonlOnly, job: oracle.Job{Window: shortSessions}},
	{name: "view-only", outputs: viewOnly, job: oracle.Job{Window: tenMinutes}, extra: killedDown},
}

// fixture is the folder that the release left of one job.
type fixture struct {
	name    string
	job     oracle.Job
	outputs outputs
	ending  ending
}

func allFixtures() (all []fixture) {
	for _, released := range releasedJobs {
		job := released.job
		job.Where = true // So that a filtered event can move the watermark, and give no row.
		for _, measure := range fixtureMeasures {
			job.Measures = append(job.Measures, measure.expr)
		}
		endings := []ending{stopped, killed}
		if released.extra != "" {
			endings = append(endings, released.extra)
		}
		for _, end := range endings {
			name := released.name + "-" + string(end)
			all = append(all, fixture{name: name, job: job, outputs: released.outputs, ending: end})
		}
	}
	return all
}

// TestReleasedJobsResume moves each fixture to a new folder, as a user may, and finishes its job there.
func TestReleasedJobsResume(t *testing.T) {
	t.Parallel()
	for _, f := range allFixtures() {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			f.resume(t, "mullion", t.TempDir())
		})
	}
}

// resume copies the fixture to dir, gives it the rest of its events, and holds its outputs to the oracle.
func (f fixture) resume(t *testing.T, binary, dir string) {
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(fixtures, f.name))); err != nil {
		t.Fatal(err)
	}
	r := rigIn(t, dir, filepath.Join(t.TempDir(), "bigquery.db"))
	before := r.readEvents(eventsBefore)
	after := r.readEvents(eventsAfter)

	// The fixture's age must not matter. A backlog holds the watermark until it is read,
	// and its last event is so far ahead that no later watermark gives another row.
	r.sendEvents(after)
	r.command(binary, "run", "job.yaml", "--state", "state", "--until-idle", "1s").ends(0, " 0 late")

	stream := f.job.NewStream()
	stream.Add(slices.Concat(before, after)...)
	stream.Watermark = after[len(after)-1].Time
	want := stream.Rows()
	if f.outputs.view {
		f.checkRows(r, "view", want, r.viewRows())
	}
	if f.outputs.file != "" {
		log := r.fileRows(f.outputs.file)
		f.checkRows(r, "file", want, oracle.View(log))
		f.checkLog(r, log)
	}
	f.checkRejects(r)
}

func (f fixture) checkRows(r *rig, output string, want []oracle.Row, got []record.Row) {
	if diff := oracle.Diff(want, got); diff != "" {
		r.Errorf("%s: %s", output, diff)
	}
	neverCloses := f.job.Window.Type == "global"
	if i := slices.IndexFunc(got, isPartial); i >= 0 && !neverCloses {
		r.Errorf("%s: a closed window is partial: %s", output, oracle.Text(got[i]))
	}
}

// checkLog looks for lines that a later line hides, but that should not be in the file at all.
func (f fixture) checkLog(r *rig, log []record.Row) {
	if f.job.Early != 0 {
		return
	}
	if i := slices.IndexFunc(log, isPartial); i >= 0 {
		r.Errorf("file: a partial row of the stop was not cut off: %s", oracle.Text(log[i]))
	}
	final := slices.DeleteFunc(slices.Clone(log), isPartial)
	if extra := len(final) - len(oracle.View(final)); extra > 0 && f.job.Late == 0 {
		r.Errorf("file: %d final rows are repeated or withdrawn", extra)
	}
}

func isPartial(row record.Row) bool { return row.Partial }

func (f fixture) checkRejects(r *rig) {
	var want []string
	if f.ending == killedDown {
		want = []string{"malformed: " + malformedPayload}
	}
	if got := f.rejects(r); !slices.Equal(got, want) {
		r.Errorf("rejects: want %q, got %q", want, got)
	}
}

// rejects returns each rejected event as "cause: payload".
func (f fixture) rejects(r *rig) (rejects []string) {
	var found []cells
	if f.outputs.file == "" {
		found = r.queryCells(`SELECT cause, payload FROM "d.rejected"`)
	} else {
		found = r.jsonCells("rejected.jsonl")
	}
	for _, reject := range found {
		rejects = append(rejects, reject["cause"]+": "+reject["payload"])
	}
	return rejects
}

// rigIn makes a rig of the job in dir. BigQuery's tables are in the file database, and start as dir's dump has them.
func rigIn(t *testing.T, dir, database string) *rig {
	r := &rig{T: t, dir: dir}
	db, err := sql.Open("sqlite", database)
	r.check(err)
	_, err = db.Exec("BEGIN;\n" + r.read(bigQueryDump) + "COMMIT;")
	r.check(err)
	r.check(db.Close())

	r.Services, err = emulate.Start(emulate.Options{Lean: true, DB: database})
	r.check(err)
	t.Cleanup(r.Close)
	r.check(r.CreateSubscription(subscription, topic, time.Second))
	return r
}

func (r *rig) readEvents(name string) (events []oracle.Event) {
	for line := range strings.Lines(r.read(name)) {
		var e struct {
			T        int64
			X, Y     float64
			K, S, ID string
		}
		r.check(json.Unmarshal([]byte(line), &e))
		events = append(events, oracle.Event{
			Time: e.T,
			Key:  record.StringValue(e.K),
			X:    record.FloatValue(e.X),
			Y:    record.FloatValue(e.Y),
			S:    record.StringValue(e.S),
			ID:   e.ID,
		})
	}
	if len(events) == 0 {
		r.Fatalf("%s has no events", name)
	}
	return events
}

// cells is a row of any output as text, by column. NULL is empty.
type cells map[string]string

func (r *rig) viewRows() []record.Row {
	return r.parseRows(r.queryCells(`SELECT * FROM "d.rows" ORDER BY window_start, window_end, k`))
}

// fileRows returns every line of an output file, in order.
func (r *rig) fileRows(name string) []record.Row {
	if filepath.Ext(name) == ".csv" {
		return r.parseRows(r.csvCells(name))
	}
	return r.parseRows(r.jsonCells(name))
}

func (r *rig) queryCells(query string) (rows []cells) {
	columns, found, err := r.Query(query)
	r.check(err)
	for _, values := range found {
		row := cells{}
		for i, column := range columns {
			row[column] = values[i].String()
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *rig) csvCells(name string) (rows []cells) {
	lines, err := csv.NewReader(strings.NewReader(r.read(name))).ReadAll()
	r.check(err)
	if len(lines) == 0 {
		r.Fatalf("%s has no header", name)
	}
	for _, line := range lines[1:] {
		row := cells{}
		for i, column := range lines[0] {
			row[column] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *rig) jsonCells(name string) (rows []cells) {
	for line := range strings.Lines(r.read(name)) {
		var object map[string]json.RawMessage
		r.check(json.Unmarshal([]byte(line), &object))
		row := cells{}
		for column, value := range object {
			if string(value) != "null" {
				row[column] = strings.Trim(string(value), `"`) // No text that is compared has an escape.
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *rig) parseRows(found []cells) (rows []record.Row) {
	for _, c := range found {
		row := record.Row{
			Start:   -record.Forever,
			End:     record.Forever,
			Values:  []record.Value{record.StringValue(c["k"])},
			Events:  r.parseValue(c["_events"], record.Int).Int(),
			Partial: c["_partial"] == "true",
			Deleted: c["_deleted"] == "true",
		}
		if c["window_start"] != "" {
			row.Start = r.millis(c["window_start"])
			row.End = r.millis(c["window_end"])
		}
		for i, measure := range fixtureMeasures {
			row.Values = append(row.Values, r.parseValue(c[fmt.Sprint("m", i)], measure.kind))
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *rig) parseValue(text string, kind record.Kind) record.Value {
	switch {
	case text == "":
		return record.Value{}
	case kind == record.Int:
		number, err := strconv.ParseInt(text, 10, 64)
		r.check(err)
		return record.IntValue(number)
	case kind == record.Float:
		number, err := strconv.ParseFloat(text, 64)
		r.check(err)
		return record.FloatValue(number)
	}
	return record.StringValue(text)
}
