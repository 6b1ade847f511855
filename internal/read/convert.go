package read

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// convert returns a token's value as a field's kind, however it is spelt.
func (r *Reader) convert(t token, field *Field) (record.Value, error) {
	switch t.kind {
	case absentToken, nullToken:
		return record.Value{}, nil
	case escapedStringToken:
		return r.convertText(r.unescape(t, field), stringToken, field)
	case escapedCellToken:
		return r.convertText(undoubleQuotes(t.In(r.data)), cellToken, field)
	case typedToken:
		v := r.typed[t.Start]
		if v.Kind() == field.Kind || field.Kind == record.Any {
			return v, nil
		}
		return r.convertText(v.String(), stringToken, field)
	}
	return r.convertText(t.In(r.data), t.kind, field)
}

// unescape returns the text of a JSON string. Only a column of mixed kinds holds on to it, and so needs a copy.
func (r *Reader) unescape(t token, field *Field) string {
	r.scratch = appendUnescaped(r.scratch[:0], r.data[t.Start:t.End])
	if field.Kind == record.Any {
		return string(r.scratch)
	}
	return column.View(r.scratch)
}

func (r *Reader) convertText(written string, kind tokenKind, field *Field) (record.Value, error) {
	isText := kind == asciiToken || kind == stringToken || kind == nestedToken
	if field.Kind == record.String || field.Kind == record.Any && isText {
		return parseString(written)
	}
	text := strings.TrimSpace(written)
	if IsMissing(text) {
		return record.Value{}, nil
	}
	switch {
	case field.Kind == record.Timestamp:
		millis, err := field.Clock.Parse(text)
		return record.TimestampValue(millis), err
	case field.Kind == record.Bool || field.Kind == record.Any && kind == boolToken:
		return parseBool(text)
	case field.Kind == record.Any:
		return r.numberOrString(written, kind)
	}
	plain, err := r.respell(text, kind)
	if err != nil {
		return record.Value{}, err
	}
	return parseNumber(plain, field.Kind)
}

// respell returns a number in plain spelling, which a JSON number has already.
func (r *Reader) respell(text string, kind tokenKind) (string, error) {
	if kind == numberToken {
		return text, nil
	}
	return plainNumber(text, cmp.Or(r.jobMark, r.fileMark))
}

// numberOrString reads a JSON number or a CSV cell for a field that has no type.
func (r *Reader) numberOrString(written string, kind tokenKind) (record.Value, error) {
	text := strings.TrimSpace(written)
	if first := text[0] | 0x20; first >= 'a' && first <= 'z' { // This spares most text the regular expressions.
		return parseString(written)
	}
	plain, err := r.respell(text, kind)
	if err != nil || !isJSONNumber(plain) { // 007 is a code, not a number.
		return parseString(written)
	}
	for _, kind := range []record.Kind{record.Float, record.Int} {
		if number, err := parseNumber(plain, kind); err == nil {
			return number, nil
		}
	}
	return parseString(written)
}

// IsMissing reports whether text is one of the ways to write "no value" where a number, time or flag belongs.
func IsMissing(text string) bool {
	if len(text) > 4 || text != "" && text[0]-'0' <= 9 {
		return false
	}
	switch strings.ToLower(text) {
	case "", "na", "n/a", "#n/a", "null", "nan", "none", `\n`:
		return true
	}
	return false
}

func parseString(text string) (record.Value, error) {
	if !utf8.ValidString(text) {
		return record.Value{}, fmt.Errorf("%s is not UTF-8; save the input as UTF-8", quote(text))
	}
	return record.StringValue(text), nil
}

func parseBool(text string) (record.Value, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return record.BoolValue(true), nil
	case "false", "f", "no", "n", "0":
		return record.BoolValue(false), nil
	}
	return record.Value{}, fmt.Errorf("%s is not true or false", quote(text))
}
