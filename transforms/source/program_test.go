package source_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/sink"
	"github.com/mullion/mullion/transforms/source"
)

// programVariable makes the test binary run a program, so that a test can kill it.
const programVariable = "MULLION_TEST_PROGRAM"

// program is a pipeline from Pub/Sub to BigQuery that sums n for each k, in the windows of Window.
type program struct {
	Runner string
	// Flag says that --runner names the runner. Stock asks for WindowInto and CombinePerKey in place of Into.
	Flag, Stock bool
	Window      oracle.Window
	// ByAttribute takes times from the attribute t, and otherwise they come from the payload.
	ByAttribute     bool
	UntilIdle, Keep time.Duration
	// Detour puts a Flatten, a side input and state before Into.
	Detour bool
	// Dedupe takes the attribute t for an id.
	Dedupe bool
	// Where and Having are those of Into.
	Where, Having string
	// Print sends the rows to stdout in place of BigQuery, and Whole through WholeWindows.
	Print, Whole bool
}

func (p program) job() oracle.Job { return oracle.Job{Window: p.Window, Measures: []string{"sum(n)"}} }

type total struct {
	K      string
	M0     int64
	Events int64
}

// bareTotal has no version, so that in the view a cut row could replace a whole one.
type bareTotal struct {
	K  string
	M0 int64
}

func init() {
	register.Function2x0(parseEvent)
	register.Emitter3[beam.EventTime, string, int64]()
	register.Function2x1(add)
	register.Function2x1(toTotal)
	register.Function2x0(printRow)
	register.Function2x2(keyBeside)
	register.Function2x0(ignore)
	register.Emitter1[record.Message]()
	register.DoFn3x2[state.Provider, string, record.Message, record.Message, error](&lastIDFn{})
	beam.RegisterType(reflect.TypeFor[total]())
}

func parseEvent(m record.Message, emit func(beam.EventTime, string, int64)) {
	var event struct {
		T, N int64
		K    string
	}
	if json.Unmarshal(m.Data, &event) == nil {
		emit(beam.EventTime(event.T), event.K, event.N)
	}
}

func add(a, b int64) int64 { return a + b }

func toTotal(k string, sum int64) bareTotal { return bareTotal{k, sum} }

func printRow(w beam.Window, row beam.T) {
	fmt.Println((w.MaxTimestamp()+1-longAgo).Milliseconds()/hour, row)
}

func ignore([]byte, func(record.Message)) {}

func keyBeside(m record.Message, key string) (string, record.Message) { return key, m }

type lastIDFn struct{ Last state.Value[string] }

func (fn *lastIDFn) ProcessElement(sp state.Provider, _ string, m record.Message) (record.Message, error) {
	return m, fn.Last.Write(sp, m.ID)
}

func (p program) detour(s beam.Scope, messages beam.PCollection) beam.PCollection {
	messages = beam.Flatten(s, messages, beam.ParDo(s, ignore, beam.Impulse(s)))
	keyed := beam.ParDo(s, keyBeside, messages, beam.SideInput{Input: beam.Create(s, "key")})
	if p.Runner == "direct" { // It has no state.
		return beam.DropKey(s, keyed)
	}
	return beam.ParDo(s, &lastIDFn{Last: state.MakeValueState[string]("last")}, keyed)
}

func (p program) build(s beam.Scope) error {
	options := []source.Option{source.UntilIdle(p.UntilIdle), source.Keep(p.Keep)}
	if p.ByAttribute {
		options = append(options, source.TimeAttribute("t"))
	}
	messages, err := source.PubSub(s, subscription, options...)
	if err != nil {
		return err
	}
	if p.Stock {
		windows := window.NewFixedWindows(time.Duration(p.Window.Size) * time.Millisecond)
		if p.Window.Type == "session" {
			windows = window.NewSessions(time.Duration(p.Window.Gap) * time.Millisecond)
		}
		sums := beam.CombinePerKey(s, add, beam.WindowInto(s, windows, beam.ParDo(s, parseEvent, messages)))
		if p.Whole {
			sums, err = source.WholeWindows(s, sums)
		}
		return errors.Join(err, p.write(s, beam.ParDo(s, toTotal, sums)))
	}
	if p.Detour {
		messages = p.detour(s, messages)
	}
	a := p.job().Spec()
	a.Where = p.Where
	a.Having = p.Having
	if p.Dedupe {
		a.Dedupe.Attribute = "t"
	}
	rows, rejects, err := aggregate.Into[total](s, a, messages)
	if err != nil {
		return err
	}
	return errors.Join(p.write(s, rows), sink.RejectsToBigQuery(s, "p.d.rejects", rejects))
}

func (p program) write(s beam.Scope, rows beam.PCollection) error {
	if p.Print {
		beam.ParDo0(s, printRow, rows)
		return nil
	}
	return sink.ToBigQuery(s, "p.d.totals", rows, "k")
}

func (p program) run(ctx context.Context) error {
	if p.Flag {
		*runners.Runner = p.Runner
	}
	beam.Init()
	pipeline, s := beam.NewPipelineWithRoot()
	if err := p.build(s); err != nil {
		return err
	}
	return execute(ctx, p.Runner, pipeline)
}

// command returns a process that runs the program in a working directory.
func (p program) command(t testing.TB, services *emulate.Services, dir string) *exec.Cmd {
	settings, err := json.Marshal(p)
	mustSucceed(t, err)
	binary, err := os.Executable()
	mustSucceed(t, err)
	command := exec.CommandContext(t.Context(), binary)
	command.Dir = dir
	own := []string{programVariable + "=" + string(settings), "TMPDIR=" + dir}
	command.Env = slices.Concat(os.Environ(), services.Env(), own)
	return command
}

func runProgram(settings string) (exitCode int) {
	var p program
	err := json.Unmarshal([]byte(settings), &p)
	if err == nil {
		err = p.run(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
