package oracle

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// Event is the one shape of event that the oracle knows. A value left out is NULL.
type Event struct {
	// Time is the field t, in milliseconds since the epoch.
	Time int64
	// Nanos is how far past that millisecond it is.
	Nanos int32
	// Key is the string k.
	Key record.Value
	// X and Y are floats, N is an int, D a decimal and S a string.
	X, Y, N, D, S record.Value
	// ID is NULL if empty.
	ID string
	// item is what a lookup found when the event came.
	item Item
}

func (e Event) exactMillis() *big.Rat {
	return new(big.Rat).Add(big.NewRat(e.Time, 1), big.NewRat(int64(e.Nanos), 1e6))
}

// JSON returns the event as a JSON object.
func (e Event) JSON() []byte {
	id := record.Value{}
	if e.ID != "" {
		id = record.StringValue(e.ID)
	}
	data := fmt.Appendf(nil, `{"t":%d`, e.Time)
	if e.Nanos != 0 {
		data = fmt.Appendf(nil, `{"t":%s`, e.exactMillis().FloatString(6))
	}
	names := []string{"k", "x", "y", "n", "d", "s", "id"}
	for i, v := range []record.Value{e.Key, e.X, e.Y, e.N, e.D, e.S, id} {
		data = fmt.Appendf(data, ",%q:", names[i])
		if v.Kind() == record.Float && v.Float() != float64(int32(v.Float())) {
			// With no exponent, a long number would claim to be an exact integer.
			data = fmt.Appendf(data, "%.16e", v.Float())
		} else {
			data = v.AppendJSON(data)
		}
	}
	return append(data, '}')
}

// Lines returns events as JSON Lines.
func Lines(events []Event) (data []byte) {
	for _, e := range events {
		data = append(append(data, e.JSON()...), '\n')
	}
	return data
}

// Parse reads a script such as "15 foo@30:2.5 W=60". A word is an event, with an optional
// key, a time in seconds and an optional x, or a move of the watermark. The last step has no move.
func Parse(text string) []Step {
	script := []Step{{Watermark: -record.Forever}}
	for word := range strings.FieldsSeq(text) {
		last, e := &script[len(script)-1], Event{}
		if key, rest, keyed := strings.Cut(word, "@"); keyed {
			e.Key, word = record.StringValue(key), rest
		}
		word, moves := strings.CutPrefix(word, "W=")
		var value float64
		if n, _ := fmt.Sscanf(word, "%d:%g", &e.Time, &value); n == 2 {
			e.X = record.FloatValue(value)
		}
		e.Time *= 1000
		if moves {
			last.Watermark = e.Time
			script = append(script, Step{Watermark: e.Time})
		} else {
			last.Events = append(last.Events, e)
		}
	}
	return script
}

// exact returns a number with no rounding.
func exact(v record.Value) *big.Rat {
	switch v.Kind() {
	case record.Float:
		return new(big.Rat).SetFloat64(v.Float())
	case record.Int:
		return big.NewRat(v.Int(), 1)
	}
	number, _ := new(big.Rat).SetString(v.Text())
	return number
}

// compare orders the values of one column, NULL first.
func compare(a, b record.Value) int {
	switch {
	case a.IsNull() || b.IsNull():
		return cmp.Compare(a.Kind(), b.Kind())
	case a.Kind() == record.Float && b.Kind() == record.Float:
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind() == record.Timestamp:
		return a.Time().Compare(b.Time())
	case a.Kind() == record.Bool:
		return strings.Compare(a.String(), b.String())
	case a.Kind().Numeric():
		return exact(a).Cmp(exact(b))
	}
	return strings.Compare(a.Text(), b.Text())
}
