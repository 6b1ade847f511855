package record_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

func values[T any](wrap func(T) record.Value, all ...T) (list []record.Value) {
	for _, x := range all {
		list = append(list, wrap(x))
	}
	return list
}

func decimal(text string) record.Value { return record.DecimalValue(udecimal.MustParse(text)) }

// ascending holds values of each kind, in order.
var ascending = [][]record.Value{
	values(record.StringValue, "", "\x00", "\x00\x00", "\x00\xff", "a", "a\x00", "a\x00b", "ab", "é", "\xff"),
	values(record.IntValue, math.MinInt64, -1, 0, 255, 1<<53, 1<<53+1, math.MaxInt64),
	values(record.FloatValue, -math.MaxFloat64, -1, -5e-324, 0, 5e-324, 0.1, math.MaxFloat64),
	values(record.BoolValue, false, true),
	{
		record.TimestampValue(-1), record.PreciseTimestampValue(-1, 999_999), record.TimestampValue(0),
		record.PreciseTimestampValue(0, 1), record.PreciseTimestampValue(0, 255), record.PreciseTimestampValue(0, 256),
		record.TimestampValue(1_750_000_000_000),
	},
}

func TestKeysSortAsTheirValuesDo(t *testing.T) {
	for _, list := range ascending {
		list = append([]record.Value{{}}, list...)
		for i, a := range list {
			for j, b := range list {
				keyA, keyB := record.StringValue("z").Encode(a.Encode(nil)), record.Value{}.Encode(b.Encode(nil))
				if want := cmp.Compare(i, j); record.Compare(a, b) != want || i != j && bytes.Compare(keyA, keyB) != want {
					t.Errorf("%q and %q are out of order", a, b)
				}
			}
		}
	}
}

func TestNumbersCompareAcrossKinds(t *testing.T) {
	list := []record.Value{decimal("-10"), record.FloatValue(-9.5), decimal("2"), decimal("10"), record.FloatValue(1 << 53), record.IntValue(1<<53 + 1), record.IntValue(math.MaxInt64), record.FloatValue(1 << 63), record.FloatValue(1e300)}
	for i, a := range list {
		for j, b := range list {
			if record.Compare(a, b) != cmp.Compare(i, j) {
				t.Errorf("%s and %s are out of order", a, b)
			}
		}
	}
}

func TestRowsSurviveABatch(t *testing.T) {
	schema := record.Schema{Keys: make([]record.Column, 1), Measures: make([]record.Column, 1)}
	all := append(slices.Concat(ascending...), record.Value{}, decimal("-1.5"), record.JSONValue("[]"))
	var want []record.Row
	var encoded []byte
	for i, key := range all {
		for j, measure := range all {
			want = append(want, record.Row{Start: -record.Forever, End: int64(i), Values: []record.Value{key, measure}, Events: int64(63 + j), Partial: i%2 == 0, Deleted: i%3 == 0})
			encoded = schema.AppendRow(encoded, &want[len(want)-1])
		}
	}
	for row := range schema.Rows(encoded) {
		if !reflect.DeepEqual(*row, want[0]) {
			t.Fatalf("got %v, want %v", *row, want[0])
		}
		want = want[1:]
	}
	if len(want) > 0 {
		t.Errorf("%d rows are missing", len(want))
	}
}

func TestJSON(t *testing.T) {
	for want, v := range map[string]record.Value{
		`null`: record.FloatValue(math.NaN()), `0`: record.FloatValue(math.Copysign(0, -1)), `1e+21`: record.FloatValue(1e21), `1e-07`: record.FloatValue(1e-7),
		`0.1`: record.FloatValue(0.1), `9007199254740993`: record.IntValue(1<<53 + 1), `-0.000000001`: decimal("-0.0000000005"), `1.5`: decimal("1.500"),
		`-9223372036854775808`: record.DecimalAs(record.Int, record.IntValue(math.MinInt64).Decimal()),
		`"a\"\n"`:              record.StringValue("a\"\n"), `[1]`: record.JSONValue("[1]"), `"1969-12-31T23:59:59.999Z"`: record.TimestampValue(-1),
	} {
		if got := v.AppendJSON(nil); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	encode := record.Schema{Measures: []record.Column{{Name: "n"}}}.JSONEncoder()
	for want, row := range map[string]record.Row{
		`{"window_start":"1970-01-01T00:00:00Z","window_end":"1970-01-01T00:01:00Z","n":null,"_events":2}`: {End: 60_000, Events: 2},
		`{"window_start":null,"window_end":null,"n":null,"_events":0,"_partial":true,"_deleted":true}`:     {Start: -record.Forever, End: record.Forever, Partial: true, Deleted: true},
	} {
		row.Values = make([]record.Value, 1)
		if string(encode(nil, &row)) != want {
			t.Errorf("got %s, want %s", encode(nil, &row), want)
		}
	}
}

func TestRejectKeepsEveryByte(t *testing.T) {
	reject := record.Reject{Cause: record.Malformed, Payload: []byte("\xff\x00\"")}
	var got struct {
		Payload []byte `json:"payload_base64"`
	}
	if err := json.Unmarshal(reject.AppendJSON(nil), &got); err != nil || !bytes.Equal(got.Payload, reject.Payload) {
		t.Errorf("got %q, %v", got.Payload, err)
	}
}

func TestTimesPrintAsFineAsTheyAre(t *testing.T) {
	for _, text := range []string{
		"2026-03-02T10:00:05Z", "2026-03-02T10:00:05.100Z", "2026-03-02T10:00:05.000100Z",
		"1969-12-31T23:59:59.999999990Z", "9999-12-31T23:59:59.999999999Z",
	} {
		at, err := time.Parse(time.RFC3339, text)
		if v := record.TimeValue(at); err != nil || v.String() != text || !v.Time().Equal(at) {
			t.Errorf("%s became %s, %v", text, v, err)
		}
	}
}

func TestDecimalsPast29DigitsAreNull(t *testing.T) {
	nines := strings.Repeat("9", 29)
	for text, want := range map[string]string{
		nines: nines, "-" + nines + ".999999999": "-" + nines + ".999999999",
		nines + "0": "", "-" + nines + "0": "", nines + ".9999999995": "",
	} {
		if got := decimal(text); got.String() != want || got.IsNull() != (want == "") {
			t.Errorf("%s became %q", text, got)
		}
	}
}
