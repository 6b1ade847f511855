// Package lineage says where the elements of a PCollection have been, so that a transform needs no option to be told.
package lineage

import (
	"iter"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

// Lineage is the part of a graph that leads to a collection, by main inputs.
type Lineage struct {
	end   *graph.Node
	maker map[*graph.Node]*graph.MultiEdge
}

// Of returns the lineage of a collection of a scope's pipeline.
func Of(s beam.Scope, col beam.PCollection) Lineage {
	l := Lineage{end: nodeOf(col), maker: map[*graph.Node]*graph.MultiEdge{}}
	for _, step := range Steps(s) {
		for _, out := range step.Output {
			l.maker[out.To] = step
		}
	}
	return l
}

// nearest goes back along every path, and returns the first step on each at which stop holds, or else its root.
func (l Lineage) nearest(stop func(*graph.MultiEdge) bool) (found []*graph.MultiEdge) {
	visited := map[*graph.MultiEdge]bool{}
	var visit func(*graph.Node)
	visit = func(node *graph.Node) {
		step := l.maker[node]
		if visited[step] {
			return
		}
		visited[step] = true
		if len(step.Input) == 0 || stop(step) {
			found = append(found, step)
			return
		}
		for _, in := range step.Input {
			if in.Kind == graph.Main {
				visit(in.From)
			}
		}
	}
	visit(l.end)
	return found
}

// Path yields the step that made a collection, then the one that made that step's first input, and so on.
func (l Lineage) Path() iter.Seq[*graph.MultiEdge] {
	return func(yield func(*graph.MultiEdge) bool) {
		step := l.Maker()
		for yield(step) && len(step.Input) > 0 {
			step = l.maker[step.Input[0].From]
		}
	}
}

// Maker returns the step that made a collection, or nil if that is of another pipeline.
func (l Lineage) Maker() *graph.MultiEdge { return l.maker[l.end] }

// Find returns the nearest DoFn of type Fn on each path to a collection.
func Find[Fn any](l Lineage) []Fn { return FindSince[Fn](l, has[Fn]) }

// FindSince is Find, but looks no further back than a step at which stop holds.
func FindSince[Fn any](l Lineage, stop func(*graph.MultiEdge) bool) (fns []Fn) {
	for _, step := range l.nearest(func(step *graph.MultiEdge) bool { return has[Fn](step) || stop(step) }) {
		if has[Fn](step) {
			fns = append(fns, step.DoFn.Recv.(Fn)) //nolint:forcetypeassert // has says so.
		}
	}
	return fns
}

func has[Fn any](step *graph.MultiEdge) bool {
	if step.DoFn == nil {
		return false
	}
	_, is := step.DoFn.Recv.(Fn)
	return is
}

// MayRepeat reports whether an element may come once for each of several sliding windows.
// After a grouping each is in just one.
func (l Lineage) MayRepeat() bool {
	setsWindows := func(step *graph.MultiEdge) bool { return step.Op == graph.WindowInto || step.Op == graph.CoGBK }
	if slices.ContainsFunc(l.nearest(setsWindows), slides) {
		return true
	}
	// Other windows after sliding ones keep one copy or all of them, as the runner happens to fuse the steps.
	// Only a step that works on each window apart makes of the copies elements in their own right.
	settles := func(step *graph.MultiEdge) bool { return slides(step) || worksByWindow(step) }
	return slices.ContainsFunc(l.nearest(settles), slides)
}

func slides(step *graph.MultiEdge) bool {
	fn := step.WindowFn
	return step.Op == graph.WindowInto && fn.Kind == window.SlidingWindows && fn.Size > fn.Period
}

func worksByWindow(step *graph.MultiEdge) bool {
	if step.Op != graph.ParDo {
		return step.Op == graph.CoGBK
	}
	process := step.DoFn.ProcessElementFn()
	_, takesWindow := process.Window()
	_, hasState := process.StateProvider()
	return takesWindow || hasState
}

// StartsStage reports whether a runner may hold a step's input back.
func StartsStage(step *graph.MultiEdge) bool {
	if step.Op != graph.ParDo {
		return step.Op != graph.WindowInto
	}
	_, hasTimers := step.DoFn.ProcessElementFn().TimerProvider()
	isStateful := hasTimers || len(step.DoFn.PipelineState()) > 0
	return isStateful || step.DoFn.IsSplittable() || len(step.Input) > 1 || typex.IsCoGBK(step.Input[0].From.Type())
}
