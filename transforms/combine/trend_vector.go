package combine

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/transforms/record"
)

// trendVector is the combiners.TrendVector of a series.
//
// A series that is given one reading out of order must decode and sort them all. So columns of numbers wait in a
// queue, which puts them in order far more cheaply, and each method that looks at an accumulator first empties that.
type trendVector[S any, P stepSum[S]] struct {
	series  vector[series[S, P], *series[S, P]]
	queue   readingQueue
	scratch series[S, P]
}

func newTrendVector[S any, P stepSum[S]](args []record.Kind) *trendVector[S, P] {
	v := &trendVector[S, P]{}
	v.series.args = args
	v.queue.kind = args[0]
	return v
}

// AddColumns makes the vector a column.Adder.
func (v *trendVector[S, P]) AddColumns(in *column.Arguments) {
	if !v.queue.takes(in.X) {
		v.series.AddColumns(in)
		return
	}
	v.queue.push(in)
	if v.queue.isFull() {
		v.queue.popOlder(v.addAll)
	}
}

func (v *trendVector[S, P]) addAll(group int32, readings []reading) {
	v.series.all[group].addAll(readings)
}

// current returns the accumulators, with all that they have been given.
func (v *trendVector[S, P]) current() *vector[series[S, P], *series[S, P]] {
	if !v.queue.isEmpty() {
		v.queue.popAll(v.addAll)
	}
	return &v.series
}

func (v *trendVector[S, P]) Resize(n int) {
	if n >= len(v.series.all) { // The fold does this before each batch, and the queue must outlast it.
		v.series.Resize(n)
		return
	}
	v.current().Resize(n)
}

func (v *trendVector[S, P]) Add(i int, in combiners.Input)   { v.series.Add(i, in) }
func (v *trendVector[S, P]) Merge(into, from int)            { v.current().Merge(into, from) }
func (v *trendVector[S, P]) Reset(i int)                     { v.current().Reset(i) }
func (v *trendVector[S, P]) Encode(dst []byte, i int) []byte { return v.current().Encode(dst, i) }
func (v *trendVector[S, P]) Decode(src []byte, i int) []byte { return v.current().Decode(src, i) }

func (v *trendVector[S, P]) Result(i int, c combiners.Context) record.Value {
	return v.current().Result(i, c)
}

func (v *trendVector[S, P]) Last(i int) reading {
	s := &v.current().all[i]
	s.settle()
	return s.last
}

func (v *trendVector[S, P]) Summarize(i int) {
	s := &v.current().all[i]
	s.settle()
	s.rest = nil
	s.summarized = true
}

func (v *trendVector[S, P]) ResultIn(i int, frame combiners.Frame, kind record.Kind) record.Value {
	return v.current().all[i].resultIn(frame, kind, &v.scratch)
}
