package read

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// convert returns a token's value as a field's kind, however it is spelt.
func (r *Reader) convert(t token, field *Field) (record.Value, error) {
	switch t.kind {
	case absentToken, nullToken:
		return record.Value{}, nil
	case brokenToken:
		return record.Value{}, r.errors[t.Start]
	case nestedToken:
		return convertNested(t.In(r.data), field)
	case escapedStringToken:
		return r.convertText(r.unescape(t, field), stringToken, field)
	case escapedCellToken:
		return r.convertText(r.textOf(t), cellToken, field)
	case bytesToken:
		return r.convertText(textOrBase64(t.In(r.data)), stringToken, field)
	case millisToken, nanosToken:
		if field.Kind == record.Timestamp {
			return convertInstant(t.instant())
		}
	}
	t = r.spelt(t)
	return r.convertText(t.In(r.data), t.kind, field)
}

// convertNested reads a list or an object.
func convertNested(text string, field *Field) (record.Value, error) {
	if field.Kind != record.Any && field.Kind != record.String || field.RefusesLists {
		return record.Value{}, notOneValue(text, field.Path)
	}
	if strings.ContainsAny(text, " \t\r\n") {
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(text)) // It has been scanned.
		text = compact.String()
	}
	v, err := parseString(text)
	if err == nil && field.Kind == record.Any {
		v = record.JSONValue(text)
	}
	return v, err
}

func notOneValue(text, path string) error {
	if text[0] == '[' {
		return fmt.Errorf("%s is a list; look in it with in, len, any or find, "+
			"or make an event of each item with unnest: {item: %s}", mistake.Quote(text), path)
	}
	return fmt.Errorf("%s is an object; name one of its fields, as in %s.NAME, or take its JSON with string(%[2]s)",
		mistake.Quote(text), path)
}

func textOrBase64(data string) string {
	if utf8.ValidString(data) {
		return data
	}
	return base64.StdEncoding.EncodeToString([]byte(data))
}

func convertInstant(at time.Time) (record.Value, error) {
	if at.Year() < 1 || at.Year() > 9999 {
		return record.Value{}, fmt.Errorf("the year %d is outside the years 1 to 9999", at.Year())
	}
	return record.TimeValue(at), nil
}

// unescape returns the text of a JSON string. Only a column of mixed kinds holds on to it, and so needs a copy.
func (r *Reader) unescape(t token, field *Field) string {
	if field.Kind == record.Any {
		return strings.Clone(r.textOf(t))
	}
	return r.textOf(t)
}

func (r *Reader) convertText(written string, kind tokenKind, field *Field) (record.Value, error) {
	isText := kind == asciiToken || kind == stringToken
	if field.Kind == record.String && kind == numberToken {
		return record.StringValue(numeral.Canonical(written)), nil
	}
	if field.Kind == record.String || field.Kind == record.Any && isText {
		return parseString(written)
	}
	text := strings.TrimSpace(written)
	if IsMissing(text) {
		return record.Value{}, nil
	}
	switch {
	case field.Kind == record.Timestamp:
		return r.parseTime(text, field)
	case field.Kind == record.Bool || field.Kind == record.Any && kind == boolToken:
		return parseBool(text)
	case field.Kind == record.Any:
		return r.numberOrString(written, kind)
	}
	plain, err := r.respell(text, kind)
	if err != nil && field.Clock.LooksLikeTime(text) {
		return record.Value{}, fmt.Errorf("%s is not a number; if the field holds times, "+
			"declare it as a timestamp under fields", mistake.Quote(text))
	}
	if err != nil {
		return record.Value{}, err
	}
	return numeral.Parse(plain, field.Kind)
}

// respell returns a number in plain spelling, which a JSON number has already.
func (r *Reader) respell(text string, kind tokenKind) (string, error) {
	if kind == numberToken {
		return text, nil
	}
	return numeral.Plain(text, cmp.Or(r.query.DecimalMark, r.columnMark))
}

// numberOrString reads a JSON number or a CSV cell for a field that has no type.
func (r *Reader) numberOrString(written string, kind tokenKind) (record.Value, error) {
	text := strings.TrimSpace(written)
	if first := text[0] | 0x20; first >= 'a' && first <= 'z' { // This spares most text the regular expressions.
		return parseString(written)
	}
	plain, err := r.respell(text, kind)
	if err != nil || !numeral.IsJSON(plain) || plain != text && numeral.IsAddress(text) { // 007 is a code, not a number.
		return parseString(written)
	}
	for _, kind := range []record.Kind{record.Float, record.Int} {
		if number, err := numeral.Parse(plain, kind); err == nil {
			return number, nil
		}
	}
	return parseString(written)
}

// ParseValue reads a text as a number or a flag, as it would be read in an event. It is NULL after an error.
func ParseValue(text string, kind record.Kind, decimalMark byte) (record.Value, error) {
	text = strings.TrimSpace(text)
	switch {
	case IsMissing(text):
		return record.Value{}, nil
	case kind == record.Bool:
		return parseBool(text)
	}
	plain, err := numeral.Plain(text, decimalMark)
	if err != nil {
		return record.Value{}, err
	}
	return numeral.Parse(plain, kind)
}

func parseString(text string) (record.Value, error) {
	if !utf8.ValidString(text) {
		return record.Value{}, fmt.Errorf("%s is not UTF-8; save the input as UTF-8", mistake.Quote(text))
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
	return record.Value{}, fmt.Errorf("%s is not true or false", mistake.Quote(text))
}
