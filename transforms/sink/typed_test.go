package sink

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

type sale struct {
	At     time.Time
	ShopID string
	Amount int64
}

type takings struct {
	WindowStart, WindowEnd time.Time
	ShopID                 string
	Total                  int64
	Events                 int64
	Partial, Deleted       bool
}

type doubled struct {
	ShopID string
	Twice  int64
}

func double(t takings) doubled                       { return doubled{t.ShopID, 2 * t.Total} }
func emitDouble(t takings, emit func(doubled))       { emit(double(t)) }
func stampSale(s sale) (beam.EventTime, sale)        { return beam.EventTime(s.At.UnixMilli()), s }
func saleOfShop(shop string) sale                    { return sale{ShopID: shop, Amount: 1} }
func saleAt(second int64, shop string, n int64) sale { return sale{time.Unix(second, 0), shop, n} }

func init() {
	register.Function1x1(double)
	register.Function2x0(emitDouble)
	register.Function1x2(stampSale)
	register.Function1x1(saleOfShop)
	register.Emitter1[doubled]()
	beam.RegisterType(reflect.TypeFor[versioned]())
}

func takingsOf(t *testing.T, s beam.Scope, w windows.Window, sales ...sale) beam.PCollection {
	t.Helper()
	rows, _, err := aggregate.Into[takings](s, spec.Aggregation{
		Time:     spec.Time{Field: "At"},
		Window:   w,
		GroupBy:  spec.Keys("ShopID"),
		Measures: []spec.Column{{Name: "total", Expr: "sum(Amount)"}},
	}, beam.CreateList(s, sales))
	mustSucceed(t, err)
	return rows
}

func byMinute(s beam.Scope, sales ...sale) beam.PCollection {
	return beam.WindowInto(s, window.NewFixedWindows(time.Minute), beam.ParDo(s, stampSale, beam.CreateList(s, sales)))
}

// onEachRunner gives a test fresh stand-ins, and a function that builds and runs a pipeline.
func onEachRunner(t *testing.T, test func(*testing.T, *emulate.Services, func(build func(beam.Scope) error))) {
	for name, execute := range localRunners {
		t.Run(name, func(t *testing.T) {
			test(t, startServices(t, emulate.Options{Lean: true}), func(build func(beam.Scope) error) {
				t.Helper()
				p, s := beam.NewPipelineWithRoot()
				mustSucceed(t, build(s))
				_, err := execute(t.Context(), p)
				mustSucceed(t, err)
			})
		})
	}
}

func TestRowsKeepTheirWindowsThroughAParDo(t *testing.T) {
	var sales []sale
	for minute := range int64(3) {
		sales = append(sales, saleAt(60*minute, "a", 1), saleAt(60*minute, "b", 2), saleAt(60*minute, "c", 3))
	}
	onEachRunner(t, func(t *testing.T, services *emulate.Services, run func(func(beam.Scope) error)) {
		run(func(s beam.Scope) error {
			rows := beam.ParDo(s, double, takingsOf(t, s, windows.Fixed(time.Minute), sales...))
			schema, batches, err := Structs(s, rows, "ShopID")
			mustSucceed(t, err)
			mustSucceed(t, testTable.Prepare(t.Context(), schema))
			BigQuery(s, testTable, schema, batches)
			return ToBigQuery(s, "bq://my-project.d.typed", rows)
		})
		for _, view := range []string{"t", "typed"} {
			wantQuery(t, services, `SELECT unixepoch(window_start), COUNT(*), SUM(twice) FROM "d.`+view+`" GROUP BY 1`,
				"0 3 12", "60 3 12", "120 3 12")
		}
	})
}

func TestIntosFieldsAreBookkeepingAndItsSessionsGetTheirView(t *testing.T) {
	onEachRunner(t, func(t *testing.T, services *emulate.Services, run func(func(beam.Scope) error)) {
		for _, sales := range [][]sale{
			{saleAt(0, "a", 1), saleAt(90, "a", 2)},
			{saleAt(0, "a", 1), saleAt(50, "a", 4), saleAt(90, "a", 2)},
		} {
			run(func(s beam.Scope) error {
				return ToBigQuery(s, "my-project:d.t", takingsOf(t, s, windows.Sessions(time.Minute), sales...))
			})
		}
		wantQuery(t, services, `SELECT * FROM "d.t"`, "1970-01-01T00:00:00Z 1970-01-01T00:02:30Z a 7 3 false")
		wantQuery(t, services, `SELECT shop_id, total FROM "d.t"`, "a 7")
	})
}

func TestRecentSessionsIncludeAnOpenOneWithALongGap(t *testing.T) {
	onEachRunner(t, func(t *testing.T, services *emulate.Services, run func(func(beam.Scope) error)) {
		const day = 24 * time.Hour
		run(func(s beam.Scope) error {
			return ToBigQuery(s, "p.d.t", takingsOf(t, s, windows.Sessions(3*day), saleAt(time.Now().Unix(), "a", 1)))
		})
		since := time.Now().Add(2 * day).UTC().Format(time.RFC3339)
		_, rows, err := services.Query("SELECT shop_id FROM `p.d.t_since`('" + since + "')")
		if err != nil || len(rows) != 1 {
			t.Errorf("got the rows %v (%v), want the open session", rows, err)
		}
	})
}

func TestARerunReplacesTheRowsOfItsWindows(t *testing.T) {
	onEachRunner(t, func(t *testing.T, services *emulate.Services, run func(func(beam.Scope) error)) {
		for _, sales := range [][]sale{
			{saleAt(0, "a", 1), saleAt(1, "a", 1), saleAt(2, "b", 5), saleAt(60, "a", 9)},
			{saleAt(0, "a", 1)},
		} {
			run(func(s beam.Scope) error {
				return ToBigQuery(s, "my-project.d.t", takingsOf(t, s, windows.Fixed(time.Minute), sales...))
			})
		}
		wantQuery(t, services, `SELECT unixepoch(window_start), shop_id, total, _partial FROM "d.t" ORDER BY 1`,
			"0 a 1 false", "60 a 9 false")
	})
}

func TestTablesAreMadeEvenIfNothingComes(t *testing.T) {
	onEachRunner(t, func(t *testing.T, services *emulate.Services, run func(func(beam.Scope) error)) {
		run(func(s beam.Scope) error {
			return errors.Join(
				ToBigQuery(s, "my-project.d.t", byMinute(s), "ShopID"),
				RejectsToBigQuery(s, "my-project.d.rejects", beam.CreateList(s, []record.Reject{})))
		})
		wantQuery(t, services, `SELECT COUNT(*) FROM "d.t" UNION ALL SELECT COUNT(*) FROM "d.rejects"`, "0", "0")
	})
}

type Doubled doubled

type versioned struct {
	Doubled
	Events uint32
	Tags   []string `json:"labels"`
	Huge   uint64
}

func TestStockRowsHaveVersionsAndRefusedOnesAreKept(t *testing.T) {
	onEachRunner(t, func(t *testing.T, services *emulate.Services, run func(func(beam.Scope) error)) {
		services.Inject(emulate.Faults{Refuse: "bad"})
		run(func(s beam.Scope) error {
			rows := beam.Create(s,
				versioned{Doubled: Doubled{"a", 8}, Events: 4, Tags: []string{"x"}},
				versioned{Doubled: Doubled{"a", 2}, Events: 1},
				versioned{Doubled: Doubled{"bad", 6}},
				versioned{Doubled: Doubled{"huge", 6}, Huge: math.MaxUint64})
			return ToBigQuery(s, "my-project.d.t", rows, "shop_id")
		})
		wantQuery(t, services, `SELECT shop_id, twice, labels, _events, _partial FROM "d.t"`, `a 8 ["x"] 4 false`)
		wantQuery(t, services,
			`SELECT cause, payload LIKE '%bad%', payload LIKE '%ShopID:huge%' FROM "d.t_refused" ORDER BY 2`,
			"refused 0 1", "refused 1 0")
	})
}

// A drain, like the end of this stream, fires windows that have not ended.
func TestAWindowThatHasNotEndedIsPartial(t *testing.T) {
	services := startServices(t, emulate.Options{Lean: true})
	script := teststream.NewConfig()
	mustSucceed(t, script.AddElements(0, "past"))
	mustSucceed(t, script.AdvanceWatermark(120_000))
	mustSucceed(t, script.AddElements(time.Now().Add(time.Hour).UnixMilli(), "open"))
	p, s := beam.NewPipelineWithRoot()
	sales := beam.ParDo(s, saleOfShop, teststream.Create(s, script))
	sales = beam.WindowInto(s, window.NewFixedWindows(time.Minute), sales)
	mustSucceed(t, ToBigQuery(s, "my-project.d.t", sales, "ShopID"))
	_, err := prism.Execute(t.Context(), p)
	mustSucceed(t, err)
	wantQuery(t, services, `SELECT shop_id, _partial FROM "d.t" ORDER BY 1`, "open true", "past false")
	wantQuery(t, services, `SELECT COUNT(DISTINCT _run), SUM(_backfill) FROM "d.t_log"`, "1 0")
}

func TestMistakesAreFoundWhenTheGraphIsBuilt(t *testing.T) {
	_, s := beam.NewPipelineWithRoot()
	rows := takingsOf(t, s, windows.Fixed(time.Minute), saleAt(0, "a", 1))
	mustSucceed(t, ToBigQuery(s, "example.com:p.d.taken", byMinute(s), NoKeys))
	for name, c := range map[string]struct{ got, want error }{
		"no dataset":            {ToBigQuery(s, "p.t", rows), ErrTable},
		"a table twice":         {ToBigQuery(s, "bq://example.com:p.d.taken", rows), ErrTable},
		"no collection":         {ToBigQuery(s, "p.d.t", beam.PCollection{}), ErrRowType},
		"strings":               {ToBigQuery(s, "p.d.t", beam.Create(s, "a")), ErrRowType},
		"pairs":                 {ToBigQuery(s, "p.d.t", beam.AddFixedKey(s, rows)), ErrRowType},
		"rows as rejects":       {RejectsToBigQuery(s, "p.d.t", rows), ErrRowType},
		"stock rows, no keys":   {ToBigQuery(s, "p.d.t", byMinute(s)), ErrKeys},
		"a ParDo that may emit": {ToBigQuery(s, "p.d.t", beam.ParDo(s, emitDouble, rows)), ErrKeys},
		"a flatten":             {ToBigQuery(s, "p.d.t", beam.Flatten(s, rows, rows)), ErrKeys},
		"an unknown key":        {ToBigQuery(s, "p.d.t", rows, "shop"), ErrKeys},
		"Into's key left out":   {ToBigQuery(s, "p.d.t", rows, NoKeys), ErrKeys},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func amountOfShop(shop string) (string, int64)     { return shop, 1 }
func toDoubled(shop string, sum int64) doubled     { return doubled{shop, 2 * sum} }
func toVersioned(shop string, sum int64) versioned { return versioned{Doubled: Doubled{shop, 2 * sum}} }

func TestPanesThatTheViewWouldMistakeAreRefused(t *testing.T) {
	late := beam.AllowedLateness(time.Minute)
	early := beam.Trigger(trigger.AfterEndOfWindow().EarlyFiring(trigger.AfterCount(1)))
	for name, c := range map[string]struct {
		options []beam.WindowIntoOption
		toRow   any
		want    string
	}{
		"one firing":     {nil, toDoubled, "<nil>"},
		"late panes":     {[]beam.WindowIntoOption{late}, toVersioned, "PanesAccumulate"},
		"early panes":    {[]beam.WindowIntoOption{early}, toVersioned, "PanesAccumulate"},
		"no version":     {[]beam.WindowIntoOption{late, beam.PanesAccumulate()}, toDoubled, "Events int64"},
		"whole versions": {[]beam.WindowIntoOption{late, early, beam.PanesAccumulate()}, toVersioned, "<nil>"},
	} {
		s := beam.NewPipeline().Root()
		script := teststream.NewConfig()
		mustSucceed(t, script.AddElements(0, "a"))
		amounts := beam.ParDo(s, amountOfShop, teststream.Create(s, script))
		sums := stats.SumPerKey(s, beam.WindowInto(s, window.NewFixedWindows(time.Minute), amounts, c.options...))
		err := ToBigQuery(s, "p.d.t", beam.ParDo(s, c.toRow, sums), "ShopID")
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"Page": "page", "UserID": "user_id", "HTTPStatus": "http_status", "UserIDs": "user_ids", "P95": "p95",
		"P95Ms": "p95_ms", "Max_Temp": "max_temp", "URLsSeen": "urls_seen", "CPUUsage": "cpu_usage",
	} {
		if got := snakeCase(name); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}
