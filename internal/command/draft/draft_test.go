package draft_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"github.com/mullion/mullion/internal/command/compare"
	"github.com/mullion/mullion/internal/command/draft"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/pipelines/job"
)

func drafted(input, events string) (draft.Job, error) {
	var s draft.Sample
	f, err := read.Open("sample", strings.NewReader(events), draft.Query())
	if err == nil {
		err = s.Read(f)
	}
	if err != nil {
		return draft.Job{}, err
	}
	return s.Draft(input)
}

// wantJob checks that the draft loads, counts every event that it was drafted from, and has the wanted text.
func wantJob(t *testing.T, input, events string, want ...string) {
	t.Helper()
	d, err := drafted(input, events)
	if err != nil {
		t.Fatal(err)
	}
	j, err := job.Parse("job.yaml", []byte(d.Text), job.Overrides{})
	if err != nil || j.Input != input {
		t.Fatalf("%v\n%s", err, d.Text)
	}
	plan, _ := engine.Compile(j.Aggregation, jobplans.Setting(j))
	sampler, _ := compare.NewSampler([]*engine.Plan{plan}, compare.DefaultLimit)
	s := sampler.Samples[0]
	f, _ := read.Open("sample", strings.NewReader(events), plan.FileQuery())
	err = errors.Join(sampler.Read(f), plan.CheckFields(sampler.Survey()))
	drafted := fmt.Sprintf("# Drafted from %s events.", humanize.Comma(s.Tally.Counted))
	if err != nil || s.Tally.Malformed > 0 || !strings.HasPrefix(d.Text, drafted) {
		t.Errorf("%v %v\n%s", err, s.Faults, d.Text)
	}
	for _, text := range want {
		if absent, negated := strings.CutPrefix(text, "!"); strings.Contains(d.Text, absent) == negated {
			t.Errorf("want %q in\n%s", text, d.Text)
		}
	}
}

func TestDrafts(t *testing.T) {
	for name, c := range map[string][]string{
		"seconds": {"ts,v\n1769860800,1\n1769860900.5,2\n", "format: unix_s", "!zone:"},
		"nanoseconds": {
			`{"a":{"when":1769860800000000000,"v":1}}`, "field: a.when", "format: unix_ns", "max(a.v)",
		},
		"small times":   {"t,v\n15,1\n30,2\n", "format: unix_s"},
		"compact dates": {"date,v\n20260131,1\n20260201,2\n", `"%Y%m%d"`, "size: 1d"},
		"date apart": {
			"date,time,v\n2026-01-31,10:00,1\n2026-01-31,11:00,2\n", "fields: [date, time]", "size: 1h", "!CHECK",
		},
		"day first": {
			"at,v\n01/02/2026 10:00,1\n13/02/2026 10:00,2\n", `"%d/%m/%Y %H:%M"`, "zone: UTC", "!CHECK",
		},
		"month first":  {"at,v\n2/1/26 1:05 PM,1\n2/13/26 11:00 AM,2\n", `"%m/%d/%y %I:%M %p"`, "!CHECK"},
		"either first": {"at,v\n03/01/2026,1\n03/02/2026,2\n", `format: "%m/%d/%Y"`, "CHECK", `may be "%d/%m/%Y"`},
		"the event's time": {
			"updated,date,time,v\n2026-02-01T00:00:00Z,2026-01-31,2026-01-31T10:00:00Z,1\n" +
				"2026-02-02T00:00:00Z,2026-01-31,2026-01-31T11:00:00Z,1\n",
			"field: time", "!(updated)",
		},
		"big integers": {
			"t,n,m\n1,9007199254740993,99999999999999999999\n2,4,1\n", "n: int", "m: decimal", "sum(n)",
		},
		"money": {
			"Zeit;Kunde;amount\n31.01.2026 10:00;a;1.234,50\n01.02.2026 10:00;a;2,5\n02.02.2026 10:00;b;3\n",
			"amount: decimal", "sum(amount)", "group_by: [Kunde]",
		},
		"thousands": {"t,v\n1,\"1,234\"\n2,12\n", "decimal_mark: point", "CHECK"},
		"codes": {
			"t,area,user_id,v\n1,007,5,0.0001\n2,007,5,NA\n3,012,6,1\n", "group_by: [user_id]", "!(area)", "!(user_id)",
			"mean_v: mean(v)",
		},
		"sparse": {strings.Repeat(`{"t":1}`+"\n", 9) + `{"t":2,"rare":3}`, "mean(rare)"},
		"odd names": {
			"@timestamp,Host Name,cpu: %,in,PM2.5\n2026-01-31T10:00:00Z,a,1,2,3\n2026-01-31T10:01:00Z,a,1,2,3\n",
			"host_name: \"`Host Name`\"", "`cpu: %`", "max_cpu", "`in`", "mean_pm2_5",
		},
		"names of YAML's": {
			"t,null,${HOME},a #b,温度\n1,a,1,2,3\n2,a,1,2,3\n3,b,1,2,3\n", "key: \"`null`\"", "$${HOME}", "`温度`",
		},
		"names taken": {
			`{"t":1,"events":"a","x":{"v":1},"y":{"v":2},"b` + "`" + `":1,"c\nd":2}` + "\n" +
				`{"t":2,"events":"a"}` + "\n" + `{"t":3,"events":"b"}`,
			"events_2: events", "mean_v_2",
		},
	} {
		t.Run(name, func(t *testing.T) { wantJob(t, "sample", c[0], c[1:]...) })
	}
}

func TestInputsStayAsWritten(t *testing.T) {
	for _, input := range []string{
		"-", "*.jsonl", "logs/*.csv", "my data #2.csv", "a: b, -", `C:\data\${X}.csv`,
		"true", "1e3", "./x.csv", "gs://bucket/a*", "it's \"a\"\n.csv",
	} {
		wantJob(t, input, "t,v\n1,2\n")
	}
}

func TestRealFiles(t *testing.T) {
	for name, want := range map[string][]string{
		"nab_traffic_speed.csv": {"field: timestamp", "group_by: [sensor]", "mean(value)", "size: 6h"},
		"nyc_weather_2013.csv":  {"field: time_hour", "group_by: [origin]", "mean(temp)", "size: 1d"},
		"usgs_earthquakes_2018.jsonl": {
			"field: properties.time", "format: unix_ms", "group_by: [properties.net]", "mean(properties.mag)",
		},
	} {
		events, err := os.ReadFile("../../../../shared/data/" + name)
		if err != nil {
			t.Skip(err)
		}
		wantJob(t, name, string(events), want...)
	}
}

func TestRefusals(t *testing.T) {
	for events, want := range map[string]string{
		"":                          "no events",
		"a,b\n":                     "no events",
		"name,latency_time\nx,12\n": "no times in the fields name, latency_time",
	} {
		if _, err := drafted("sample", events); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", events, err, want)
		}
	}
}
