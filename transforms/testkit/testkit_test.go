package testkit_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/testkit"
	"github.com/mullion/mullion/transforms/windows"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("GCE_METADATA_HOST", "127.0.0.1:1"); err != nil {
		panic(err)
	}
	combine.Register[total]("total", combine.Signature{Args: []record.Kind{record.Float}})
	ptest.Main(m)
}

// fault says which mistake total makes.
var fault string

type total struct{ sum *float64 }

func (a *total) add(x float64) {
	if a.sum == nil {
		a.sum = new(float64)
	}
	*a.sum += x
}

func (a *total) Add(in *combine.Input) {
	if a.add(in.X.Float() / 3); fault == "keeps the last" {
		*a.sum = in.X.Float()
	}
}

func (a *total) Merge(other *total) {
	switch {
	case other.sum == nil && fault != "forgets empty":
	case a.sum == nil && fault == "aliases":
		a.sum = other.sum
	case a.sum != nil && fault == "averages":
		*a.sum = (*a.sum + *other.sum) / 2
	default:
		if a.add(*other.sum); fault == "drains" {
			other.sum = nil
		}
	}
}

func (a *total) Result(combine.Context) record.Value {
	if a.add(0); fault == "wrong kind" {
		return record.IntValue(1)
	} else if fault == "divides in place" {
		*a.sum /= 2
	}
	return record.FloatValue(*a.sum)
}

func (a *total) State(c *combine.Codec) {
	if a.add(0); fault != "stores nothing" && (fault != "reads nothing" || !c.Reading()) {
		c.Float(a.sum)
	}
}

type recorder struct {
	testing.TB
	message string
}

func (r *recorder) Errorf(format string, args ...any) { r.message += fmt.Sprintf(format, args...) }

func TestCheckCombinerNamesTheBrokenRule(t *testing.T) {
	for name, want := range map[string]string{
		"none": "", "keeps the last": "any order", "forgets empty": "an empty accumulator", "aliases": "share no memory", "averages": "however events are split",
		"drains": "unchanged", "wrong kind": "signature says float", "divides in place": "Result must not", "stores nothing": "State must", "reads nothing": "more or less than it stored",
	} {
		fault = name
		got := recorder{TB: t}
		if testkit.CheckCombiner(&got, combine.Fn("total", record.Float)); !strings.Contains(got.message, want) || want == "" && got.message != "" {
			t.Errorf("%s: got %q, want %q", name, got.message, want)
		}
	}
}

func TestRowsAndRejected(t *testing.T) {
	words := spec.Aggregation{
		Time: spec.Time{Field: "t", Format: "unix_s"}, Window: windows.Fixed(time.Minute),
		GroupBy: spec.Keys("word"), Measures: []spec.Column{{Name: "n", Expr: "count()"}},
	}
	for _, c := range []struct {
		rows, rejected []string
		passes         bool
	}{
		{[]string{`[60,120) "a b" 1`, "[0,60) null 1"}, []string{"malformed {"}, true},
		{[]string{`[60,120) "a b" 2`, "[0,60) null 1"}, []string{"malformed {"}, false},
		{nil, []string{"malformed {"}, false},
		{[]string{`[60,120) "a b" 1`, "[0,60) null 1"}, nil, false},
	} {
		p, s := beam.NewPipelineWithRoot()
		result, err := aggregate.Events(s, words, beam.Create(s, `{"t":15}`, `{"t":90,"word":"a b"}`, `{`))
		if err != nil {
			t.Fatal(err)
		}
		testkit.Rows(s, result, c.rows...)
		testkit.Rejected(s, result, c.rejected...)
		if err := ptest.Run(p); c.passes && err != nil || !c.passes && !strings.Contains(fmt.Sprint(err), "does not match") {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestFinalIgnoresOrder(t *testing.T) {
	schema := record.Schema{Keys: make([]record.Column, 1), Sessions: true}
	var batches []record.Batch
	for key, rows := range map[string][]record.Row{
		"closed":    {{End: 5000, Events: 1, Partial: true}, {End: 5000, Events: 1}},
		"open":      {{End: 5000, Events: 1, Partial: true}},
		"withdrawn": {{End: 5000, Events: 1}, {End: 5000, Events: 2}, {End: 5000, Events: 2, Deleted: true}},
		"returned":  {{End: 5000, Events: 1}, {End: 5000, Events: 1, Deleted: true}, {End: 5000, Events: 1}},
		"merged":    {{End: 5000, Events: 1}, {Start: 6000, End: 11_500, Events: 2}, {End: 11_500, Events: 4}},
	} {
		for _, row := range rows {
			row.Values = []record.Value{record.StringValue(key)}
			batches = append(batches, record.Batch{Rows: schema.AppendRow(nil, &row)})
		}
	}
	for range 2 {
		var got []string
		for _, row := range testkit.Final(schema, batches) {
			got = append(got, testkit.Describe(row))
		}
		if want := []string{"[0,5) closed", "[0,5) open partial", "[0,5) returned", "[0,11.5) merged"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		slices.Reverse(batches)
	}
}
