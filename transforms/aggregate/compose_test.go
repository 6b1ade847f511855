package aggregate_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/failure"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/testkit"
	"github.com/mullion/mullion/transforms/windows"
)

const (
	hour = 3_600_000
	day  = 24 * hour
)

func init() {
	register.DoFn1x0[amount](&noteFn{})
	register.Function2x1(totalOfSide)
	register.Function2x1(countBeside)
	register.Function1x1(amountText)
	register.Function3x1(countMatches)
	beam.RegisterType(reflect.TypeFor[startedAmount]())
}

func sumsBy(w windows.Window) spec.Aggregation {
	return spec.Aggregation{Window: w, GroupBy: spec.Keys("K"), Measures: []spec.Column{{Name: "N", Expr: "sum(N)"}}}
}

func into(s beam.Scope, a spec.Aggregation, events beam.PCollection, options ...aggregate.Option) beam.PCollection {
	rows, _, err := aggregate.Into[amount](s, a, events, options...)
	return must(rows, err)
}

func daily(s beam.Scope, rows beam.PCollection) beam.PCollection {
	return sumPerKey(s, beam.WindowInto(s, window.NewFixedWindows(24*time.Hour), rows))
}

// twoDays has an event in each day's first and last hour.
func twoDays(s beam.Scope) beam.PCollection {
	lines := []string{"0 a 1", fmt.Sprint(day-1, " a 2"), fmt.Sprint(day, " a 10"), fmt.Sprint(2*day-1, " a 20")}
	return beam.ParDo(s, parseAmount, beam.CreateList(s, lines))
}

func TestStockDailyWindowsOverHourlyRows(t *testing.T) {
	check := func(s beam.Scope) {
		days := daily(s, into(s, sumsBy(windows.Fixed(time.Hour)), twoDays(s)))
		testkit.InWindows(s, days, "[0,86400) {a 3}", "[86400,172800) {a 30}")
	}
	onBothRunners(t, check)
	for _, runner := range runners {
		nameRunner(t, runner)
		run(t, runner, check)
	}
}

func TestRowsAreInTheirOwnWindows(t *testing.T) {
	inBerlin := windows.Window{Type: "fixed", Size: "1d", Zone: "Europe/Berlin"}
	onBothRunners(t, func(s beam.Scope) {
		testkit.InWindows(s, into(s, sumsBy(windows.Sessions(time.Minute)), twoDays(s)),
			"[0,60) {a 1}", "[86399.999,86460) {a 12}", "[172799.999,172859.999) {a 20}")
		testkit.InWindows(s, into(s, sumsBy(inBerlin), twoDays(s)),
			"[-3600,82800) {a 1}", "[82800,169200) {a 12}", "[169200,255600) {a 20}")
		testkit.InWindows(s, into(s, sumsBy(windows.Global()), twoDays(s)), "global {a 33}")
	})
}

func countBeside(a amount, next func(*amount) bool) amount {
	a.N = 0
	for other := (amount{}); next(&other); {
		a.N++
	}
	return a
}

func TestRowsAsASideInputAreFoundOrRefused(t *testing.T) {
	beside := func(s beam.Scope, rows beam.PCollection) beam.PCollection {
		return beam.ParDo(s, countBeside, rows, beam.SideInput{Input: rows})
	}
	run(t, "prism", func(s beam.Scope) {
		days := into(s, sumsBy(windows.Fixed(24*time.Hour)), twoDays(s))
		testkit.InWindows(s, beside(s, days), "[0,86400) {a 1}", "[86400,172800) {a 1}")
		sessions := into(s, sumsBy(windows.Sessions(48*time.Hour)), twoDays(s))
		testkit.InWindows(s, beside(s, beam.WindowInto(s, window.NewGlobalWindows(), sessions)), "global {a 1}")
	})
	wantRefusal(t, "prism", "are a side input", func(s beam.Scope) {
		beside(s, into(s, sumsBy(windows.Sliding(2*time.Hour, time.Hour)), twoDays(s)))
	})
}

// notes holds what a pipeline has seen, in order.
type notes struct {
	lock sync.Mutex
	seen []amount
}

type noteFn struct{ Notes local.Handle }

func (fn *noteFn) ProcessElement(a amount) {
	n, _ := local.Find[*notes](fn.Notes)
	n.lock.Lock()
	defer n.lock.Unlock()
	n.seen = append(n.seen, a)
}

// A day's last hour has its only event after its end, and the day must still close while the stream goes on.
func TestLaterWindowsWaitForARowAndNoLonger(t *testing.T) {
	stream := teststream.NewConfig()
	err := errors.Join(
		stream.AddElements(0, "0 a 1"),
		stream.AdvanceWatermark(day+5_000),
		stream.AddElements(day-1, "0 a 2"),
		stream.AdvanceWatermark(day+15_000),
		stream.AddElements(day+15_000, "0 later 1"),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, options := range [][]aggregate.Option{nil, {aggregate.Distributed()}} {
		var n notes
		handle := local.Share(&n)
		run(t, "prism", func(s beam.Scope) {
			events := beam.ParDo(s, parseStreamed, teststream.Create(s, stream))
			beam.ParDo0(s, &noteFn{handle}, events)
			beam.ParDo0(s, &noteFn{handle}, daily(s, into(s, sumsBy(windows.Fixed(time.Hour)), events, options...)))
		})
		handle.Release()
		want := []amount{{"a", 1}, {"a", 2}, {"a", 3}, {"later", 1}, {"later", 1}}
		if !slices.Equal(n.seen, want) {
			t.Errorf("got %v, want %v", n.seen, want)
		}
	}
}

func TestInputInSlidingWindowsIsRefused(t *testing.T) {
	s := beam.NewPipeline().Root()
	sliding := beam.WindowInto(s, window.NewSlidingWindows(time.Minute, 3*time.Minute), twoDays(s))
	inGlobal := func(col beam.PCollection) beam.PCollection {
		return beam.WindowInto(s, window.NewGlobalWindows(), col)
	}
	for _, events := range []beam.PCollection{
		sliding,
		beam.ParDo(s, mapAmount, sliding),
		beam.ParDo(s, atWindowEnd, sliding),
		inGlobal(beam.Reshuffle(s, sliding)), // Prism has three copies here, and the direct runner one.
	} {
		_, err := aggregate.Events(s, sumsBy(windows.Global()), events)
		if !errors.Is(err, aggregate.ErrSlidingInput) {
			t.Errorf("got %v", err)
		}
	}
	for _, events := range []beam.PCollection{
		sumPerKey(s, sliding),
		inGlobal(sumPerKey(s, sliding)),
		inGlobal(beam.ParDo(s, atWindowEnd, sliding)),
	} {
		if _, err := aggregate.Events(s, sumsBy(windows.Global()), events); err != nil {
			t.Errorf("what was made of each window apart is no copy: %v", err)
		}
	}
}

// The direct runner stamps such a total with its first event's time, which must not choose its window.
func TestAStockTotalOverAllTimeIsInNoFixedWindow(t *testing.T) {
	onBothRunners(t, func(s beam.Scope) {
		totals := sumPerKey(s, twoDays(s))
		rows, rejected, err := aggregate.Into[amount](s, sumsBy(windows.Fixed(time.Hour)), totals)
		testkit.InWindows(s, must(rows, err))
		testkit.InWindows(s, beam.ParDo(s, causeAndPayload, rejected), `global malformed {"K":"a","N":33}`)
		testkit.InWindows(s, into(s, sumsBy(windows.Global()), totals), "global {a 33}")
	})
}

func totalOfSide(a amount, next func(*amount) bool) amount {
	total := amount{K: a.K}
	var other amount
	for next(&other) {
		total.N += other.N
	}
	return total
}

func TestRowsAsASideInput(t *testing.T) {
	build := func(s beam.Scope) {
		days := into(s, sumsBy(windows.Fixed(24*time.Hour)), twoDays(s))
		totals := beam.ParDo(s, totalOfSide, days, beam.SideInput{Input: days})
		testkit.InWindows(s, totals, "[0,86400) {a 3}", "[86400,172800) {a 30}")
	}
	run(t, "prism", build)
	wantRefusal(t, "direct", "those of all windows at once", build)
}

func wantRefusal(t *testing.T, runner, want string, build func(beam.Scope)) {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	build(s)
	_, err := beam.Run(t.Context(), runner, p)
	if err == nil {
		t.Fatalf("%s ran the pipeline", runner)
	}
	if cause := failure.Cause(err).Error(); !strings.Contains(cause, want) || strings.Contains(cause, "\n") {
		t.Errorf("%s failed with %q, want one line with %q", runner, cause, want)
	}
}

func countMatches(_ int, left, right func(*amount) bool) int {
	var a amount
	if left(&a) && right(&a) {
		return 1
	}
	return 0
}

func TestAJoinOfRowsMatchesOrIsRefused(t *testing.T) {
	const day = 24 * time.Hour
	rows := func(s beam.Scope) beam.PCollection { return into(s, sumsBy(windows.Sliding(2*day, day)), twoDays(s)) }
	join := func(s beam.Scope, left, right beam.PCollection) beam.PCollection {
		return beam.ParDo(s, countMatches, beam.CoGroupByKey(s, beam.AddFixedKey(s, left), beam.AddFixedKey(s, right)))
	}
	for _, runner := range runners {
		run(t, runner, func(s beam.Scope) {
			testkit.InWindows(s, join(s, rows(s), rows(s)), "[-86400,86400) 1", "[0,172800) 1", "[86400,259200) 1")
		})
		wantRefusal(t, runner, "none would match", func(s beam.Scope) { join(s, rows(s), daily(s, twoDays(s))) })
	}
}

func amountText(a amount) string { return fmt.Sprint(a.N) }

func TestAFileOfRowsHasEveryWindowOrIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.txt")
	lines := func(s beam.Scope) beam.PCollection {
		return beam.ParDo(s, amountText, into(s, sumsBy(windows.Fixed(24*time.Hour)), twoDays(s)))
	}
	for _, runner := range runners {
		wantRefusal(t, runner, "textio.Write would write each", func(s beam.Scope) { textio.Write(s, path, lines(s)) })
		run(t, runner, func(s beam.Scope) {
			textio.Write(s, path, beam.WindowInto(s, window.NewGlobalWindows(), lines(s)))
		})
		got := strings.Fields(string(must(os.ReadFile(path))))
		slices.Sort(got)
		if !slices.Equal(got, []string{"3", "30"}) {
			t.Errorf("%s wrote %q", runner, got)
		}
	}
}

func TestStampsThatTheDirectRunnerGetsWrongAreRefused(t *testing.T) {
	build := func(s beam.Scope) {
		days := beam.WindowInto(s, window.NewGlobalWindows(), daily(s, twoDays(s)))
		testkit.InWindows(s, into(s, sumsBy(windows.Fixed(time.Hour)), days),
			"[82800,86400) {a 3}", "[169200,172800) {a 30}")
	}
	run(t, "prism", build)
	wantRefusal(t, "direct", "stamps with the time of their first element", build)
}

type startedAmount struct {
	WindowStart time.Time
	K           string
	N           int64
}

func TestRowsAreInTimeByTheirWindowStart(t *testing.T) {
	stream := teststream.NewConfig()
	err := errors.Join(
		stream.AddElements(0, "0 a 1"),
		stream.AdvanceWatermark(hour+hour/2),
		stream.AddElements(hour+hour/2, "0 a 2"),
		stream.AdvanceWatermark(5*hour),
	)
	stream = must(stream, err)
	byStart := sumsBy(windows.Fixed(time.Hour))
	byStart.Time.Field = "WindowStart"
	rowsOf := func(s beam.Scope, w windows.Window) beam.PCollection {
		events := beam.ParDo(s, parseStreamed, teststream.Create(s, stream))
		rows, _, err := aggregate.Into[startedAmount](s, sumsBy(w), events)
		return must(rows, err)
	}
	run(t, "prism", func(s beam.Scope) {
		rows := into(s, byStart, rowsOf(s, windows.Sliding(2*time.Hour, time.Hour)))
		testkit.InWindows(s, rows, "[-3600,0) {a 1}", "[0,3600) {a 3}", "[3600,7200) {a 2}")
	})

	s := beam.NewPipeline().Root()
	_, _, err = aggregate.Into[amount](s, byStart, rowsOf(s, windows.Sessions(time.Minute)))
	if m, _ := errors.AsType[spec.Mistake](err); m.Path != "wait" {
		t.Errorf("got %v for sessions", err)
	}
	byStart.Late = windows.Of(24 * time.Hour)
	_, _, err = aggregate.Into[amount](s, byStart, rowsOf(s, windows.Sessions(time.Minute)))
	if err != nil {
		t.Errorf("got %v for sessions with Late", err)
	}
}
