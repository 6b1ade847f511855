// Package numeral reads numbers in text, as JSON, people and spreadsheets spell them.
package numeral

import (
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/record"
)

var (
	anyNumber   = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	pointNumber = regexp.MustCompile(`^-?[1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+(\.\d*)?$`)
	commaNumber = regexp.MustCompile(`^-?([1-9]\d{0,2}([. '\x{a0}\x{202f}]\d{3})+|\d+)(,\d+([eE][-+]?\d+)?)?$`)
	fromPoint   = strings.NewReplacer(",", "", " ", "", "'", "", "\u00a0", "", "\u202f", "")
	fromComma   = strings.NewReplacer(",", ".", ".", "", " ", "", "'", "", "\u00a0", "", "\u202f", "")
)

// EitherMark stands for the decimal mark where there is reason to think that it may be a comma.
// It is unknown too, but 1.234 is then no longer taken to have a point.
const EitherMark = 0xff

// Plain respells a number that a person or a spreadsheet wrote, with a point and no grouping.
// mark is the decimal mark, or zero if that is unknown.
func Plain(written string, mark byte) (string, error) {
	if mark != ',' && mark != EitherMark && IsJSON(written) {
		return written, nil
	}
	text := strings.Replace(strings.TrimPrefix(written, "+"), "−", "-", 1)
	comma := mark != '.' && commaNumber.MatchString(text)
	point := pointNumber.MatchString(text)
	switch {
	case comma && mark == ',':
		return fromComma.Replace(text), nil
	case comma && mark == EitherMark && IsPlain(text) && strings.Contains(text, "."):
		return "", fmt.Errorf("%s could have a decimal point or a thousands separator; "+
			"set decimal_mark to comma or point", mistake.Quote(written))
	case IsPlain(text):
		return text, nil
	case comma && point && strings.Contains(text, ","):
		return "", fmt.Errorf("%s could have a decimal comma or a thousands separator; "+
			"set decimal_mark to comma or point", mistake.Quote(written))
	case comma:
		return fromComma.Replace(text), nil
	case point:
		return fromPoint.Replace(text), nil
	}
	return "", fmt.Errorf("%s is not a number; if the field holds text, declare it as a string under fields",
		mistake.Quote(written))
}

// Canonical returns the one spelling of a JSON number, so that 7, 7.0 and 7e0 are one key.
func Canonical(text string) string {
	const widest = 40
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(text), "e")
	if hasExponent {
		power, err := strconv.Atoi(exponent)
		if err != nil || max(power, -power, len(mantissa)) > widest {
			return text
		}
		exact, _ := new(big.Rat).SetString(text) // It is a JSON number.
		text = exact.FloatString(2 * widest)
	}
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "-0" {
		return "0"
	}
	return text
}

func outOfRange(text string, kind record.Kind) error {
	return fmt.Errorf("%s is out of range for type %s", mistake.Quote(text), kind)
}

// Parse reads a number in plain spelling, and refuses to round an integer.
func Parse(text string, kind record.Kind) (record.Value, error) {
	const longest, widestDecimal = 400, 1e29
	if kind == record.Int {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return record.IntValue(n), nil
		}
	} else if kind == record.Decimal && len(text) <= mostDigits {
		if d, err := udecimal.Parse(text); err == nil {
			return record.DecimalValue(d), nil
		}
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || len(text) > longest || kind != record.Float && math.Abs(x) > widestDecimal {
		return record.Value{}, outOfRange(text, kind)
	}
	if kind == record.Float {
		isLargeInteger := math.Abs(x) >= 1<<53 && !strings.ContainsAny(text, ".eE")
		if isLargeInteger && strconv.FormatFloat(x, 'f', 0, 64) != text {
			return record.Value{}, fmt.Errorf("a float cannot hold %s exactly; "+
				"declare the field as int or decimal under fields", mistake.Quote(text))
		}
		return record.FloatValue(x), nil
	}
	exact := new(big.Rat)
	if x != 0 { // A huge negative exponent would be slow, and rounds to zero anyway.
		exact.SetString(text)
	}
	if kind == record.Decimal {
		rounded := record.DecimalValue(udecimal.MustParse(exact.FloatString(record.DecimalPlaces)))
		if rounded.IsNull() {
			return rounded, outOfRange(text, kind)
		}
		return rounded, nil
	}
	if !exact.IsInt() || !exact.Num().IsInt64() {
		return record.Value{}, fmt.Errorf("%s is not a 64-bit whole number; declare the field as float or decimal",
			mistake.Quote(text))
	}
	return record.IntValue(exact.Num().Int64()), nil
}

// IsPlain reports whether text is a number with no grouping, whose decimal mark, if any, is a point.
func IsPlain(text string) bool { return anyNumber.MatchString(text) }

// FitsPoint reports whether text is a number where the decimal mark is a point.
func FitsPoint(text string) bool { return IsPlain(text) || pointNumber.MatchString(text) }

// FitsComma reports whether text is a number where the decimal mark is a comma.
func FitsComma(text string) bool { return commaNumber.MatchString(text) }

// IsNumber reports whether text is a number by either decimal mark. It is quick for most other texts.
func IsNumber(text string) bool {
	isForeign := func(r rune) bool { return (r < '0' || r > '9') && !strings.ContainsRune("+-.,eE '\u00a0\u202f", r) }
	if strings.ContainsFunc(text, isForeign) {
		return false
	}
	unsigned := strings.TrimPrefix(text, "+")
	return IsJSON(text) || FitsPoint(unsigned) || FitsComma(unsigned)
}

// IsAddress reports whether a text that could pass for a number is an IP address or an international phone number.
func IsAddress(text string) bool {
	const shortestPhone = len("+12345678")
	if strings.HasPrefix(text, "+") {
		return len(text) >= shortestPhone && !strings.ContainsAny(text, ".,")
	}
	if strings.Count(text, ".") != 3 {
		return false
	}
	_, err := netip.ParseAddr(text)
	return err == nil
}

// IsDoubtful reports whether text is one number by a decimal point and another by a comma, as 1,234 and 1.234 are.
func IsDoubtful(text string) bool {
	const afterMark = 3
	hasMark := len(text) > afterMark && strings.IndexByte(".,", text[len(text)-1-afterMark]) >= 0
	return hasMark && FitsPoint(text) && FitsComma(text)
}
