package read

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// These are Column for the expressions that take more than one kind. The column is of mixed kinds only if it has to be.

// TextsOrLists reads a String field, but gives a list as a JSON value. A cell has no type, so one that
// holds a JSON array is a list. An object is a fault.
func (r *Reader) TextsOrLists(field int, events []int32) (*column.Column, []Fault) {
	const untyped kindSet = 1<<nestedToken | 1<<cellToken | 1<<escapedCellToken
	out, _ := r.Column(field, events)
	spans, data := out.Spans, out.Data
	for i, span := range spans {
		if span.Len() == 0 || data[span.Start] != '[' && data[span.Start] != '{' {
			continue
		}
		text := span.In(data)
		switch kind := r.tokenOf(field, events[i]).kind; {
		case kind == nestedToken && text[0] == '{':
			r.refuse(field, events[i], notOneValue(text, r.fields[field].Path))
			out.Nulls[i] = true
		case kind == nestedToken || untyped.has(kind) && isArray(text):
			out.Set(i, record.JSONValue(text))
		}
	}
	return out, r.faults
}

// Lists reads a String field as JSON values that are lists. Like Items, it reads on through a text that holds one.
func (r *Reader) Lists(field int, events []int32) (*column.Column, []Fault) {
	out, _ := r.Column(field, events)
	for i, event := range events {
		text := strings.TrimSpace(out.Value(i).Text())
		t := r.tokenOf(field, event)
		switch {
		case IsMissing(text):
			out.Set(i, record.Value{})
		case t.kind == nestedToken && text[0] == '[' || isArray(text):
			out.Set(i, record.JSONValue(text))
		default:
			r.refuse(field, event, r.notAList(t))
			out.Set(i, record.Value{})
		}
	}
	return out, r.faults
}

func isArray(text string) bool { return strings.HasPrefix(text, "[") && json.Valid([]byte(text)) }

// NumbersOrFlags reads a Float field, but keeps a flag, or an integer that a float cannot hold, as it came.
func (r *Reader) NumbersOrFlags(field int, events []int32) (*column.Column, []Fault) {
	out, faults := r.Column(field, events)
	r.faults = slices.DeleteFunc(faults, func(fault Fault) bool {
		i, _ := slices.BinarySearch(events, fault.Event)
		r.useMarkOf(r.query.fieldPlaces[field], fault.Event)
		for _, kind := range []record.Kind{record.Int, record.Bool} {
			if v, err := r.convert(r.tokenOf(field, fault.Event), &Field{Kind: kind}); err == nil {
				out.Set(i, v)
				return true
			}
		}
		return false
	})
	return out, r.faults
}

func (r *Reader) tokenOf(field int, event int32) token {
	place := r.query.fieldPlaces[field]
	return *r.tables[place.table].at(int(r.rowIn(r.fields[field].List, event)), place.slot)
}

func (r *Reader) refuse(field int, event int32, err error) {
	r.fail(int(event), fieldError(r.fields[field].Path, err))
}
