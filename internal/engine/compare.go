package engine

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/transforms/spec"
)

// HasSameState reports whether two plans count the same events in the same accumulators,
// so that one can go on from what the other stored.
func (p *Plan) HasSameState(other *Plan) bool {
	keepsRows := p.Spec.Top.N > 0 || p.Fills()
	return p.stateText() == other.stateText() && (!keepsRows || p.HasSameFormulas(other))
}

// HasSameFormulas reports whether two plans have the same measures and having, however those are spaced.
func (p *Plan) HasSameFormulas(other *Plan) bool { return p.FormulasDigest() == other.FormulasDigest() }

// FormulasDigest changes with the measures and having.
func (p *Plan) FormulasDigest() string { return p.formulasDigest() }

func (p *Plan) digestFormulas() string {
	text := canonicalColumns(p.Spec.Measures) + canonical(p.Spec.Having)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}

// HasSameTime reports whether two plans read an event's time in the same way.
func (p *Plan) HasSameTime(other *Plan) bool { return reflect.DeepEqual(p.Spec.Time, other.Spec.Time) }

// HasSameGrid reports whether two plans have the same fixed, sliding or cumulative windows, or none.
func (p *Plan) HasSameGrid(other *Plan) bool {
	return fmt.Sprint(p.Layout.Grid) == fmt.Sprint(other.Layout.Grid)
}

// HasSameKeys reports whether two plans have the same key columns, worked out in the same way.
func (p *Plan) HasSameKeys(other *Plan) bool { return p.keysText() == other.keysText() }

func (p *Plan) keysText() string {
	text := columnsText(p.Schema.Keys)
	for _, key := range p.Spec.GroupBy {
		if key.Name == "" {
			key = fieldColumn(key.Expr)
		}
		text += " " + canonical(key.Expr)
	}
	return text
}

func (p *Plan) stateText() string {
	a := p.Spec
	var text strings.Builder
	fmt.Fprintln(&text, p.Layout.Gap, p.Layout.MaxLength, p.Layout.Grid, p.keysText())
	fmt.Fprintln(&text, p.topText(), p.FillLimit, strings.ToLower(a.Fill), p.depth, p.NeedsPrior)
	nulls := slices.Sorted(slices.Values(a.Nulls))
	fmt.Fprintf(&text, "%q %q %q %q\n", a.Time, nulls, a.DecimalMark, canonical(a.Where))
	fmt.Fprintf(&text, "%q %q %d %s\n", a.Dedupe.Field, a.Dedupe.Attribute, p.within, canonicalColumns(a.Unnest))
	for _, used := range p.Lookups { // The job's folder may have been moved.
		fmt.Fprintln(&text, used.Name, filepath.Base(used.From), canonicalColumns(a.Lookups[used.Name].Match))
	}
	for _, field := range p.Fields {
		fmt.Fprintln(&text, field.Path, field.Kind)
	}
	for _, call := range p.Calls {
		fmt.Fprintln(&text, call.text, p.Arguments[call.Arguments].variant)
	}
	return text.String()
}

// canonical returns one spelling for all the ways to write an expression.
func canonical(text string) string {
	node, err := expr.Parse(text)
	if err != nil {
		return text
	}
	return node.String() + expr.Brackets(node)
}

func canonicalColumns(columns []spec.Column) (text string) {
	for _, column := range columns {
		text += fmt.Sprintf("%s: %q, ", column.Name, canonical(column.Expr))
	}
	return text
}
