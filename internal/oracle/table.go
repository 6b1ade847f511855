package oracle

import (
	"fmt"

	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// Table is the one shape of lookup that the oracle knows. Its name is item.
type Table struct {
	// Path is the file that holds Lines.
	Path string
	// Code is the field that the column code must equal: s, or the undeclared k. If empty, the column is ignored.
	Code string
	// ByNumber says that the column number must equal n.
	ByNumber bool
	Items    []Item
}

// Item is a row of a Table. Code and Kind are strings, Number is an int, Weight a float and Price a decimal.
type Item struct{ Code, Number, Kind, Weight, Price record.Value }

func itemKind(e Event) record.Value   { return e.item.Kind }
func itemWeight(e Event) record.Value { return e.item.Weight }
func itemPrice(e Event) record.Value  { return e.item.Price }

func (t *Table) spec() spec.Lookup {
	lookup := spec.Lookup{From: t.Path}
	if t.Code != "" {
		lookup.Match = append(lookup.Match, spec.Column{Name: "code", Expr: t.Code})
	}
	if t.ByNumber {
		lookup.Match = append(lookup.Match, spec.Column{Name: "number", Expr: "n"})
	}
	return lookup
}

// Lines returns the table as JSON Lines. Numbers take turns in the spellings 7, 7.0 and "7".
func (t *Table) Lines() (data []byte) {
	for i, item := range t.Items {
		number := "null"
		if !item.Number.IsNull() {
			number = fmt.Sprintf([]string{`%d`, `%d.0`, `"%d"`}[i%3], item.Number.Int())
		}
		data = fmt.Appendf(data, `{"code":%s,"number":%s,"kind":%s,"weight":%s,"price":%s}`+"\n",
			item.Code.AppendJSON(nil), number,
			item.Kind.AppendJSON(nil), item.Weight.AppendJSON(nil), item.Price.AppendJSON(nil))
	}
	return data
}

// find returns the row that matches an event, or one of NULLs. isAsked is false if the event has a NULL to match.
func (t *Table) find(e Event) (item Item, isAsked, isFound bool) {
	code := e.S
	if t.Code == "k" {
		code = e.Key
	}
	if t.Code != "" && code.IsNull() || t.ByNumber && e.N.IsNull() {
		return Item{}, false, false
	}
	for _, item := range t.Items {
		if (t.Code == "" || code == item.Code) && (!t.ByNumber || e.N == item.Number) {
			return item, true, true
		}
	}
	return Item{}, true, false
}

// String describes the table for a test's message.
func (t *Table) String() string {
	if t == nil {
		return "none"
	}
	return fmt.Sprintf("%v\n%s", t.spec().Match, t.Lines())
}
