package read_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// member returns the text that encoding/json finds under a name, as a string field holds it.
func member(object []byte, name string) (v record.Value) {
	var members map[string]json.RawMessage
	var text string
	_ = json.Unmarshal(object, &members) // Anything but an object has no members.
	switch raw := members[name]; {
	case raw == nil || string(raw) == "null":
		return v
	case json.Unmarshal(raw, &text) == nil:
		return record.StringValue(text)
	case json.Unmarshal(raw, new(json.Number)) == nil:
		return record.StringValue(numeral.Canonical(string(raw)))
	default:
		var compact bytes.Buffer
		_ = json.Compact(&compact, raw) // It was just read as JSON.
		return record.StringValue(compact.String())
	}
}

// FuzzJSON reads two events with one reader, since it remembers their shapes: as messages, and as lines of a file.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a":1.5e3,"b":{"c":"x\u00e9\n"},"z":[true,null,{}]}`, `{"a":"long enough text","b":{"c":-0.1}}`)
	f.Add(`{ "a" : "1" , "b" : [ ] }`, `{ "a" : "1" , "a" : null }`)
	f.Add(`{"a":1,"b":2}`, `{"a":1,"b":2,}`)
	f.Add(`{"a":1{"a":1}`, `{"b":"\ud83d\ude00\ud83d","a_name_that_is_longer_than_two_words":12345678901234567}`)
	f.Add(`{"a":`, `1}`)
	f.Add(`[{"a":1}, 2, {"b":"{\"c\":7.0}"}]`, `{"a":1} {"a":2}[]`)
	f.Fuzz(func(t *testing.T, first, second string) {
		const list = "a,b,b.c,a:float,a:int,a:decimal,a:bool,a:timestamp,a:any"
		all, _ := fields(list)
		payloads := slices.Repeat([]string{first, first, second}, 3)
		reader := newReader(all)
		var events []event
		for range 2 { // The second batch begins with shapes that are known.
			events = readBatch(reader, messages(payloads...), len(all))
			want := slices.Concat(eventsIn(first), eventsIn(first), eventsIn(second))
			if len(events) != 3*len(want) && !isTooDeep(events) {
				t.Fatalf("%q gave %d events, want %d", payloads, len(events), 3*len(want))
			}
			for i := 0; i < len(events) && !isTooDeep(events); i++ {
				checkJSON(t, want[i%len(want)], events[i])
			}
		}
		isLine := func(text string) bool {
			return strings.TrimSpace(text) != "" && !strings.ContainsAny(text, "\n\r\ufeff")
		}
		if !isLine(first) || !isLine(second) {
			return
		}
		lines, err := readFile("f.jsonl", `{"z":0}`+"\n"+strings.Join(payloads, "\n"), list)
		same := func(a, b event) bool {
			return slices.Equal(a.values, b.values) && fmt.Sprint(a.err) == fmt.Sprint(b.err)
		}
		if err != nil || !slices.EqualFunc(lines[1:], events, same) {
			t.Fatalf("as lines, %q gave %v, %v; as messages, %v", payloads, lines, err, events)
		}
	})
}

func isTooDeep(events []event) bool {
	return slices.ContainsFunc(events, func(e event) bool { return strings.Contains(fmt.Sprint(e.err), "nested deeper") })
}

// eventsIn returns the objects in a row, and the items of the arrays among them. Anything else is one event.
func eventsIn(payload string) (events []json.RawMessage) {
	decoder := json.NewDecoder(strings.NewReader(payload))
	for values := 0; ; values++ {
		var value json.RawMessage
		var items []json.RawMessage
		err := decoder.Decode(&value)
		switch {
		case err == io.EOF && values > 0:
			return events
		case err == nil && value[0] == '{':
			events = append(events, value)
		case err == nil && value[0] == '[' && json.Unmarshal(value, &items) == nil:
			events = append(events, items...)
		default:
			return []json.RawMessage{[]byte("malformed")}
		}
	}
}

func checkJSON(t *testing.T, data []byte, e event) {
	isWellFormed := e.values != nil
	if valid := json.Valid(data) && bytes.TrimSpace(data)[0] == '{'; valid != isWellFormed {
		t.Fatalf("%q is valid: %t, but gave %v", data, valid, e.err)
	}
	if !isWellFormed || !utf8.Valid(data) {
		return
	}
	want := []record.Value{member(data, "a"), member(data, "b"), e.values[2]}
	hasOnePlainB := bytes.Count(data, []byte("b")) == 1 && !bytes.Contains(data, []byte(`\u`))
	if hasOnePlainB && json.Valid([]byte(want[1].Text())) && strings.HasPrefix(want[1].Text(), "{") {
		want[2] = member([]byte(want[1].Text()), "c")
	}
	if !slices.Equal(e.values[:3], want) {
		t.Fatalf("%q gave %v, %v; want %v", data, e.values[:3], e.err, want)
	}
	var number struct{ A *float64 }
	if json.Unmarshal([]byte(`{"A":`+want[0].Text()+"}"), &number) != nil || number.A == nil {
		return
	}
	for _, v := range e.values[3:6] {
		if !v.IsNull() && v.Float() != *number.A && (v.Kind() != record.Decimal || math.Abs(v.Float()-*number.A) > 1e-9) {
			t.Fatalf("%q gave the %s %v", data, v.Kind(), v)
		}
	}
	if e.values[3].IsNull() && math.Abs(*number.A) < 1<<53 && len(want[0].Text()) < 400 && json.Valid([]byte(want[0].Text())) {
		t.Fatalf("%q gave no float: %v", data, e.err)
	}
}

// FuzzFile reads anything without a panic, and rows under a plain header as encoding/csv does.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{"1,2\n\"x\"\"\n\",\"\"\r\n", "a;b\n1,5;2\n", `[{"a":1},{"b":2}]`, "{\n\"a\": 1}", twoLines, gzipped(twoRows), "\xff\xfea\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"f", "f.csv", "f.json"} {
			_, _ = readFile(name, content, "a:float,b:timestamp") // Errors are fine.
		}
		reader := csv.NewReader(strings.NewReader(content))
		reader.FieldsPerRecord = 2
		rows, err := reader.ReadAll()
		if err != nil || !utf8.ValidString(content) || strings.Contains(content, "\ufeff") {
			return
		}
		// Mullion trims spaces, keeps a quoted CRLF, and passes over empty rows.
		tidy := func(cells ...string) string {
			return strings.NewReplacer(" ", "", "\r", "").Replace(strings.Join(cells, "\x00"))
		}
		var want, got []string
		for _, row := range rows {
			if strings.Trim(row[0]+row[1], " \",") != "" && tidy(row...) != tidy("left", "right") {
				want = append(want, tidy(row...))
			}
		}
		events, err := readFile("f.csv", "left,right\n"+content, "left,right")
		for _, e := range events {
			if err != nil || e.err != nil {
				t.Fatalf("%q: %v, %v", content, err, e.err)
			}
			if row := tidy(e.values[0].Text(), e.values[1].Text()); strings.Trim(e.values[0].Text()+e.values[1].Text(), " \",") != "" && row != tidy("left", "right") {
				got = append(got, row)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q gave %q, want %q", content, got, want)
		}
	})
}

func FuzzTime(f *testing.F) {
	f.Add("2026-01-31T12:00:00.5+01:00", "2026-01-31 12:01")
	f.Add("1769860800.5", "31.01.2026")
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, format := range []string{"", "unix_s", "unix_ns", "%d/%m/%Y %H:%M"} {
			used, _ := timeformat.NewClock(format, time.UTC)
			fresh := used
			_, _ = used.Parse(first) // Only what it leaves behind matters.
			got, err := used.Parse(second)
			if want, wantErr := fresh.Parse(second); (err == nil) != (wantErr == nil) || err == nil && got != want {
				t.Fatalf("%q after %q gave %d, %v; alone %d, %v", second, first, got, err, want, wantErr)
			}
			if want, wantErr := time.Parse(time.RFC3339, second); format == "" && wantErr == nil && err == nil && got != want.UnixMilli() {
				t.Fatalf("%q gave %d, want %d", second, got, want.UnixMilli())
			}
		}
	})
}
