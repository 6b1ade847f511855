package avro

import (
	"fmt"
	"math"
	"strings"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
)

// mostJSONBytes bounds a value as JSON, which repeats names and symbols that take no room in Avro.
const mostJSONBytes = 4 * read.MaxEventBytes

var errLargeJSON = fmt.Errorf("as JSON it is larger than the limit of %d MB", mostJSONBytes>>20)

// printer turns binary values into JSON.
type printer struct {
	scalarReader
	json read.JSONText
	// isWrapped asks for Avro's JSON encoding, and not plain JSON.
	isWrapped bool
}

// asJSON reads a value. The result lasts until the next call.
func (p *printer) asJSON(n *node) []byte {
	p.json.Spelt = p.json.Spelt[:0]
	p.print(n)
	return p.json.Spelt
}

func (p *printer) print(n *node) {
	if len(p.json.Spelt) > mostJSONBytes {
		p.fail(errLargeJSON)
		return
	}
	switch {
	case n.kind == recordKind:
		p.printRecord(n)
	case n.kind == arrayKind:
		p.printArray(n)
	case n.kind == mapKind:
		p.printMap(n)
	case n.kind == unionKind:
		p.printUnion(n)
	case p.isWrapped:
		p.printUnderlying(n)
	default:
		p.scalar(n, &p.json, nil, 0)
	}
}

func (p *printer) printRecord(n *node) {
	if !p.descend(len(n.fields)) {
		return
	}
	p.json.Add("{")
	for _, f := range n.fields {
		if !p.printMember(f.name, f.node) {
			return
		}
	}
	p.json.Add("}")
	p.depth--
}

func (p *printer) printMap(n *node) {
	p.json.Add("{")
	for range p.items {
		if !p.printMember(column.View(p.bytes()), n.items) {
			return
		}
	}
	p.json.Add("}")
}

func (p *printer) printMember(name string, n *node) (ok bool) {
	if p.err != nil {
		return false
	}
	p.json.BeginMember(name)
	p.print(n)
	if p.err != nil {
		p.path.inMember(name)
	}
	return p.err == nil
}

func (p *printer) printArray(n *node) {
	p.json.Add("[")
	for i := range p.items {
		p.json.BeginItem()
		p.print(n.items)
		if p.err != nil {
			p.path.inItem(i)
			return
		}
	}
	p.json.Add("]")
}

func (p *printer) printUnion(n *node) {
	i := p.index(len(n.branches), "union branch")
	if i < 0 {
		return
	}
	branch := n.branches[i]
	if !p.isWrapped || branch.kind == nullKind {
		p.print(branch)
		return
	}
	p.json.Add("{")
	p.printMember(branch.name, branch)
	p.json.Add("}")
}

// printUnderlying spells a scalar as Avro's JSON encoding does, which takes no notice of logical types.
func (p *printer) printUnderlying(n *node) {
	switch n.kind {
	case bytesKind, fixedKind:
		var letters strings.Builder
		for _, b := range p.binary(n) {
			letters.WriteRune(rune(b))
		}
		p.json.Quote(letters.String())
	case floatKind:
		p.printFloat(read.Widen(p.float()))
	case doubleKind:
		p.printFloat(p.double())
	default:
		p.scalar(&node{kind: n.kind, symbols: n.symbols}, &p.json, nil, 0)
	}
}

// namedFloats holds the floats that JSON has no number for, as Avro's Java library spells them.
var namedFloats = map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}

func (p *printer) printFloat(x float64) {
	for name, named := range namedFloats {
		if x == named || math.IsNaN(x) && math.IsNaN(named) {
			p.json.Quote(name)
			return
		}
	}
	p.json.Float(nil, 0, x)
}
