package record

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// AppendJSON appends v as a JSON value. Integers and decimals keep every digit.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case Float:
		return appendFloat(dst, v.Float())
	case String:
		return appendQuoted(dst, v.text)
	case Null:
		return append(dst, "null"...)
	case Timestamp:
		return append(v.AppendText(append(dst, '"')), '"')
	}
	return v.AppendText(dst)
}

// isPlain holds the bytes that make a JSON string need no escapes.
var isPlain = func() (plain [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

func appendQuoted(dst []byte, text string) []byte {
	for i := range len(text) {
		if !isPlain[text[i]] {
			quoted, _ := json.Marshal(text) // A string always marshals.
			return append(dst, quoted...)
		}
	}
	dst = append(dst, '"')
	dst = append(dst, text...)
	return append(dst, '"')
}

// JSONEncoder returns a function that appends a row as one JSON object. The
// function is for one goroutine. _partial and _deleted appear only when true.
func (s Schema) JSONEncoder() func(dst []byte, r *Row) []byte {
	var e jsonEncoder
	for _, c := range s.Columns() {
		e.labels = append(e.labels, append(appendQuoted([]byte{','}, c.Name), ':'))
	}
	return e.append
}

type jsonEncoder struct {
	labels [][]byte
	// bounds is the start of the last row, with its window, which goes from start to end.
	bounds     []byte
	start, end int64
}

func (e *jsonEncoder) append(dst []byte, r *Row) []byte {
	if e.bounds == nil || r.Start != e.start || r.End != e.end {
		start, end := r.Bounds()
		e.bounds = start.AppendJSON(append(e.bounds[:0], `{"`+WindowStartColumn+`":`...))
		e.bounds = end.AppendJSON(append(e.bounds, `,"`+WindowEndColumn+`":`...))
		e.start = r.Start
		e.end = r.End
	}
	dst = append(dst, e.bounds...)
	for i, label := range e.labels {
		dst = r.Values[i].AppendJSON(append(dst, label...))
	}
	dst = strconv.AppendInt(append(dst, `,"`+EventsColumn+`":`...), r.Events, 10)
	if r.Partial {
		dst = append(dst, `,"`+PartialColumn+`":true`...)
	}
	if r.Deleted {
		dst = append(dst, `,"`+DeletedColumn+`":true`...)
	}
	return append(dst, '}')
}

// AppendJSON appends r as one JSON object. A payload that is not UTF-8 goes
// into payload_base64, so that every byte survives. The members after those appear only if they have a value.
func (r Reject) AppendJSON(dst []byte) []byte {
	dst = appendQuoted(append(dst, `{"cause":`...), r.Cause)
	dst = appendQuoted(append(dst, `,"reason":`...), r.Reason)
	dst = appendQuoted(append(dst, `,"origin":`...), r.Origin)
	dst = appendQuoted(append(dst, `,"payload":`...), string(r.Payload))
	if !utf8.Valid(r.Payload) {
		encoded, _ := json.Marshal(r.Payload) // Bytes always marshal.
		dst = append(append(dst, `,"payload_base64":`...), encoded...)
	}
	for _, detail := range r.Details() {
		if !detail.Value.IsNull() {
			dst = appendQuoted(append(dst, ','), detail.Name)
			dst = detail.Value.AppendJSON(append(dst, ':'))
		}
	}
	return append(dst, '}')
}
