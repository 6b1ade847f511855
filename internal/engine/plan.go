// Package engine is the arithmetic of an aggregation, with no Beam in it.
//
// This package compiles an aggregation to a Plan, and defines the blocks that hold partial results.
// Package fold turns events into blocks, and package finish turns blocks into rows.
package engine

import (
	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/layout"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/schemas"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// Setting is what an aggregation's surroundings ask of it.
type Setting struct {
	// Name tells the aggregation from the others of its job. It is empty in a job with no aggregations key.
	Name string
	// Typed says that an output has columns of one type each, so a field that is text elsewhere is text in first(x).
	Typed bool
	// Replaceable says that every output shows a revised row in place of the old one, so corrections are the default.
	Replaceable bool
	// Known, if not nil, holds every field that events have, as it does for a Go struct.
	// The kind of a slice or a map is record.JSON.
	Known map[string]record.Kind
	// Schema is what schemas.Load gave for the job's format.
	Schema []byte
	// Tenure is nil unless it is part of a stream that can be edited.
	Tenure *Tenure `json:",omitempty"`
	// Span, if not nil, leaves out the windows that are not wholly inside it.
	Span *Span `json:",omitempty"`
	// Final puts off each row until no event can change it. It means nothing beside early.
	Final bool `json:",omitempty"`
	// MeasureKinds holds the kinds that some measures must have. The undeclared fields behind them are read as those.
	MeasureKinds map[string]record.Kind `json:",omitempty"`
}

// DefaultWait is the least wait of a job that gives none, and DefaultLate its late if its rows are Replaceable.
const (
	DefaultWait windows.Duration = "10s"
	DefaultLate windows.Duration = "1h"
)

// Plan is a checked aggregation. It never changes, so goroutines may share it.
type Plan struct {
	Spec    spec.Aggregation
	Setting Setting
	Schema  record.Schema
	Layout  layout.Layout
	// Wait, Early and Late are in milliseconds. A window closes Wait after its end, and expires Late after that.
	// Late is negative for final sessions, which close after they expire.
	Wait, Early, Late int64

	// Fields describes the columns that expressions over events see, and Sources says how to fill each.
	// The time comes first, if it is in the payload. Those before AfterWhere are all that Where needs.
	Fields     []read.Field
	Sources    []Source
	AfterWhere int
	// WhereReadsTime says that Where cannot judge an event whose time is malformed.
	WhereReadsTime bool
	// Unnest holds the lists whose items are the events, in order.
	Unnest []*read.List
	// Query asks for the fields and the lists, and is shared by the plans that were compiled together.
	// Envelopes is nil unless the job has a payload.
	Query     *read.Query
	Envelopes *read.Envelopes
	// Format is nil unless the job has one.
	Format schemas.Schema
	Joins
	// Where and DedupeID may be nil.
	Where, DedupeID *expr.Expr
	Keys            []expr.Expr
	// Arguments holds each distinct list of arguments, so that combiners share their inputs.
	Arguments []Arguments
	Calls     []Call

	// Expressions over rows see the keys and then the terms.
	Terms []Term
	RowForm
	earlier []earlierForm
	Share   Share
	Ranking
	Lookback
	// FillLimit is zero if the job does not fill.
	FillLimit int64

	// Its own fields of Query begin at firstField. users holds the setting that first used each.
	firstField int
	users      []string
	searched   []searchedList
	within     int64
	shape      shape
	// formulasDigest is worked out when first asked for.
	formulasDigest func() string
}

// searchedList is the list of a Search, with the setting that has that.
type searchedList struct {
	*read.List
	user string
}

// Arguments is the arguments of some calls.
type Arguments struct {
	Exprs []expr.Expr
	// variant tells apart the lists that have one text and two meanings.
	text, variant string
	// ranker is set if the second is the rank of an undeclared field, for min_by or max_by.
	ranker *expr.Ranker
}

// Call is a combiner with its arguments. Each group has an accumulator for it.
type Call struct {
	combiners.Combiner
	// Arguments is a place in Plan.Arguments.
	Arguments int
	text      string
}

// Term is a value that each row works out: the result of a call or, if Expr is set, an expression over earlier values.
type Term struct {
	Call  int
	Param float64
	Expr  *expr.Expr
	// Zero is its value in a window that fill: zero makes up.
	Zero record.Value
}

// Name is that of the aggregation, or is empty.
func (p *Plan) Name() string { return p.Setting.Name }

// Dedupes reports whether the job has a dedupe setting.
func (p *Plan) Dedupes() bool { return p.Spec.Dedupe != spec.Dedupe{} }

// DedupesFiles is Dedupes for a run over files. An archive holds a message as often as it was delivered.
func (p *Plan) DedupesFiles() bool { return p.Dedupes() || p.Envelopes != nil }

// Fills reports whether the job gives rows for empty windows.
func (p *Plan) Fills() bool { return p.FillLimit > 0 }

// IsFinal reports whether each row is given once, when no event can change it.
func (p *Plan) IsFinal() bool { return p.Setting.Final && p.Early == 0 }

// IsGlobal reports whether the job has one window for all time.
func (p *Plan) IsGlobal() bool { return p.Layout.Type == windows.TypeGlobal }
