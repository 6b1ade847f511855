package engine

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// Fingerprint changes whenever state that this plan stored would be misread by another.
func (p *Plan) Fingerprint() string { return p.FingerprintWith(0) }

// FingerprintWith returns the fingerprint that a journal of format 1 has, which depends on late.
//
// The text that is hashed is a stored form. Write each part out, and print no struct.
func (p *Plan) FingerprintWith(late int64) string {
	a := p.Spec
	grid := "<nil>"
	if p.Layout.Grid != nil {
		grid = p.Layout.Grid.String()
	}
	text := fmt.Sprintf("%d %s %d %d %s %d {%s %s %t} %s %d %s\n",
		BlockVersion, p.Layout.Type, p.Layout.Gap, p.Layout.MaxLength, grid, late,
		columnsText(p.Schema.Keys), columnsText(p.shape.measures), p.Schema.Sessions,
		p.topText(), p.FillLimit, a.Fill)
	for _, column := range slices.Concat(a.GroupBy, a.Measures, []spec.Column{{Expr: a.Having}}) {
		text += strings.Join(strings.Fields(column.Expr), "") + "\n"
	}
	for _, c := range p.shape.calls {
		text += c.text + "\n"
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}

func columnsText(columns []record.Column) string {
	texts := make([]string, len(columns))
	for i, c := range columns {
		texts[i] = "{" + c.Name + " " + c.Kind.String() + "}"
	}
	return "[" + strings.Join(texts, " ") + "]"
}

// shape is what the fingerprint says of a plan's measures.
type shape struct {
	measures []record.Column
	calls    []Call
}

// storedShape describes a Typed plan as if first(x) and its like read numbers wherever nothing tells their type.
// Stored fingerprints say that, and the accumulators are the same either way.
func (c *compiler) storedShape() shape {
	if c.Setting.Typed {
		numeric := compile(c.Definition(), nil, true)
		isSameForm := func(a, b Call) bool { return slices.Equal(a.Args, b.Args) }
		if len(numeric.found) == 0 && slices.EqualFunc(numeric.Calls, c.Calls, isSameForm) {
			c = numeric
		}
	}
	return shape{c.Schema.Measures, c.Calls}
}
