package read_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/read"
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
	default:
		return record.StringValue(string(raw))
	}
}

// FuzzJSON reads two events with one decoder, since it remembers the shape of the first.
func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":1.5e3,"b":{"c":"x\u00e9\n"},"z":[true,null,{}]}`), []byte(`{"a":"long enough text","b":{"c":-0.1}}`))
	f.Add([]byte(`{ "a" : "1" , "b" : [ ] }`), []byte(`{ "a" : "1" , "a" : null }`))
	f.Add([]byte(`{"a":1,"b":2}`), []byte(`{"a":1,"b":2,}`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		all, _ := fields("a,b,b.c,a:float,a:int,a:decimal,a:bool,a:timestamp,a:any")
		decoder := read.NewDecoder(all, 0)
		for _, data := range [][]byte{first, second, first} {
			err := decoder.JSON(data)
			if err != nil && strings.Contains(err.Error(), "nested deeper") {
				continue
			}
			if valid := json.Valid(data) && bytes.TrimSpace(data)[0] == '{'; valid != (err == nil) {
				t.Fatalf("%q is valid: %t, but gave %v", data, valid, err)
			}
			if err != nil || !utf8.Valid(data) {
				continue
			}
			want := []record.Value{member(data, "a"), member(data, "b"), decoder.Values[2]}
			err = decoder.Convert(0, 3)
			if want[2] = decoder.Values[2]; strings.HasPrefix(want[1].Text(), "{") && bytes.Count(data, []byte("b")) == 1 && bytes.Contains(data, []byte(`"b":{`)) && !bytes.Contains(data, []byte(`\u`)) {
				want[2] = member([]byte(want[1].Text()), "c")
			}
			if err != nil || !slices.Equal(decoder.Values[:3], want) {
				t.Fatalf("%q gave %v, %v; want %v", data, decoder.Values[:3], err, want)
			}
			var number struct{ A *float64 }
			isNumber := json.Unmarshal([]byte(`{"A":`+want[0].Text()+"}"), &number) == nil && number.A != nil
			for i := 3; i < len(all); i++ {
				if err := decoder.Convert(i, i+1); i == 3 && isNumber && err == nil && decoder.Values[i].Float() != *number.A {
					t.Fatalf("%q gave the number %v", data, decoder.Values[i])
				}
			}
		}
	})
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
			used, _ := read.NewClock(format, time.UTC)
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
