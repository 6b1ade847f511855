package read_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/mullion/mullion/internal/read"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // A buffer cannot fail.
	_ = w.Close()
	return packed.String()
}

func zstandard(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

const (
	twoLines = `{"k":"a","v":1.5}` + "\n" + `{"k":"b","v":2}` + "\n"
	twoRows  = "k,v\na,1.5\nb,2\n"
)

func TestEveryWayToSaveTheSameEvents(t *testing.T) {
	for name, content := range map[string]string{
		"plain.jsonl":           twoLines,
		"no last newline.jsonl": strings.TrimSpace(twoLines),
		"crlf.jsonl":            strings.ReplaceAll(twoLines, "\n", "\r\n"),
		"blank lines.jsonl":     "\n" + strings.ReplaceAll(twoLines, "\n", "\n \n"),
		"bom.jsonl":             "\ufeff" + twoLines,
		"joined boms.jsonl":     "\ufeff" + strings.Replace(twoLines, "\n", "\n\ufeff", 1),
		"utf16.jsonl":           utf16(unicode.LittleEndian, twoLines),
		"lines.jsonl.gz":        gzipped(twoLines),
		"joined.jsonl.gz":       gzipped(twoLines[:18]) + gzipped(twoLines[18:]),
		"lines.jsonl.zst":       zstandard(twoLines),
		"no extension":          twoLines,
		"misnamed.csv":          twoLines,
		"array.json":            `[{"k":"a","v":1.5},{"k":"b","v":2}]`,
		"two arrays.json":       `[{"k":"a","v":1.5}]` + "\n" + `[{"k":"b","v":2}]`,
		"pretty array.json":     "\ufeff[\r\n  {\r\n    \"k\": \"a\",\r\n    \"v\": 1.5\r\n  },\r\n  {\"k\": \"b\", \"v\": 2}\r\n]\r\n",
		"pretty objects.json":   "{\n  \"k\": \"a\",\n  \"v\": 1.5\n}\n{\n  \"k\": \"b\",\n  \"v\": 2\n}\n",
		"python.jsonl":          `{"k": "a", "v": 1.5, "other": [1, {"v": 9}]}` + "\n" + `{ "v" : "2" , "\u006b" : "b" }`,
		"plain.csv":             twoRows,
		"standard input":        twoRows,
		"no last newline.csv":   strings.TrimSpace(twoRows),
		"excel.csv":             "\ufeff" + strings.ReplaceAll(twoRows, "\n", "\r\n"),
		"old mac.csv":           strings.ReplaceAll(twoRows, "\n", "\r"),
		"unicode text.txt":      utf16(unicode.LittleEndian, "k\tv\r\na\t1.5\r\nb\t2\r\n"),
		"big endian.csv":        utf16(unicode.BigEndian, twoRows),
		"bom.csv.gz":            gzipped("\ufeff" + twoRows),
		"rows.csv.zst":          zstandard(twoRows),
		"tabs.tsv":              strings.ReplaceAll(twoRows, ",", "\t"),
		"bars.txt":              strings.ReplaceAll(twoRows, ",", "|"),
		"semicolons.csv":        "k;v\na;1,5\nb;2\n",
		"semicolons, point.csv": "k;v\na;1.5\nb;2\n",
		"quoted commas.csv":     "k,v\na,\"1,5\"\nb,2\n",
		"sep hint.csv":          "sep=;\nk;v\na;1,5\nb;2\n",
		"all quoted.csv":        "\"k\",\"v\"\r\n\"a\",\"1.5\"\r\n\"b\",\"2\"\r\n",
		"spaces.csv":            "k , v\na , 1.5\n \"b\" , 2\n",
		"capitals.csv":          "K,V\na,1.5\nb,2\n",
		"title.csv":             "Sales, by key\n# exported 2026-01-31\n\n" + twoRows,
		"padded title.csv":      "Sales,,\n,,\nk,v,\na,1.5,\nb,2,\n,,\n",
		"pandas index.csv":      ",k,v\n0,a,1.5\n1,b,2\n",
		"joined.csv":            "k,v\na,1.5\nk,v\nb,2\n",
		"joined boms.csv":       "\ufeffk,v\r\na,1.5\r\n\ufeffk,v\r\nb,2\r\n",
		"json in a cell.csv":    "k,v,more\na,1.5,\"[\n{\"\"x\"\":1}]\"\nb,2,\n",
		"par1.csv":              "PAR1,k,v\n1,a,1.5\n2,b,2\n",
		"sorted.csv":            "1.5,a\n2,b\nv,k\n",
		"numbers as names.csv":  "k,v,2025,2026\na,1.5,1,2\nb,2,3,4\n",
		"pzstd.zst":             "\x50\x2a\x4d\x18\x04\x00\x00\x00size" + zstandard(twoLines),
		"bracket first.txt":     "[id],k,v\n1,a,1.5\n2,b,2\n",
	} {
		if got := describe(readFile(name, content, "k,v:float")); got != `"a" 1.5 | "b" 2` {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAwkwardFiles(t *testing.T) {
	nested := func(depth int) string {
		return `{"k":"a","x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	long, tooLong := strings.Repeat("x", 3<<20), strings.Repeat("x", 2*read.MaxEventBytes+1<<20)
	for _, c := range []struct{ name, content, fields, want string }{
		{"empty.jsonl", "", "k", ""},
		{"empty.csv", "", "k", ""},
		{"empty.json", "[ ]", "k", ""},
		{"header.csv", "k,v\n", "k", ""},
		{"one column.csv", "k\na\nb c\n", "k", `"a" | "b c"`},
		{"quotes.csv", "k,v\n\"a,\"\"b\"\"\nc\",1\n5\" nail,2\n", "k,v:int", `"a,\"b\"\nc" 1 | "5\" nail" 2`},
		{"stray.csv", "k,v\n\"a,1\nb,2\n\"c\",3\n", "k,v:int", `stray.csv:2 a quoted cell… | "b" 2 | "c" 3`},
		{"unclosed.csv", "k,v\na,\"1\nb,2\n", "k,v:int", `unclosed.csv:2 a quoted cell… | "b" 2`},
		{"space after.csv", "k,v\n\"a\nb\" ,1\n", "k,v:int", `"a\nb" 1`},
		{"ragged.csv", "k,v\na\nb,2,3\nc,4\n", "k,v:int", `ragged.csv:2 the row has 1 cells… | ragged.csv:3 the row has more cells… | "c" 4`},
		{"lines.csv", "title\nk,v\n\"a\nb\",1\n\nc,x\n", "k,v:int", `"a\nb" 1 | lines.csv:6 field "v": "x" is not a number…`},
		{"missing.csv", "k,v\nNA,NA\n,\"\"\nb,\nc,#N/A\n", "k,v:float", `"NA" null | "b" null | "c" null`},
		{"twice.csv", "k,v,v\na,1,2\n", "k,v", `error: twice.csv: the header has two columns named "v"…`},
		{"names.csv", "@time,Unit Price,a.b\n1,2,3\n", "@time,unit_price,a.b,Unit Price", `"1" "2" "3" "2"`},
		{"names.jsonl", `{"@t":1,"a b":2,"c.d":3,"e":{"f.g":4,"h":[5,{"i":6}]}}`, "@t,a b,c.d,e.f.g,e.h[0],e.h[1].i,e.z", `"1" "2" "3" "4" "5" "6" null`},
		{"grouped.csv", "k;v\na;1.234,5\nb;1.234\n", "v:float", `1234.5 | 1234`},
		{"grouped.tsv", "k\tv\na\t1,234.5\nb\t1,234\n", "v:float", `1234.5 | 1234`},
		{"either.csv", "k,v\na,\"1,234\"\n", "v:float", `either.csv:2 …set decimal_mark…`},
		{"addresses.csv", "ip,v\n10.100.200.250,1.250\n", "v:float", `1.25`},
		{"dates.csv", "day;v\n31.01.2026;1,5\n", "day:timestamp,v:float", `"2026-01-31T00:00:00Z" 1.5`},
		{"latin1.csv", "k,v\nM\xfcller,1\n", "k", `latin1.csv:2 …is not UTF-8…`},
		{"latin1 first.csv", "\xfcber,k\n1,a\n", "k", `"a"`},
		{"cut.jsonl", "{\"k\":\"a\"\n[1]\n{\"k\":\"b\"}\n", "k", `cut.jsonl:1 not valid JSON… | cut.jsonl:2, item 1 not a JSON object… | "b"`},
		{"array first.jsonl", "[1]\r\n{\"k\":\"b\"}\r\n", "k", `array first.jsonl:1, item 1 not a JSON object… | "b"`},
		{"cut.json", `[{"k":"a"},{"k":`, "k", `error: cut.json:event 2: the file is cut short…`},
		{"comment.json", "// Sales\n[\n{\"k\":1},\n{\"k\":2}\n]", "k", `error: …line 1 has '/' where an event should begin`},
		{"open.json", `[{"k":"a"}`, "k", `error: open.json:event 2: the file is cut short…`},
		{"cut.jsonl.gz", gzipped(twoLines)[:30], "k", `error: cut.jsonl.gz: the file is cut short…`},
		{"book.xlsx", "PK\x03\x04", "k", `error: …export it as CSV…`},
		{"deep.jsonl", nested(read.MaxNesting) + "\n" + nested(read.MaxNesting+1), "k", `"a" | deep.jsonl:2 …nested deeper than the limit…`},
		{"long.jsonl", `{"x":"` + long + `","k":"a"}` + "\n" + `{"k":"b"}`, "k", `"a" | "b"`},
		{"long.csv", "k,x\na,\"" + long + "\n\"\nb,\n", "k", `"a" | "b"`},
		{"huge.jsonl", `{"x":"` + tooLong + "\"}\n{\"k\":\"b\"}\n{", "k", `huge.jsonl:1 …larger than the limit… | "b" | huge.jsonl:3 …`},
		{"huge.json", `[{"x":"` + tooLong + `"}]`, "k", `…larger than the limit…`},
	} {
		if got := describe(readFile(c.name, c.content, c.fields)); !fits(got, c.want) {
			t.Errorf("%s:\n got %.300s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestRecordsAcrossChunks(t *testing.T) {
	for name, form := range map[string]struct{ header, row, note string }{
		"quoted.csv":  {"n,note\n", "%d,\"one\n\"\"two\"\",\n\"\n", "one\n\"two\",\n"},
		"crlf.csv":    {"note,n\r\n", "\"\r\n\",\"%d\"\r\n", "\r\n"},
		"old mac.csv": {"n,note\r", "%d,x\r", "x"},
		"lines.jsonl": {"", `{"n":%d,"note":"é"}` + "\r\n", "é"},
	} {
		for padding := range 6 { // Each moves the chunks' edges to another byte of a record.
			const rows = 40_000
			content := bytes.NewBufferString(form.header)
			for n := range rows {
				if fmt.Fprintf(content, form.row, n); n == 0 {
					content.WriteString(strings.Repeat(form.row[len(form.row)-1:], padding))
				}
			}
			events, err := readFile(name, content.String(), "n:int,note")
			if err != nil || len(events) != rows {
				t.Fatalf("%s: %d events, %v", name, len(events), err)
			}
			for n, e := range events {
				if e.err != nil || e.values[0].Int() != int64(n) || e.values[1].Text() != form.note {
					t.Fatalf("%s: event %d is %s", name, n, e)
				}
			}
			perRow := max(1, strings.Count(form.row, "\n"))
			if want := fmt.Sprint(name, ":", min(len(form.header), 1)+padding+(rows-1)*perRow+1); events[rows-1].origin != want {
				t.Fatalf("the last event is at %s, want %s", events[rows-1].origin, want)
			}
		}
	}
}

func TestStrayQuoteInALargeFileSpoilsOneRow(t *testing.T) {
	const rows = 1_200_000 // More than the longest event, so the quote cannot be followed to the end.
	content := "k,v\n\"stray,1\n" + strings.Repeat("a,1234567\n", rows)
	file, err := read.Open("stray.csv", strings.NewReader(content), read.NewQuery(read.Request{Fields: []read.Field{{Path: "k"}}}))
	events := 0
	for chunk := range batchesOf(file) {
		events += chunk.Len()
	}
	if events != rows+1 {
		t.Errorf("%d events, want %d; %v", events, rows+1, err)
	}
}

// Each line here closes the cell of the line before and opens another, up to the end of the file.
func TestChainedStrayQuotesSpoilARowEach(t *testing.T) {
	const rows = 300_000 // Following each to the end would take minutes.
	events, err := readFile("chained.csv", "t,k,v\n0,a,b\n"+strings.Repeat("1,a\",\"b\n", rows), "k")
	if err != nil || len(events) != rows+1 || events[0].err != nil || events[rows].err == nil {
		t.Errorf("%d events, want %d; %v", len(events), rows+1, err)
	}
}

func TestPiecesHaveEachEventOnceAndItsLineNumber(t *testing.T) {
	content := "\ufeff{\"k\":1}\r\n\n" + strings.Repeat("{\"k\":2}\n", 40) +
		`{"k":"` + strings.Repeat("x", 9000) + "\"}\n{\n{}"
	list := func(files ...*read.File) (events []string) {
		for _, file := range files {
			for chunk := range batchesOf(file) {
				for i := range chunk.Len() {
					events = append(events, chunk.Origin(i)+" "+string(chunk.Payload(i)))
				}
			}
		}
		return events
	}
	for _, n := range []int{1, 2, 7, 500} {
		file, err := read.Open("f.jsonl", strings.NewReader(content), noFields)
		if err != nil || !file.CanSplit() {
			t.Fatal("it cannot be split: ", err)
		}
		pieces, err := file.Split(strings.NewReader(content), int64(len(content)), n)
		if got, want := list(pieces...), list(file); err != nil || len(want) != 44 || !slices.Equal(got, want) {
			t.Errorf("%d pieces have %d events, want %d; %v", n, len(got), len(want), err)
		}
	}
	for _, other := range []string{gzipped(twoLines), twoRows, `[{"k":1}]`, "{}\r{}\r"} {
		if file, err := read.Open("f", strings.NewReader(other), noFields); err != nil || file.CanSplit() {
			t.Errorf("%q must be read whole; %v", other, err)
		}
	}
}
