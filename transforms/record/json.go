package record

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// AppendJSON appends v as a JSON value. Integers and decimals keep every digit.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case Null:
		return append(dst, "null"...)
	case Timestamp:
		return append(v.AppendText(append(dst, '"')), '"')
	case String:
		return appendQuoted(dst, v.text)
	}
	return v.AppendText(dst)
}

func appendQuoted(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			quoted, _ := json.Marshal(text) // A string always marshals.
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

// JSONEncoder returns a function that appends a row as one JSON object. The
// function is for one goroutine. _partial and _deleted appear only when true.
func (s Schema) JSONEncoder() func(dst []byte, r *Row) []byte {
	var labels [][]byte
	for _, c := range s.Columns() {
		labels = append(labels, append(appendQuoted([]byte{','}, c.Name), ':'))
	}
	var bounds []byte
	var start, end int64
	return func(dst []byte, r *Row) []byte {
		if bounds == nil || r.Start != start || r.End != end {
			from, to := r.Bounds()
			bounds = from.AppendJSON(append(bounds[:0], `{"window_start":`...))
			bounds = to.AppendJSON(append(bounds, `,"window_end":`...))
			start, end = r.Start, r.End
		}
		dst = append(dst, bounds...)
		for i, v := range r.Values {
			dst = v.AppendJSON(append(dst, labels[i]...))
		}
		dst = strconv.AppendInt(append(dst, `,"_events":`...), r.Events, 10)
		if r.Partial {
			dst = append(dst, `,"_partial":true`...)
		}
		if r.Deleted {
			dst = append(dst, `,"_deleted":true`...)
		}
		return append(dst, '}')
	}
}

// AppendJSON appends r as one JSON object. A payload that is not UTF-8 goes
// into payload_base64, so that every byte survives.
func (r Reject) AppendJSON(dst []byte) []byte {
	dst = appendQuoted(append(dst, `{"cause":`...), r.Cause)
	dst = appendQuoted(append(dst, `,"reason":`...), r.Reason)
	dst = appendQuoted(append(dst, `,"origin":`...), r.Origin)
	dst = appendQuoted(append(dst, `,"payload":`...), string(r.Payload))
	if !utf8.Valid(r.Payload) {
		encoded, _ := json.Marshal(r.Payload) // Bytes always marshal.
		dst = append(append(dst, `,"payload_base64":`...), encoded...)
	}
	return append(dst, '}')
}
