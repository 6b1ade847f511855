package job

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
)

func (d *decoder) text(n *node, path string) string {
	var text string
	d.scalar(reflect.ValueOf(&text).Elem(), n, path, nil)
	return text
}

func (d *decoder) scalar(v reflect.Value, n *node, path string, enum []string) {
	remedy := "if it is text, " + quoteIt
	if n.kind == null {
		remedy = "give it a value, or remove it"
	}
	if !d.expect(n, path, scalar, remedy) {
		return
	}
	problem := setScalar(v, strings.TrimRight(n.text, "\n"), enum)
	if problem != "" {
		d.fail(n.line, path, "%q is not %s", n.text, problem)
	}
}

// setScalar stores text in v or, if it cannot, says what text should have been.
func setScalar(v reflect.Value, text string, enum []string) string {
	lower := strings.ToLower(text)
	switch {
	case v.Kind() == reflect.Int:
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil || number < 0 {
			return "a whole number from 0 to 2147483647; write one such as 10"
		}
		v.SetInt(number)
	case v.Kind() == reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return "a number; write one such as 0.5"
		}
		v.SetFloat(number)
	case v.Kind() == reflect.Bool:
		if lower != "true" && lower != "false" {
			return "a truth value; write true or false"
		}
		v.SetBool(lower == "true")
	case len(enum) == 0:
		v.SetString(text)
	case slices.Contains(enum, lower):
		v.SetString(lower)
	default:
		return "one of the choices; " + mistake.Suggest(text, enum)
	}
	return ""
}
