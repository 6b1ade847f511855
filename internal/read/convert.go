package read

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

func (d *Decoder) convert(v *record.Value, t *token, f *Field) (err error) {
	switch {
	case t.kind <= nullToken || t.kind == cellToken && t.text == "":
		*v = record.Value{}
		return nil
	case t.kind == typedToken:
		if *v = t.typed; v.Kind() == f.Kind || f.Kind == record.Any {
			return nil
		}
		t = &token{kind: stringToken, text: t.typed.String()}
	}
	switch f.Kind {
	case record.String:
		*v = record.StringValue(t.text)
		return checkUTF8(t.text)
	case record.Float:
		mark := byte('.')
		if t.kind != numberToken {
			mark = cmp.Or(d.decimalMark(), mark)
		}
		if x, ok := quickFloat(t.text, mark); ok {
			*v = record.FloatValue(x)
			return nil
		}
	case record.Timestamp:
		if millis, err := f.Clock.Parse(t.text); err == nil {
			*v = record.TimestampValue(millis)
			return nil
		}
	}
	*v, err = d.convertSlowly(t, f)
	return err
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

func (d *Decoder) convertSlowly(t *token, f *Field) (record.Value, error) {
	text := strings.TrimSpace(t.text)
	if f.Kind == record.Any && (t.kind == asciiToken || t.kind == stringToken || t.kind == nestedToken) {
		return record.StringValue(t.text), checkUTF8(t.text)
	}
	if IsMissing(text) {
		return record.Value{}, nil
	}
	switch {
	case f.Kind == record.Timestamp:
		millis, err := f.Clock.Parse(text)
		return record.TimestampValue(millis), err
	case f.Kind == record.Bool || t.kind == boolToken && f.Kind == record.Any:
		return parseBool(text)
	}
	var err error
	if t.kind != numberToken {
		text, err = plainNumber(text, d.decimalMark())
	}
	if f.Kind != record.Any {
		if err != nil {
			return record.Value{}, err
		}
		return parseNumber(text, f.Kind)
	}
	if err == nil && scanNumber(text, 0) == len(text) { // 007 is a code, not a number.
		for _, kind := range []record.Kind{record.Float, record.Int} {
			if number, err := parseNumber(text, kind); err == nil {
				return number, nil
			}
		}
	}
	return record.StringValue(t.text), checkUTF8(t.text)
}

func (d *Decoder) decimalMark() byte {
	if d.table != nil {
		return cmp.Or(d.mark, d.table.mark)
	}
	return d.mark
}

func checkUTF8(text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s is not UTF-8; save the input as UTF-8", quote(text))
	}
	return nil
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

// quickFloat reads a short plain number, for which one division is correctly rounded.
func quickFloat(text string, mark byte) (float64, bool) {
	digits, negative := strings.CutPrefix(text, "-")
	if len(digits) > 15 || digits == "" || len(digits) == 1 && digits[0] == mark {
		return 0, false
	}
	whole, places := int64(0), -1
	for i := range len(digits) {
		if c := digits[i] - '0'; c <= 9 {
			whole = whole*10 + int64(c)
		} else if digits[i] == mark && places < 0 {
			places = len(digits) - i - 1
		} else {
			return 0, false
		}
	}
	if negative {
		whole = -whole
	}
	if places <= 0 {
		return float64(whole), true
	}
	return float64(whole) / math.Pow10(places), true
}

var (
	anyNumber   = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	pointNumber = regexp.MustCompile(`^-?[1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+(\.\d*)?$`)
	commaNumber = regexp.MustCompile(`^-?([1-9]\d{0,2}([. '\x{a0}\x{202f}]\d{3})+|\d+)(,\d+([eE][-+]?\d+)?)?$`)
	fromPoint   = strings.NewReplacer(",", "", " ", "", "'", "", "\u00a0", "", "\u202f", "")
	fromComma   = strings.NewReplacer(",", ".", ".", "", " ", "", "'", "", "\u00a0", "", "\u202f", "")
)

// plainNumber respells a number that a person or a spreadsheet wrote, with a point and no grouping.
func plainNumber(written string, mark byte) (string, error) {
	if mark != ',' && scanNumber(written, 0) == len(written) {
		return written, nil
	}
	text := strings.Replace(strings.TrimPrefix(written, "+"), "−", "-", 1)
	comma := mark != '.' && commaNumber.MatchString(text)
	point := pointNumber.MatchString(text)
	switch {
	case comma && mark == ',':
		return fromComma.Replace(text), nil
	case anyNumber.MatchString(text):
		return text, nil
	case comma && point && strings.Contains(text, ","):
		return "", fmt.Errorf("%s could have a decimal comma or a thousands separator; set decimal_mark to comma or point", quote(written))
	case comma:
		return fromComma.Replace(text), nil
	case point:
		return fromPoint.Replace(text), nil
	}
	return "", fmt.Errorf("%s is not a number; if the field holds text, declare it as a string under fields", quote(written))
}

// parseNumber reads a number in plain spelling, and refuses to round an integer.
func parseNumber(text string, kind record.Kind) (record.Value, error) {
	const longest, widestDecimal = 400, 1e29
	if kind == record.Int {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return record.IntValue(n), nil
		}
	} else if kind == record.Decimal && len(text) < 20 {
		if d, err := udecimal.Parse(text); err == nil {
			return record.DecimalValue(d), nil
		}
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || len(text) > longest || kind != record.Float && math.Abs(x) >= widestDecimal {
		return record.Value{}, fmt.Errorf("%s is out of range for type %s", quote(text), kind)
	}
	if kind == record.Float {
		if math.Abs(x) >= 1<<53 && !strings.ContainsAny(text, ".eE") && strconv.FormatFloat(x, 'f', 0, 64) != text {
			return record.Value{}, fmt.Errorf("a float cannot hold %s exactly; declare the field as int or decimal under fields", quote(text))
		}
		return record.FloatValue(x), nil
	}
	exact := new(big.Rat)
	if x != 0 { // A huge negative exponent would be slow, and rounds to zero anyway.
		exact.SetString(text)
	}
	if kind == record.Decimal {
		return record.DecimalValue(udecimal.MustParse(exact.FloatString(record.DecimalPlaces))), nil
	}
	if !exact.IsInt() || !exact.Num().IsInt64() {
		return record.Value{}, fmt.Errorf("%s is not a 64-bit whole number; declare the field as float or decimal", quote(text))
	}
	return record.IntValue(exact.Num().Int64()), nil
}
