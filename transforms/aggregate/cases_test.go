package aggregate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/testkit"
	"github.com/mullion/mullion/transforms/windows"
)

func TestVectors(t *testing.T) {
	for _, v := range oracle.Vectors {
		t.Run(v.Name, func(t *testing.T) {
			lines := oracle.Lines(oracle.Parse(v.Input)[0].Events)
			path := writeFile(t, t.TempDir(), "events.jsonl", lines)
			onBothRunners(t, func(s beam.Scope) {
				testkit.Rows(s, must(aggregate.Files(s, v.Job().Spec(), path)), v.Want...)
				testkit.Rows(s, must(aggregate.Events(s, v.Job().Spec(), beam.CreateList(s, strings.Fields(string(lines))))), v.Want...)
			})
		})
	}
}

func measures(texts ...string) (columns []spec.Column) {
	for i, text := range texts {
		columns = append(columns, spec.Column{Name: fmt.Sprint("m", i), Expr: text})
	}
	return columns
}

func TestAwkwardEvents(t *testing.T) {
	integers := map[string]string{"v": "int"}
	for name, c := range map[string]struct {
		job            spec.Aggregation
		events         string
		rows, rejected []string
	}{
		"wrong unit": {
			spec.Aggregation{Measures: measures("count()")}, `{"t":1750000000,"k":"a"} {"t":1750000000000,"k":"a"}`,
			[]string{"global a 1"}, []string{`malformed {"t":1750000000000,"k":"a"}`},
		},
		"long integers": {
			spec.Aggregation{Fields: integers, Measures: measures("sum(v)")},
			`{"t":1,"k":9007199254740992,"v":9007199254740993} {"t":1,"k":9007199254740992,"v":2} {"t":1,"k":9007199254740993,"v":1}`,
			[]string{"global 9007199254740992 9007199254740995", "global 9007199254740993 1"}, nil,
		},
		"int overflow": {
			spec.Aggregation{Fields: integers, Measures: measures("sum(v)")},
			`{"t":1,"k":"a","v":9223372036854775807} {"t":1,"k":"a","v":1} {"t":1,"k":"b","v":4}`, []string{"global a null", "global b 4"}, nil,
		},
		"null keys": {
			spec.Aggregation{Measures: measures("count()")}, `{"t":1,"k":null} {"t":1} {"t":1,"k":""} {"t":1,"k":"null"}`,
			[]string{"global null 2", `global "" 1`, `global "null" 1`}, nil,
		},
		"null values": {
			spec.Aggregation{Measures: measures("count()", "mean(v)")}, `{"t":1,"k":"a","v":6} {"t":1,"k":"a","v":null} {"t":1,"k":"a","v":2} {"t":1,"k":"b","v":null}`,
			[]string{"global a 3 4", "global b 1 null"}, nil,
		},
		"repeats": {
			spec.Aggregation{Dedupe: spec.Dedupe{Field: "id"}, Measures: measures("count()", "sum(v)")},
			`{"t":1,"k":"a","id":"e1","v":5} {"t":1,"k":"a","id":"e1","v":5} {"t":1,"k":"a","id":"e2","v":5}`, []string{"global a 2 10"}, nil,
		},
		"cut off": {
			spec.Aggregation{Measures: measures("count()")}, `{"t":1,"k":"a"} {"t":1,"k": {"k":"a"}`,
			[]string{"global a 1"}, []string{`malformed {"t":1,"k":`, `malformed {"k":"a"}`},
		},
		"filtered events need no other field": {
			spec.Aggregation{Where: `k == "a"`, Measures: measures("round(sum(v) / count(), 1)", "m0 * 2")}, `{"t":1,"k":"a","v":1.25} {"k":"b","v":"text"}`,
			[]string{"global a 1.3 2.6"}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.job.Time, c.job.Window, c.job.GroupBy = spec.Time{Field: "t", Format: "unix_s"}, windows.Global(), spec.Keys("k")
			path := writeFile(t, t.TempDir(), "events.jsonl", []byte(strings.ReplaceAll(c.events, " ", "\n")))
			onBothRunners(t, func(s beam.Scope) {
				for _, result := range []aggregate.Result{must(aggregate.Files(s, c.job, path)), must(aggregate.Events(s, c.job, beam.CreateList(s, strings.Fields(c.events))))} {
					testkit.Rows(s, result, c.rows...)
					testkit.Rejected(s, result, c.rejected...)
				}
			})
		})
	}
}

func TestRealFiles(t *testing.T) {
	const folder = "../../../shared/data/"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the real event files are not beside the checkout")
	}
	traffic := spec.Aggregation{Time: spec.Time{Field: "timestamp"}, GroupBy: spec.Keys("sensor"), Measures: measures("sum(value)")}
	quakes := spec.Aggregation{Time: spec.Time{Field: "properties.time", Format: "unix_ms"}, GroupBy: spec.Keys("properties.net"), Measures: measures("count()")}
	// The weather file names each event's local day, so a right window holds one day.
	weather := spec.Aggregation{Time: spec.Time{Field: "time_hour"}, GroupBy: spec.Keys("origin"), Measures: measures("distinct(day)", "mean(temp)")}
	for _, c := range []struct {
		file                string
		job                 spec.Aggregation
		window              windows.Window
		rows, events, total int
	}{
		{"nab_traffic_speed.csv", traffic, windows.Fixed(time.Hour), 797, 6122, 433_971},
		{"nab_traffic_speed.csv", traffic, windows.Sessions(10 * time.Minute), 1540, 6122, 433_971},
		{"usgs_earthquakes_2018.jsonl", quakes, windows.Fixed(time.Hour), 850, 1707, 1707},
		{"usgs_earthquakes_2018.jsonl", quakes, windows.Sessions(30 * time.Minute), 776, 1707, 1707},
		{"nyc_weather_2013.csv", weather, windows.Window{Type: "fixed", Size: "1d", Zone: "America/New_York"}, 1092, 26_115, 1092},
	} {
		for _, runner := range runners {
			c.job.Window = c.window
			rows, _ := oracle.Log(collect(t, runner, func(s beam.Scope) (aggregate.Result, error) { return aggregate.Files(s, c.job, folder+c.file) }))
			events, total := 0, 0
			for _, row := range rows {
				events, total = events+int(row.Events), total+int(row.Values[1].Float())
				if time.UnixMilli(row.Start).UTC().Format(time.DateOnly) == "2013-03-10" && row.Events != 23 {
					t.Errorf("the day that the clocks went forward is %s", oracle.Text(row))
				}
			}
			if len(rows) != c.rows || events != c.events || total != c.total {
				t.Errorf("%s, %s on %s: %d rows of %d events, which total %d", c.file, c.window, runner, len(rows), events, total)
			}
		}
	}
}

// A repeat comes many chunks after its event, or in the next one, and is earlier in time. The first in the file counts.
func TestDedupeOnAllCoresKeepsTheFirstInTheFile(t *testing.T) {
	const ids = 100_000
	var lines []byte
	for id := range ids {
		lines = fmt.Appendf(lines, `{"t":2000,"id":%d,"x":1}`+"\n", id)
		lines = fmt.Appendf(lines, `{"t":1000,"id":%d,"x":1000000}`+"\n", max(id-2000*(id%5), 0))
	}
	path := writeFile(t, t.TempDir(), "events.jsonl", lines)
	job := spec.Aggregation{
		Time:     spec.Time{Field: "t", Format: "unix_ms"},
		Window:   windows.Fixed(time.Hour),
		Dedupe:   spec.Dedupe{Field: "id"},
		Measures: measures("sum(x)"),
	}
	for _, runner := range runners {
		rows, _ := oracle.Log(collect(t, runner, func(s beam.Scope) (aggregate.Result, error) {
			return aggregate.Files(s, job, path)
		}))
		if len(rows) != 1 || rows[0].Events != ids || rows[0].Values[0].Float() != ids {
			t.Errorf("%s gave %+v", runner, rows)
		}
	}
}

func TestLargeFilesThatAreReadInPieces(t *testing.T) {
	const events = 200_000
	line := `{"t":1,"x":1,"padding":"` + strings.Repeat("p", 70) + "\"}\n"
	folder := t.TempDir()
	large := strings.Repeat(line, events-1) + "{\n" + line
	writeFile(t, folder, "a.jsonl", []byte(large))
	writeFile(t, folder, "b.jsonl", []byte(line))
	writeFile(t, folder, "c.jsonl", []byte(large))
	job := spec.Aggregation{
		Time: spec.Time{Field: "t", Format: "unix_ms"}, Window: windows.Fixed(time.Hour), Measures: measures("sum(x)"),
	}
	schema, batches := collect(t, runners[0], func(s beam.Scope) (aggregate.Result, error) {
		return aggregate.Files(s, job, filepath.Join(folder, "*.jsonl"))
	})
	var origins []string
	for _, batch := range batches {
		for _, reject := range batch.Rejects {
			origins = append(origins, filepath.Base(reject.Origin))
		}
	}
	slices.Sort(origins)
	rows, _ := oracle.Log(schema, batches)
	if len(rows) != 1 || rows[0].Events != 2*events+1 || fmt.Sprint(origins) != "[a.jsonl:200000 c.jsonl:200000]" {
		t.Errorf("got %+v, and rejects at %v", rows, origins)
	}
}
