package cli_test

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
)

var releaseBinary = flag.String("release.binary", "", "write the missing fixtures with the mullion at this full path")

const (
	// neutralFolder is where fixtures are written, since a journal holds the absolute paths of its files.
	neutralFolder = "/tmp/job"
	// firstMinute is 20 s past an hour. Events are whole minutes after it, so that
	// the seconds which the writing takes move the watermark past no window's end.
	firstMinute = 1_700_002_820_000
	// batchMinutes is no multiple of a window, so that each batch leaves some open.
	batchMinutes = 15
)

// TestWriteFixtures writes each fixture that is missing, and proves it by having the release resume it in place.
func TestWriteFixtures(t *testing.T) {
	if *releaseBinary == "" {
		t.Skip("needs -release.binary")
	}
	for _, f := range allFixtures() {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(neutralFolder, f.name)
			if _, err := os.Stat(filepath.Join(fixtures, f.name)); err != nil {
				t.Run("write", func(t *testing.T) { f.write(t, claimFolder(t, dir)) })
			}
			t.Run("resume", func(t *testing.T) { f.resume(t, *releaseBinary, claimFolder(t, dir)) })
		})
	}
}

// claimFolder makes a folder that lasts as long as the test. It refuses one that is there already.
func claimFolder(t *testing.T, dir string) string {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// write runs the release twice. The first run leaves a checkpoint. If the second is killed,
// it leaves steps whose rows the journal knows to be written, and then steps whose rows it does not.
func (f fixture) write(t *testing.T, dir string) {
	database := filepath.Join(t.TempDir(), "bigquery.db")
	r := rigIn(t, dir, database)
	r.writeJob(f.jobFile())
	batches := f.batches()
	before := slices.Concat(batches[:3]...)

	r.sendEvents(batches[0])
	r.command(*releaseBinary, "run", "job.yaml", "--state", "state", "--until-idle", "1s").ends(0, " 0 late")
	p := r.command(*releaseBinary, "run", "job.yaml", "--state", "state")
	r.sendEvents(batches[1])
	f.untilWritten(r, slices.Concat(batches[:2]...))
	if f.ending == killedLater {
		r.untilNextCheckpoint()
	}
	switch f.ending {
	case stopped:
		r.sendEvents(batches[2])
		f.untilWritten(r, before)
		p.stop(" 0 late")
	case killed, killedLater:
		r.sendEvents(batches[2])
		f.untilWritten(r, before)
		p.kill()
	case killedDown:
		f.killWhileDown(p, batches[2])
	}

	r.check(os.WriteFile(r.path(eventsBefore), oracle.Lines(before), 0o600))
	r.check(os.WriteFile(r.path(eventsAfter), oracle.Lines(batches[3]), 0o600))
	if f.outputs.view {
		r.check(os.WriteFile(r.path(bigQueryDump), r.dump(database), 0o600))
	}
	r.check(os.Remove(r.path("state/lock")))
	r.check(os.CopyFS(filepath.Join(fixtures, f.name), os.DirFS(dir)))
}

// untilNextCheckpoint keeps the job making steps, since only a step brings a checkpoint.
func (r *rig) untilNextCheckpoint() {
	checkpoints := func() []string {
		names, err := filepath.Glob(r.path("state/*.checkpoint"))
		r.check(err)
		return names
	}
	old := checkpoints()
	r.until("the job makes a checkpoint", func() bool {
		r.sendEvents([]oracle.Event{filteredAt(0)})
		r.untilAcked()
		return !slices.Equal(checkpoints(), old)
	})
}

// killWhileDown leaves a last step with both rows and a reject, of which the sinks have neither.
func (f fixture) killWhileDown(p *process, events []oracle.Event) {
	payloads := strings.Split(strings.TrimSpace(string(oracle.Lines(events))), "\n")
	// Just after a step, messages gather for long enough that the windows they close go into the same step.
	p.sendEvents([]oracle.Event{filteredAt(0)})
	p.untilAcked()
	p.Inject(emulate.Faults{Down: true})
	p.send(append(payloads, malformedPayload)...)
	p.untilAcked()
	p.until("the job warns", func() bool { return strings.Contains(p.output(), "still trying") })
	p.kill()
	if len(f.rejects(p.rig)) > 0 {
		p.Fatal("the reject had a step of its own, and was written; try again")
	}
}

// untilWritten waits until the outputs have every row that a running job owes for these events.
func (f fixture) untilWritten(r *rig, events []oracle.Event) {
	stream := f.job.NewStream()
	stream.Add(events...)
	for _, e := range events {
		stream.Watermark = max(stream.Watermark, e.Time-f.wait().Milliseconds())
	}
	complete := func(rows []record.Row) bool {
		if f.job.Early != 0 && oracle.Diff(stream.Rows(), rows) != "" {
			return false
		}
		return oracle.Diff(stream.Closed(), slices.DeleteFunc(rows, isPartial)) == ""
	}
	r.untilAcked()
	if f.outputs.view {
		r.until("the view has its rows", func() bool { return complete(r.viewRows()) })
	}
	if f.outputs.file != "" {
		r.until("the file has its rows", func() bool { return complete(oracle.View(r.fileRows(f.outputs.file))) })
	}
}

// releaseWait is the release's default, which the job with only a view leaves unsaid.
const releaseWait = 10 * time.Second

func (f fixture) wait() time.Duration {
	if f.outputs == viewOnly {
		return releaseWait
	}
	return time.Minute
}

func (f fixture) jobFile() string {
	var text strings.Builder
	line := func(key, value string) { fmt.Fprintf(&text, "%s: %s\n", key, value) }
	a := f.job.Spec()
	line("input", subscription)
	line("time", "{field: t, format: unix_ms}")
	line("fields", "{x: float, y: float, s: string}")
	line("where", a.Where)
	line("group_by", "[k]")
	text.WriteString("measures:\n")
	for _, measure := range a.Measures {
		line("  "+measure.Name, measure.Expr)
	}
	line("window", windowSetting(f.job.Window))
	if f.wait() != releaseWait {
		line("wait", inMinutes(f.wait().Milliseconds()))
	}
	if f.job.Early != 0 {
		line("early", string(a.Early))
	}
	if f.job.Late != 0 {
		line("late", inMinutes(f.job.Late))
	}
	if f.job.Within != 0 {
		line("dedupe", fmt.Sprintf("{field: id, within: %s}", inMinutes(f.job.Within)))
	}
	if f.job.Fill != "" {
		line("fill", a.Fill)
		line("fill_limit", fmt.Sprint(a.FillLimit))
	}
	if f.job.Having {
		line("having", a.Having)
	}
	if f.job.Top != 0 {
		line("top", fmt.Sprintf("{n: %d, by: %s}", a.Top.N, a.Top.By))
	}
	switch {
	case f.outputs == viewOnly:
		line("output", "bq://p.d.rows")
		line("rejected", "bq://p.d.rejected")
	case f.outputs.view:
		line("output", fmt.Sprintf("[bq://p.d.rows, %s]", f.outputs.file))
		line("rejected", "rejected.jsonl")
	default:
		line("output", f.outputs.file)
		line("rejected", "rejected.jsonl")
	}
	return text.String()
}

func windowSetting(w oracle.Window) string {
	settings := []string{"type: " + w.Type}
	add := func(key string, millis int64) {
		if millis != 0 {
			settings = append(settings, key+": "+inMinutes(millis))
		}
	}
	add("size", w.Size)
	add("every", w.Every)
	add("gap", w.Gap)
	add("max_length", w.MaxLength)
	return "{" + strings.Join(settings, ", ") + "}"
}

func inMinutes(millis int64) string { return fmt.Sprint(millis/minute, "m") }

// batches returns three batches of events for the release, and a fourth for its successor.
func (f fixture) batches() [][]oracle.Event {
	random := rand.New(rand.NewPCG(1, 1))
	batches := make([][]oracle.Event, 4)
	for i := range batches {
		add := func(key string, minutes int) {
			batches[i] = append(batches[i], oracle.Event{
				Time: firstMinute + int64(i*batchMinutes+minutes)*minute,
				Key:  record.StringValue(key),
				X:    record.FloatValue(float64(random.IntN(40)) / 4),
				Y:    record.FloatValue(1),
				S:    record.StringValue(fmt.Sprint("s", random.IntN(5))),
				ID:   fmt.Sprintf("e%d-%d", i, len(batches[i])),
			})
		}
		// Each batch extends the session of a that the one before left open.
		for _, minutes := range []int{0, 2, batchMinutes - 3, batchMinutes - 1} {
			add("a", minutes)
		}
		// Across two batches, these are one session, and a group that passes having.
		add("b", 0)
		add("b", batchMinutes-1)
		for range 5 {
			add([]string{"a", "b", "c", "c"}[random.IntN(4)], random.IntN(batchMinutes))
		}
		if f.job.Late != 0 && i > 0 {
			// Stragglers change written rows, join sessions, and bring a new key into the top.
			add("a", -11)
			add("a", -5)
			for range 4 {
				add("d", -12)
			}
		}
		if f.job.Within != 0 {
			batches[i] = append(batches[i], repeatsOf(batches[:i], batches[i][0].Time)...)
		}
	}
	batches[3] = append(batches[3], filteredAt(600))
	return batches
}

// repeatsOf repeats an id of each batch at a time whose window is open, where it counts if it was forgotten.
func repeatsOf(batches [][]oracle.Event, at int64) (repeats []oracle.Event) {
	for _, batch := range batches {
		repeat := batch[1]
		repeat.Time = at
		repeats = append(repeats, repeat)
	}
	return repeats
}

func filteredAt(minutes int64) oracle.Event {
	return oracle.Event{Time: firstMinute + minutes*minute, Y: record.FloatValue(-1)}
}

// dump returns the SQL that rebuilds the BigQuery stand-in's file.
func (r *rig) dump(database string) []byte {
	db, err := sql.Open("sqlite", database)
	r.check(err)
	defer db.Close()
	statements := r.queryTexts(db, `SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL`)
	for _, table := range r.queryTexts(db, `SELECT name FROM sqlite_schema WHERE type = 'table'`) {
		quoteColumns := fmt.Sprintf(`SELECT 'quote("' || name || '")' FROM pragma_table_info('%s')`, table)
		literals := r.queryTexts(db, quoteColumns)
		query := fmt.Sprintf(`SELECT concat_ws(', ', %s) FROM "%s"`, strings.Join(literals, ", "), table)
		for _, values := range r.queryTexts(db, query) {
			statements = append(statements, fmt.Sprintf(`INSERT INTO "%s" VALUES (%s)`, table, values))
		}
	}
	return []byte(strings.Join(statements, ";\n") + ";\n")
}

func (r *rig) queryTexts(db *sql.DB, query string) (texts []string) {
	rows, err := db.Query(query)
	r.check(err)
	defer rows.Close()
	for rows.Next() {
		var text string
		r.check(rows.Scan(&text))
		texts = append(texts, text)
	}
	r.check(rows.Err())
	return texts
}
