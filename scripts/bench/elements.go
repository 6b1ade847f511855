package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/transforms/aggregate"
)

func init() { register.Function1x1(structAt) }

// structs are handed out by number, as by an earlier step in the same stage, so that no side pays to decode them.
var structs []event

func structAt(i int64) event { return structs[i] }

// feed is a kind of collection that an aggregation reads.
type feed struct {
	name             string
	structs, bounded bool
}

func elements() error {
	beam.Init()
	const caption = "The stage before the shuffle, run bundle by bundle by Beam's own `exec` package, " +
		"with the graph that `aggregate.OnDataflow` gives. It includes reading elements from the runner, " +
		"the ParDos, `WindowInto`, the lifted combine (for sessions too), encoding, and garbage collection. " +
		"It leaves out gRPC, the runner's own work, and all that follows the shuffle. " +
		"Bytes include keys, timestamps and windows. " +
		"The events are the first %s of a full-size workload; CPU is the median of %d."
	table(fmt.Sprintf(caption, count(*events), *runs),
		"Workload, elements", "Bundle", "CPU an event", "Stock", "Ratio", "Bytes shuffled an event", "Stock")
	feeds := []feed{
		{name: "messages"},
		{name: "structs", structs: true},
		{name: "bounded-structs", structs: true, bounded: true},
	}
	for _, w := range mainWorkloads {
		for _, f := range feeds {
			if !wanted(w.name) && !wanted(f.name) {
				continue
			}
			if err := f.compare(w); err != nil {
				return fmt.Errorf("%s, %s: %w", w.name, f.name, err)
			}
		}
	}
	return nil
}

func (f feed) compare(w mainWorkload) error {
	encoded, err := f.encode(w.input)
	if err != nil {
		return err
	}
	ours, err := f.stage(func(s beam.Scope, events beam.PCollection) error {
		_, err := aggregate.Events(s, w.job, events, aggregate.OnDataflow())
		return err
	})
	if err != nil {
		return err
	}
	stock, err := f.stage(func(s beam.Scope, events beam.PCollection) error {
		if f.structs {
			w.stockCombine(s, beam.ParDo(s, keyEvent, events))
		} else {
			w.stockCombine(s, beam.ParDo(s, parseMessage, events))
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, size := range []int{1000, 1} {
		var bundles [][]byte
		for bundle := range slices.Chunk(encoded, size) {
			bundles = append(bundles, bytes.Join(bundle, nil))
		}
		if err := countsAll(ours, bundles, len(encoded)); err != nil {
			return err
		}
		m, err := race(ours.contender("mullion", bundles), stock.contender("stock", bundles))
		if err != nil {
			return err
		}
		a := m["mullion"].seconds
		b := m["stock"].seconds
		n := float64(len(encoded))
		row(w.name+", "+f.name, count(size), figure(a/n*1e6, " µs"), figure(b/n*1e6, " µs"), times(a, b),
			figure(float64(ours.shuffled)/n, ""), figure(float64(stock.shuffled)/n, ""))
	}
	return nil
}

// encode returns the elements as a runner sends them, stamped with their publish times.
func (f feed) encode(in input) ([][]byte, error) {
	structs = nil
	var encoded [][]byte
	windowCoder := exec.MakeWindowEncoder(coder.NewGlobalWindow())
	for sent, line := range in.lines(max(fullSize, *events)) {
		var element bytes.Buffer
		err := exec.EncodeWindowedValueHeader(
			windowCoder, window.SingleGlobalWindow, mtime.FromTime(sent), typex.NoFiringPane(), &element)
		if err != nil {
			return nil, err
		}
		if err := f.encodeValue(line, &element); err != nil {
			return nil, err
		}
		encoded = append(encoded, element.Bytes())
		if len(encoded) == *events {
			break
		}
	}
	return encoded, nil
}

func (f feed) encodeValue(line []byte, element *bytes.Buffer) error {
	if !f.structs {
		return coder.EncodeBytes(line, element)
	}
	var e event
	if err := json.Unmarshal(line, &e); err != nil {
		return err
	}
	structs = append(structs, e)
	return coder.EncodeVarInt(int64(len(structs)-1), element)
}

func (f feed) stage(aggregation func(beam.Scope, beam.PCollection) error) (*stage, error) {
	p, s := beam.NewPipelineWithRoot()
	source := func(t reflect.Type) beam.PCollection {
		return beam.External(s, sourceURN, nil, nil, []beam.FullType{typex.New(t)}, f.bounded)[0]
	}
	var events beam.PCollection
	if f.structs {
		events = beam.ParDo(s, structAt, source(reflect.TypeFor[int64]()))
	} else {
		events = source(reflect.TypeFor[[]byte]())
	}
	if err := aggregation(s, events); err != nil {
		return nil, err
	}
	return fuse(p)
}

// countsAll fails if Mullion's stage rejects events, which would flatter it.
func countsAll(s *stage, bundles [][]byte, want int) error {
	var counted int64
	counter := metrics.Extractor{SumInt64: func(labels metrics.Labels, n int64) {
		if labels.Name() == "counted" {
			counted += n
		}
	}}
	for _, bundle := range bundles {
		store, err := s.run(bundle)
		if err = errors.Join(err, counter.ExtractFrom(store)); err != nil {
			return err
		}
	}
	if counted != int64(want) {
		return fmt.Errorf("counted %d of %d events", counted, want)
	}
	return nil
}

// contender gives the CPU time of one pass over the bundles, and leaves that pass's bytes in shuffled.
func (s *stage) contender(name string, bundles [][]byte) contender {
	const enough = 0.5 // Seconds, for a clock that ticks every 10 ms.
	return contender{name: name, run: func() (sample, error) {
		runtime.GC()
		began, err := cpuSeconds(os.Getpid())
		now, passes := began, 0.0
		for ; now-began < enough && err == nil; passes++ {
			s.shuffled = 0
			for _, bundle := range bundles {
				if _, err := s.run(bundle); err != nil {
					return sample{}, err
				}
			}
			now, err = cpuSeconds(os.Getpid())
		}
		return sample{seconds: (now - began) / passes}, err
	}}
}
