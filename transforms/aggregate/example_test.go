package aggregate_test

import (
	"context"
	"fmt"
	"log"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

type Purchase struct {
	At     time.Time
	Shop   string
	Amount float64
}

type Takings struct {
	WindowStart time.Time
	Shop        string
	Total       float64
}

// span is a custom combiner: the distance between the least and the greatest value.
type span struct {
	low, high float64
	seen      bool
}

func (a *span) Add(in *combine.Input) { a.Merge(&span{in.X.Float(), in.X.Float(), true}) }

func (a *span) Merge(other *span) {
	if !a.seen {
		*a = *other
	} else if other.seen {
		a.low, a.high = min(a.low, other.low), max(a.high, other.high)
	}
}

func (a *span) Result(combine.Context) record.Value { return record.FloatValue(a.high - a.low) }

func (a *span) State(c *combine.Codec) {
	c.Float(&a.low)
	c.Float(&a.high)
	c.Bool(&a.seen)
}

func init() {
	combine.Register[span]("span", combine.Signature{Args: []record.Kind{record.Float}})
	beam.RegisterType(reflect.TypeFor[Purchase]())
	beam.RegisterType(reflect.TypeFor[Takings]())
	register.Function1x0(printTakings)
	register.Function1x0(printReject)
	register.Function1x2(byShop)
	register.Function2x0(printByShop)
}

func printTakings(t Takings)                  { fmt.Println(t.WindowStart.UTC().Format("15:04"), t.Shop, t.Total) }
func printReject(r record.Reject)             { fmt.Println(r.Cause+":", r.Reason) }
func byShop(p Purchase) (string, float64)     { return p.Shop, p.Amount }
func printByShop(shop string, v record.Value) { fmt.Println(shop, v) }

func purchases(s beam.Scope) beam.PCollection {
	nine := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	return beam.Create(s, Purchase{nine, "north", 12.5}, Purchase{nine.Add(20 * time.Minute), "north", 7}, Purchase{nine.Add(time.Hour), "south", 3})
}

func runExample(p *beam.Pipeline) {
	beam.Init()
	if _, err := prism.Execute(context.Background(), p); err != nil {
		log.Fatal(err)
	}
}

func ExampleInto() {
	p, s := beam.NewPipelineWithRoot()
	rows, _, err := aggregate.Into[Takings](s, spec.Aggregation{
		Time:     spec.Time{Field: "At"},
		Window:   windows.Fixed(time.Hour),
		GroupBy:  spec.Keys("Shop"),
		Measures: []spec.Column{{Name: "total", Expr: "sum(Amount)"}},
	}, purchases(s))
	if err != nil {
		log.Fatal(err)
	}
	beam.ParDo0(s, printTakings, rows)
	runExample(p)
	// Unordered output:
	// 09:00 north 19.5
	// 10:00 south 3
}

// JSON is read as it comes, a registered combiner is called by its name, and a bad event is rejected.
func ExampleInto_json() {
	p, s := beam.NewPipelineWithRoot()
	events := beam.Create(s,
		`{"at": "2026-03-02 09:00", "shop": "north", "amount": 12.5}`,
		`{"at": "2026-03-02 09:20", "shop": "north", "amount": 7}`,
		`{"shop": "north", "amount": 1}`)
	rows, rejected, err := aggregate.Into[Takings](s, spec.Aggregation{
		Time:     spec.Time{Field: "at"},
		Window:   windows.Sessions(30 * time.Minute),
		GroupBy:  spec.Keys("shop"),
		Measures: []spec.Column{{Name: "total", Expr: "span(amount)"}},
	}, events)
	if err != nil {
		log.Fatal(err)
	}
	beam.ParDo0(s, printTakings, rows)
	beam.ParDo0(s, printReject, rejected)
	runExample(p)
	// Unordered output:
	// 09:00 north 5.5
	// malformed: the event has no time in "at"
}

// A struct's fields are checked when the graph is built.
func ExampleEvents_mistakes() {
	_, s := beam.NewPipelineWithRoot()
	_, err := aggregate.Events(s, spec.Aggregation{
		Window:   windows.Global(),
		Measures: []spec.Column{{Name: "a", Expr: "sum(Amont)"}, {Name: "b", Expr: "mean(Shop)"}},
	}, purchases(s))
	fmt.Println(err)
	// Output:
	// measures.a: the events have no field "Amont"; did you mean "Amount"?
	// measures.b: there is no combiner mean for arguments of type [string]; check the types under fields
}

// Any combiner also works in a plain beam.CombinePerKey.
func Example_combinePerKey() {
	p, s := beam.NewPipelineWithRoot()
	medians := beam.CombinePerKey(s, combine.Fn("median", record.Float), beam.ParDo(s, byShop, purchases(s)))
	beam.ParDo0(s, printByShop, medians)
	runExample(p)
	// Unordered output:
	// north 9.75
	// south 3
}
