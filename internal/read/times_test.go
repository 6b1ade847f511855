package read_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

func clockIn(t *testing.T, format, zoneName string) timeformat.Clock {
	zone, zoneErr := time.LoadLocation(zoneName)
	clock, err := timeformat.NewClock(format, zone)
	if err := errors.Join(zoneErr, err); err != nil {
		t.Fatal(err)
	}
	return clock
}

func timeQuery(clock timeformat.Clock) *read.Query {
	fields := []read.Field{{Path: "t", Kind: record.Timestamp, Clock: clock}}
	return read.NewQuery(read.Request{Fields: fields, Clock: clock})
}

// readAll gives the batches of some files, in turn, to one of some readers at random. It returns the events by file.
func readAll(t *testing.T, q *read.Query, files map[string]string, readers int) (map[string][]event, read.Survey) {
	reread := func(name string, visit func(read.Source) error) error {
		file, err := read.Open(name, strings.NewReader(files[name]), q)
		if err != nil {
			return err
		}
		return visit(file)
	}
	lookahead := read.NewLookahead(reread)
	all := make([]*read.Reader, readers)
	for i := range all {
		all[i] = read.NewReader(q)
		all[i].LookAhead(lookahead)
	}
	random := rand.New(rand.NewPCG(1, 1))
	events := map[string][]event{}
	var survey read.Survey
	for name := range files {
		err := reread(name, func(file read.Source) error {
			for batch := range batchesOf(file) {
				reader := all[random.IntN(readers)]
				events[name] = append(events[name], readBatch(reader, batch, len(q.Fields))...)
				reader.AddTo(&survey)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return events, survey
}

// localTimes is records of a typed format, which are wall times.
type localTimes []time.Time

func (l localTimes) Len() int           { return len(l) }
func (l localTimes) Payload(int) []byte { return nil }

func (l localTimes) Scan(w *read.Writer) {
	for row, wall := range l {
		v := record.TimeValue(wall)
		w.LocalTime(w.Top().Child("t"), row, v.Int(), v.Nanos())
		if clock := w.Top().Child("clock"); clock != nil {
			w.Text(clock, row, "11:00:05")
		}
	}
}

// The right answers come from walking through the instants, and noting what the clock shows at each.
func TestRepeatedTimesAreTheFirstAndSkippedOnesMoveForward(t *testing.T) {
	const step, nanos = 10 * time.Minute, 1500 * time.Microsecond
	for zoneName, days := range map[string][]string{
		"America/New_York": {"2025-03-09", "2025-11-02", "2040-11-04"}, "Europe/Berlin": {"2025-03-30", "2025-10-26"},
		"Australia/Lord_Howe": {"2025-04-06", "2025-10-05"}, "America/Havana": {"2025-03-09", "2025-11-02"},
		"Pacific/Apia": {"2011-12-30"}, "Europe/London": {"1968-02-18"},
	} {
		zone, _ := time.LoadLocation(zoneName)
		for _, day := range days {
			midnight, _ := time.Parse(time.DateOnly, day)
			var walls localTimes
			var want []time.Time
			var repeated, skipped int
			for at := midnight.Add(nanos - 48*time.Hour); at.Before(midnight.Add(48 * time.Hour)); at = at.Add(step) {
				_, offset := at.In(zone).Zone()
				wall := at.Add(time.Duration(offset) * time.Second)
				if len(walls) > 0 && !wall.After(walls[len(walls)-1]) {
					repeated++
					continue
				}
				for len(walls) > 0 && wall.Sub(walls[len(walls)-1]) > step {
					walls = append(walls, walls[len(walls)-1].Add(step))
					want = append(want, want[len(want)-1].Add(step))
					skipped++
				}
				walls = append(walls, wall)
				want = append(want, at)
			}
			wantWarning := fmt.Sprintf("%d local times fell where the clocks went back…", 2*repeated)
			if skipped > 0 {
				wantWarning = fmt.Sprintf("%d local times fell in the gap…", 2*skipped)
			}
			for layout, format := range map[string]string{
				"2006-01-02T15:04:05.0000": "", "2.1.2006 15:04:05.0000": "", "02/01/06 15:04:05.0000": "%d/%m/%y %T.%f", "": "",
			} {
				if format != "" && midnight.Year() < 1970 {
					continue
				}
				var twice localTimes
				var payloads []string
				for _, wall := range walls {
					twice = append(twice, wall, wall)
					payloads = append(payloads, slices.Repeat([]string{`{"t":"` + wall.Format(layout) + `"}`}, 2)...)
				}
				var records read.Records = twice
				if layout != "" {
					records = messages(payloads...)
				}
				reader := read.NewReader(timeQuery(clockIn(t, format, zoneName)))
				for i, e := range readBatch(reader, records, 1) {
					if e.err != nil || !e.values[0].Time().Equal(want[i/2]) {
						t.Fatalf("%s in %s, as %q: got %s, want %s", twice[i], zoneName, layout, e, want[i/2])
					}
				}
				var survey read.Survey
				reader.AddTo(&survey)
				if got := survey.Warnings(); len(got) != 1 || !fits(got[0], wantWarning) {
					t.Errorf("%s in %s, as %q: got %q, want %s", day, zoneName, layout, got, wantWarning)
				}
			}
		}
	}
}

func TestAColumnOfTimesKeepsEveryDigit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for places := range 10 {
		for _, format := range []string{"", "unix_s"} {
			at := time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)
			var payloads []string
			var want []time.Time
			for range 500 {
				at = at.Add(time.Duration(random.Int64N(1e9)))
				fraction := strings.TrimSuffix(at.Format(".000000000")[:1+places], ".")
				text := at.Format("2006-01-02T15:04:05") + fraction + "Z"
				exact, _ := time.Parse(time.RFC3339, text)
				if format != "" {
					text = fmt.Sprint(at.Unix(), fraction)
				}
				payloads = append(payloads, `{"t":"`+text+`"}`)
				want = append(want, exact)
			}
			for i, e := range readBatch(read.NewReader(timeQuery(clockIn(t, format, "UTC"))), messages(payloads...), 1) {
				if e.err != nil || !e.values[0].Time().Equal(want[i]) {
					t.Fatalf("%s gave %s", payloads[i], e)
				}
			}
		}
	}
}

func TestACountInALargerUnitIsRejectedUnlessItsFileHasEarlyTimes(t *testing.T) {
	const inSeconds = `…the time is 1970-01-21T12:20:45.605Z as unix_ms, but would be in 2026 as unix_s;…`
	for _, c := range []struct{ format, odd, others, want string }{
		{"unix_ms", "1772445605", "1772445605000", inSeconds},
		{"unix_ms", "1772445605", "1772445606", inSeconds},
		{"unix_ms", "1.772445605e9", "1772445605000", inSeconds},
		{"unix_ms", "1772445605", "0\n-1\n-62135596800000", inSeconds},
		{"unix_us", "1772445605000", "1772445605000000", `…in 2026 as unix_ms;…`},
		{"unix_ns", "1772445605", "1772445605000000000", `…in 2026 as unix_s;…`},
		{"unix_ms", "1772445605", "5000", `"1970-01-21T12:20:45.605Z"`},
		{"unix_ms", "1772445605", "-86400000", `"1970-01-21T12:20:45.605Z"`},
		{"unix_ms", "5000", "1772445605000", `"1970-01-01T00:00:05Z"`},
		{"unix_s", "1772445", "1772445605", `"1970-01-21T12:20:45Z"`},
	} {
		files := map[string]string{"a.csv": "t\n" + c.odd + "\n" + c.others}
		events, survey := readAll(t, timeQuery(clockIn(t, c.format, "UTC")), files, 1)
		if got := events["a.csv"][0].String(); !fits(got, c.want) || len(survey.Warnings()) > 0 {
			t.Errorf("%s before %s: got %s and %q, want %s", c.odd, c.others, got, survey.Warnings(), c.want)
		}
	}
}

func TestACountInALargerUnitIsWarnedOfWhereNoFileCanTell(t *testing.T) {
	reader := read.NewReader(timeQuery(clockIn(t, "unix_ms", "UTC")))
	readBatch(reader, messages(`{"t":1772445605}`, `{"t":1772445605000}`, `{"t":1.772445606e9}`, `{"t":5000}`), 1)
	var survey read.Survey
	reader.AddTo(&survey)
	const want = `2 times in "t" fell in 1970, such as 1970-01-21T12:20:45.605Z, …unit unix_s;…`
	if got := strings.Join(survey.Warnings(), "\n"); !fits(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAFileSettlesWhetherDayOrMonthIsFirst(t *testing.T) {
	const early = 12_000
	for _, c := range []struct{ first, last, want string }{
		{"02/03/2026", "13/03/2026", `"2026-03-02T00:00:00Z"`},
		{"02/03/2026 10:00", "02/13/2026 10:00", `"2026-02-03T10:00:00Z"`},
		{`"3/2/2026, 1:00:05 PM"`, "3/31/2026 1:00 PM", `"2026-03-02T13:00:05Z"`},
		{"2-3-2026 9:00:05.000001", "31-3-2026", `"2026-03-02T09:00:05.000001Z"`},
		{"02/03/2026", "12/03/2026", `…day or the month first, and no date in the file tells which…`},
		{"02/03/2026", "31/02/2026", `…no date in the file tells which…`},
		{"13/03/2026", "03/14/2026", `…the file has both, as in "13/03/2026" and "03/14/2026"…`},
		{"02/03/26", "13/03/26", `…could have the day or the month first; set…`},
		{"30/02/2026", "13/03/2026", `…"30/02/2026" has the day first, like the rest of the file…`},
	} {
		files := map[string]string{
			"a.csv": "k,t\n" + strings.Repeat("a,"+c.first+"\n", early) + "a," + c.last,
			"b.csv": "k,t\nb,01/02/2026\nb,01/20/2026\n",
		}
		events, _ := readAll(t, timeQuery(clockIn(t, "", "UTC")), files, 3)
		for _, e := range []event{events["a.csv"][0], events["a.csv"][early-1]} {
			if !fits(e.String(), c.want) {
				t.Errorf("%s before %s: got %s, want %s", c.first, c.last, e, c.want)
			}
		}
		if got := events["b.csv"][0].String(); got != `"2026-01-02T00:00:00Z"` {
			t.Errorf("beside %s, the other file gave %s", c.last, got)
		}
	}
}

func TestAFileSettlesADateThatIsPartOfATime(t *testing.T) {
	parts := []read.Field{{Path: "Date", Kind: record.String}, {Path: "Time", Kind: record.String}}
	joined := read.Field{Path: "Date Time", Kind: record.Timestamp, Clock: clockIn(t, "", "Europe/Rome"), Parts: parts}
	files := map[string]string{"a.jsonl": `{"Date":"02\/03\/2026","Time":"11:00:05"}` + "\n" + `{"Date":"13\/03\/2026"}`}
	events, _ := readAll(t, read.NewQuery(read.Request{Fields: []read.Field{joined}}), files, 1)
	if got := describe(events["a.jsonl"], nil); got != `"2026-03-02T10:00:05Z" | null` {
		t.Errorf("got %s", got)
	}
}

func TestATypedDateJoinsATimeOfDay(t *testing.T) {
	clock := clockIn(t, "", "Europe/Rome")
	parts := []read.Field{{Path: "t", Kind: record.String}, {Path: "clock", Kind: record.String}}
	fields := []read.Field{{Path: "t clock", Kind: record.Timestamp, Clock: clock, Parts: parts}}
	reader := read.NewReader(read.NewQuery(read.Request{Fields: fields, Clock: clock}))
	events := readBatch(reader, localTimes{time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)}, 1)
	if got := describe(events, nil); got != `"2026-03-02T10:00:05Z"` {
		t.Errorf("got %s", got)
	}
}

func TestFilesThatLackAFieldAreNamed(t *testing.T) {
	const with, without = `{"k":1,"v":2,"items":[]}` + "\n", `{"k":1}` + "\n"
	many := map[string]string{"z.csv": "k,v\n1,2\n"}
	single := map[string]string{"z.jsonl": with}
	for i := range 2000 {
		many[fmt.Sprintf("%04d.csv", i)] = "k\n1\n"
		single[fmt.Sprint(i%20, ".jsonl")] = without
	}
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"a column": {
			map[string]string{"a.csv": "k,v\n1,\n", "b.csv": "k,w\n1,2\n", "empty.csv": "k\n"},
			`b.csv has no field "v", which other files have; it is NULL in that file`,
		},
		"a usual field and list": {
			map[string]string{"a.jsonl": strings.Repeat(with, 8000) + without, "b.jsonl": strings.Repeat(without, 20_000)},
			"b.jsonl has no field \"items\"…\nb.jsonl has no field \"v\"…",
		},
		"a rare field":        {map[string]string{"a.jsonl": with + strings.Repeat(without, 5), "b.jsonl": without}, ""},
		"one that comes late": {map[string]string{"a.jsonl": with + with, "b.jsonl": strings.Repeat(without, 20_000) + with}, ""},
		"one that none has":   {map[string]string{"a.csv": "k\n1\n", "b.csv": "k\n1\n"}, ""},
		"files of one event":  {single, ""},
		"many files":          {many, `2000 files have no field "v", …NULL in 0000.csv, 0001.csv, 0002.csv and 1997 more`},
	} {
		all, _ := fields("k,v:float")
		q := read.NewQuery(read.Request{Fields: all, Lists: []*read.List{{Name: "item", Path: "items"}}})
		for _, readers := range []int{1, 3} {
			_, survey := readAll(t, q, c.files, readers)
			if got := strings.Join(survey.Warnings(), "\n"); !fits(got, c.want) {
				t.Errorf("%s, with %d readers: got %q, want %q", name, readers, got, c.want)
			}
		}
	}
}

// FuzzTimePattern checks that no pattern or text makes a clock panic, or give a time that cannot be stored.
func FuzzTimePattern(f *testing.F) {
	f.Add("%F %T.%f %Z", "2026-03-02 02:00:05.123456789 PST")
	f.Add("", "Mon Mar 02 2026 11:00:05 GMT+0100 (CET)")
	f.Add("", "2026-03-02T11:00:05[Europe/Paris]")
	f.Add("", "13/3/2026, 1:00 PM")
	f.Add("unix_us", "-1.5e3")
	zone, _ := time.LoadLocation("America/Los_Angeles")
	f.Fuzz(func(t *testing.T, format, text string) {
		clock, err := timeformat.NewClock(format, zone)
		if err != nil {
			return
		}
		line := append(record.StringValue(text).AppendJSON([]byte(`{"t":`)), '}')
		events, _ := readAll(t, timeQuery(clock), map[string]string{"a.jsonl": string(line)}, 1)
		for _, e := range events["a.jsonl"] {
			if e.err != nil {
				continue
			}
			if at := e.values[0]; at.Nanos() < 0 || at.Nanos() > 999_999 || at.Time().Year() < 1 || at.Time().Year() > 9999 {
				t.Fatalf("%q as %q gave %s", text, format, at)
			}
		}
	})
}
