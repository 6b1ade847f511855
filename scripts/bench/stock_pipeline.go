package main

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx" // The runners.
)

func init() {
	beam.RegisterType(reflect.TypeFor[event]())
	register.Function1x3(keyEvent)
	register.Function1x4(parseMessage)
	register.Function1x4(parseLine)
	register.Function3x2(formatRow)
	register.Combiner2[stats, float64](&statsFn{})
}

// event fits each of the four workloads, which fill one of its keys and one of its values.
type event struct {
	TS     time.Time `json:"ts"`
	User   string    `json:"user"`
	Sensor string    `json:"sensor"`
	Symbol string    `json:"symbol"`
	Bytes  float64   `json:"bytes"`
	Temp   float64   `json:"temp"`
	Price  float64   `json:"price"`
}

func keyEvent(e event) (beam.EventTime, string, float64) {
	return mtime.FromTime(e.TS), e.User + e.Sensor + e.Symbol, e.Bytes + e.Temp + e.Price
}

func parseMessage(data []byte) (beam.EventTime, string, float64, error) {
	var e event
	err := json.Unmarshal(data, &e)
	at, key, value := keyEvent(e)
	return at, key, value, err
}

func parseLine(line string) (beam.EventTime, string, float64, error) {
	return parseMessage([]byte(line))
}

type stats struct {
	N           int64
	Sum, Lo, Hi float64
}

type statsFn struct{}

func (fn *statsFn) AddInput(s stats, x float64) stats {
	return fn.MergeAccumulators(s, stats{1, x, x, x})
}

func (*statsFn) MergeAccumulators(a, b stats) stats {
	if a.N == 0 {
		return b
	} else if b.N == 0 {
		return a
	}
	return stats{a.N + b.N, a.Sum + b.Sum, min(a.Lo, b.Lo), max(a.Hi, b.Hi)}
}

type stockRow struct {
	Start string  `json:"window_start"`
	End   string  `json:"window_end"`
	Key   string  `json:"k"`
	N     int64   `json:"n"`
	Mean  float64 `json:"mean"`
	Lo    float64 `json:"lo"`
	Hi    float64 `json:"hi"`
}

func formatRow(w beam.Window, key string, s stats) (string, error) {
	bounds := w.(window.IntervalWindow)
	line, err := json.Marshal(stockRow{
		Start: bounds.Start.ToTime().UTC().Format(utcMillis),
		End:   bounds.End.ToTime().UTC().Format(utcMillis),
		Key:   key,
		N:     s.N,
		Mean:  s.Sum / float64(s.N),
		Lo:    s.Lo,
		Hi:    s.Hi,
	})
	return string(line), err
}

// stockCombine is the aggregation as Beam's programming guide would have it written.
func (w mainWorkload) stockCombine(s beam.Scope, keyed beam.PCollection) beam.PCollection {
	return beam.CombinePerKey(s, &statsFn{}, beam.WindowInto(s, w.stockWindow, keyed))
}

func runStock(runner, name, input, output string) error {
	i := slices.IndexFunc(mainWorkloads, func(w mainWorkload) bool { return w.name == name })
	if i < 0 {
		return fmt.Errorf("no stock pipeline for %s", name)
	}
	beam.Init()
	p, s := beam.NewPipelineWithRoot()
	keyed := beam.ParDo(s, parseLine, textio.Read(s, input))
	rows := beam.ParDo(s, formatRow, mainWorkloads[i].stockCombine(s, keyed))
	textio.Write(s, output, beam.WindowInto(s, window.NewGlobalWindows(), rows))
	_, err := beam.Run(context.Background(), runner, p)
	return err
}
