package pipelines_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/spec"
)

func oneOf[T any](g oracle.Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// randomAggregations returns two to five, and a window whose events suit them all.
func randomAggregations(t *testing.T, g oracle.Generator) ([]job.Aggregation, oracle.Window) {
	jobs := g.StreamJobs(oneOf(g, oracle.Shapes...), 2+g.IntN(4))
	var all []job.Aggregation
	for i, j := range jobs {
		if j.Fill != "" { // A stream's end fills to the limit.
			j.FillLimit = cmp.Or(j.FillLimit, 3)
		}
		a := asJob(g.Enrich(t, j)).Aggregation
		varyReading(g, &a)
		name := strings.Repeat("a", i+1) // Each is a prefix of the next.
		all = append(all, job.Aggregation{Name: name, Aggregation: a})
	}
	return all, jobs[0].Window
}

// varyReading makes an aggregation read the fields that wideEvent adds, in one of several ways.
func varyReading(g oracle.Generator, a *spec.Aggregation) {
	measure := func(text string) {
		a.Measures = append(a.Measures, spec.Column{Name: fmt.Sprint("m", len(a.Measures)), Expr: text})
	}
	a.Where = oneOf(g, a.Where, a.Where, a.Where, `s != "a"`, `"red" in tags`, "any(lines, .qty > 1)")
	if g.IntN(3) == 0 {
		a.Time = spec.Time{Field: "sent"}
	}
	if g.IntN(3) == 0 {
		a.Dedupe = spec.Dedupe{Field: oneOf(g, "id", "ref"), Within: a.Dedupe.Within}
	}
	switch g.IntN(5) {
	case 0:
		a.Unnest = []spec.Column{{Name: "line", Expr: "lines"}}
		a.Time = oneOf(g, a.Time, spec.Time{Field: "line.at", Format: "unix_ms"})
		measure("sum(line.qty)")
	case 1:
		a.Unnest = []spec.Column{{Name: "tag", Expr: "tags"}}
		a.GroupBy = append(a.GroupBy, spec.Column{Expr: "tag"})
	case 2:
		a.Unnest = []spec.Column{{Name: "tag", Expr: "tags"}, {Name: "line", Expr: "lines"}}
		measure("max_by(tag, line.qty)")
	}
	switch g.IntN(5) {
	case 0:
		a.Fields["v"] = oneOf(g, "int", "decimal", "string")
		measure("max(v)")
	case 1:
		measure(oneOf(g, "sum(v)", "last(v)", "distinct(v)"))
	}
}

// wideEvent returns an event with a second time and id, two lists, and a field of no one type.
// Now and then something in it is malformed, for some aggregations or for all.
func wideEvent(g oracle.Generator, e oracle.Event, step int64) string {
	seldom := func(bad, good string) string {
		if g.IntN(30) == 0 {
			return bad
		}
		return good
	}
	var lines []string
	for range g.IntN(4) {
		at := seldom(`"never"`, fmt.Sprint(e.Time+g.Int64N(step)))
		lines = append(lines, fmt.Sprintf(`{"at":%s,"qty":%s}`, at, seldom(`"some"`, fmt.Sprint(g.IntN(4)))))
	}
	sent := time.UnixMilli(e.Time + g.Int64N(step)).UTC().Format(time.RFC3339Nano)
	members := []string{
		strings.Trim(string(e.JSON()), "{}"),
		fmt.Sprintf(`"sent":%q`, seldom("soon", sent)),
		fmt.Sprintf(`"ref":"r%s"`, e.ID),
		`"lines":` + seldom("7", "["+strings.Join(lines, ",")+"]"),
		`"tags":` + oneOf(g, `null`, `[]`, `["red"]`, `["red"]`, `["blue","red"]`, `["blue"]`),
		`"v":` + seldom(`"lots"`, oneOf(g, `1`, `2`, `3.0`, `"4"`, `null`, `5`, `6`, `7.5`)),
	}
	members[0] = seldom(strings.Replace(members[0], `"t":`, `"t":"now","was":`, 1), members[0])
	g.Shuffle(len(members), func(a, b int) { members[a], members[b] = members[b], members[a] })
	return "{" + strings.Join(members, ",") + seldom(",}", "}")
}

// message is the text of an event, the event's time, and the watermark when it is published.
type message struct {
	text            string
	time, watermark int64
}

// randomMessages repeats some events. Unless ids may clash, a repeat is an exact copy, so it is no matter which counts.
func randomMessages(g oracle.Generator, w oracle.Window, idsMayClash bool, count int) (messages []message) {
	events := g.Events(w, count, 4)
	g.Crowd(events)
	for i := 0; !idsMayClash && i < len(events); i++ {
		events[i].ID = fmt.Sprint(i)
	}
	script := g.Script(w, events)
	watermark := slices.MinFunc(events, func(a, b oracle.Event) int { return cmp.Compare(a.Time, b.Time) }).Time
	for _, step := range script {
		for _, e := range step.Events {
			m := message{wideEvent(g, e, w.Step()), e.Time, watermark}
			messages = append(messages, slices.Repeat([]message{m}, oneOf(g, 1, 1, 1, 2))...)
		}
		watermark = max(watermark, step.Watermark)
	}
	return messages
}
