package read_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/read"
)

// readWith describes the first batch of a file, and then the same as JSON.
func readWith(content, list string, request read.Request) (asFile, asJSON string) {
	request.Fields, _ = fields(list)
	query := read.NewQuery(request)
	file, err := read.Open("f.csv", strings.NewReader(content), query)
	if err != nil {
		return describe(nil, err), ""
	}
	reader := read.NewReader(query)
	for batch := range batchesOf(file) {
		var exported read.Messages
		for _, object := range read.AsJSON(batch, query) {
			exported.Add(read.Message{Data: object})
		}
		events := readBatch(reader, batch, len(request.Fields))
		for i := range events {
			events[i].origin = batch.Origin(i)
		}
		return describe(events, nil), describe(readBatch(reader, &exported, len(request.Fields)), nil)
	}
	return "", ""
}

func TestColumnsNameAFileWithNoHeader(t *testing.T) {
	const both = `"a" 1.5 | "b" 2.5`
	for content, want := range map[string]string{
		"":                                        "",
		"1,a,1.5\n2,b,2.5\n":                      both,
		"\ufeff1,a,1.5\r\n\r\n2,b,2.5":            both,
		"1\ta\t1.5\n2\tb\t2.5\n":                  both,
		"1|a|1.5|\n2|b|2.5|\n":                    both,
		"1,5;a;1,5\n2,5;b;2,5\n":                  both,
		"\"x;y;z\",a,1.5\n\"x;y;z\",b,2.5\n":      both,
		"t,k,v\n1,a,1.5\n2,b,2.5\n":               both,
		"Title\n\"T\"; K; V\n1;a;1,5\n2;b;2,5\n":  both,
		"v,t,k\n1.5,1,a\n2.5,2,b\n":               both,
		"1,a,1.5\nt,k,v\n2,b,2.5\n":               both,
		"1,a,1.5\nT,K,V\n2,b,2.5\n":               both,
		"1,a,1.5\nx\nT,K,V\n2,b,2.5\n":            `"a" 1.5 | f.csv:2 the row has 1 cells… | "b" 2.5`,
		"1,k,1.5\n2,v,2.5\n":                      `"k" 1.5 | "v" 2.5`,
		"1,a\n2,b,2.5\n":                          `f.csv:1 the row has 2 cells where columns has 3 | "b" 2.5`,
		"1,a,1.5,x\n2,b,2.5,y\n":                  `error: f.csv: columns has 3 names, but the rows have 4 cells…`,
		"1;1.5\n2;2.5\n":                          `error: f.csv: columns has 3 names, but the rows have 2 cells…`,
		strings.Repeat("1,a,1.5\n", 60) + "t,k,v": strings.Repeat(`"a" 1.5 | `, 59) + `"a" 1.5`,
	} {
		got, _ := readWith(content, "k,v:float", read.Request{Columns: []string{"t", "k", "v"}})
		if !fits(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", content, got, want)
		}
	}
}

func TestAFileWithNoHeaderIsNamedAsSuch(t *testing.T) {
	for content, lacksHeader := range map[string]bool{
		"1772445600000,9.5,3\n1772445601000,9.6,4\n":               true,
		"1772445600000,9.5,3":                                      true,
		"a;1772445600;9,5\nb;1772445601;9,6\n":                     true,
		"2026-03-02 10:00,a,NA\n2026-03-02 10:01,b,1\n":            true,
		"1,a,1\n2,b,error\n3,c,3\n":                                true,
		"Mon Mar 02 10:00:05 2026\ta\tb\n":                         true,
		"\"1772445600\",\"a\",\"1\"\n\"1772445601\",\"b\",\"2\"\n": true,
		"1772445600,a,#DIV/0!\n1772445601,b,2\n":                   true,
		"Sales,,\n\n1772445600,a,1\n1772445601,b,2\n":              true,
		",5m_load,temp\n2026-03-02,5,6\n":                          false,
		"city,2026-03-01,2026-03-02\nRome,5,6\nOslo,7,8\n":         false,
		"time,1,2\n2026-03-02,5,6\n":                               false,
		"2026-03-02,,\nwhen,a,b\n1,2,3\n4,5,6\n":                   false,
		"Station,12\nHeight,34\nYear,2026\nwhen,a,b\n1,2,3\n":      false,
		"when,5m_load,15m_load\n1772445600,1,2\n1772445601,1,2\n":  false,
		"name,colour,size\nx,red,large\n":                          false,
		"lat,lon,height\n52.5,13.4,38\n\nwhen,a,b\n2026-03-02,1,2": false,
	} {
		file, err := read.Open("f.csv", strings.NewReader(content), noFields)
		if err != nil || file.LacksHeader() != lacksHeader || len(file.Columns()) != 3 {
			t.Errorf("%q has the columns %q; %v", content, file.Columns(), err)
		}
		got, _ := readWith(content, "ts", read.Request{})
		if fits(got, "error: f.csv: the file has no header; name its 3 columns…columns: [ts…") != lacksHeader {
			t.Errorf("%q gave %s", content, got)
		}
	}
}

func TestRowsReadTheSameAsJSON(t *testing.T) {
	for _, c := range []struct {
		content string
		mark    byte
		want    string
	}{
		{"k;v\n1,50;1.234\n1.234;2,5\n1.10;1.234,50\n", 0, `"1,50" 1234 | "1.234" 2.5 | "1.10" 1234.5`},
		{"k;v\na;1.234\nb;2.500\n", ',', `"a" 1234 | "b" 2500`},
		{"k;v\na;1,234\n", '.', `"a" 1234`},
		{"k;v\na;1,230\nb;0,125\n", ',', `"a" 1.23 | "b" 0.125`},
	} {
		asFile, asJSON := readWith(c.content, "k,v:float", read.Request{DecimalMark: c.mark})
		if asFile != c.want || asJSON != c.want {
			t.Errorf("%q gave %s, and as JSON %s", c.content, asFile, asJSON)
		}
	}
}

func TestBinaryFilesAreRefused(t *testing.T) {
	noise := make([]byte, 4000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It cannot fail.
	for content, want := range map[string]string{
		gzipped("PAR1\x15\x04k,v\na,1\n"):                          "it holds Parquet data…unpack it…",
		zstandard("Obj\x01\x04\x16avro.schema"):                    "it holds Avro data…",
		"BZh91AY&SY" + string(noise):                               "it is packed with bzip2…",
		"BZh11AY&SY" + string(noise):                               "it is binary…",
		gzipped(strings.Repeat("\x00", 257) + "ustar\n" + twoRows): "it is a tar archive…",
		strings.Repeat(",\n\x03abc\x10\x96\x01\x1d\x00\x00 A", 9):  "it is binary…",
		"{" + string(noise):                                        "it is binary…",
		"k\x00,\x00v\x00\n\x00":                                    "…UTF-16 with no byte-order mark…",
		"\x28\xb5\x2f\xfd\x00\x98\x01\x00\x00":                     "its zstd window is larger than the limit of 256 MB…",
		gzipped(twoRows) + "and then some more":                    "cannot unpack its gzip data…",
	} {
		for _, name := range []string{"f", "f.csv", "f.jsonl"} {
			if got := describe(readFile(name, content, "k")); !fits(got, "error: "+name+": "+want) {
				t.Errorf("%s with %.20q: %.200s", name, content, got)
			}
		}
	}
}

func TestPackedFilesThatAreCutShortSaySo(t *testing.T) {
	events := numbered(rand.New(rand.NewPCG(5, 6)), 0, 12_000)
	for _, text := range []string{twoRows, joined(events, "\n"), joined(events, ""), "[" + joined(events, ",") + "]"} {
		for _, packed := range []string{gzipped(text), zstandard(text)} {
			for length := len(packed) - 1; length >= 4; length -= 1 + len(packed)/50*min(1, (len(packed)-length)/9) {
				_, err := recordsOf(packed[:length])
				if err == nil || !fits(err.Error(), "f…: the file is cut short, in the middle of its …") {
					t.Fatalf("%d of the %d bytes of %.4q gave %v", length, len(packed), packed, err)
				}
			}
		}
	}
}

// failsOnce is a download that breaks, and then seems to have ended.
type failsOnce struct {
	*bytes.Reader
	err error
}

func (f *failsOnce) Read(buffer []byte) (int, error) {
	n, err := f.Reader.Read(buffer)
	if err != nil && f.err != nil {
		err = f.err
		f.err = nil
	}
	return n, err
}

func TestAFailedReadIsNeverTheEndOfAFile(t *testing.T) {
	broken := errors.New("broken")
	const event = `{"k":1}`
	for _, content := range []string{
		"", twoRows, strings.Repeat(event+"\n", 50_000), strings.Repeat(event, 50_000),
		strings.Repeat(event, 50_000) + "\n" + event, "[" + strings.Repeat(event+",\n", 50_000) + event + "]",
	} {
		file, err := read.Open("f", &failsOnce{bytes.NewReader([]byte(content)), broken}, noFields)
		for err == nil {
			_, err = file.Next(nil)
		}
		if !errors.Is(err, broken) {
			t.Errorf("%.20q gave %v", content, err)
		}
	}
}

func TestAHeaderInAnotherOrderFailsTheFile(t *testing.T) {
	const refused = " this line is a header with the columns in another order…"
	many := strings.Repeat("1,1,100\n", 40_000)
	for content, want := range map[string]string{
		"t,v,w\n1,1,100\nt,w,v\n1,100,1\n":                     "error: f.csv:3:" + refused,
		"t,v,w\n1,1,100\nw,v,t":                                "error: f.csv:3:" + refused,
		"t,v,w\r\n1,1,100\r\n\ufeff\"V\", T,W,\r\n1,1,100\r\n": "error: f.csv:3:" + refused,
		"t,v,w2\n1,1,100\nt,v,w2\n1,1,100\nw2,v,t\n":           "error: f.csv:5:" + refused,
		"t,v,w\n" + many + "t,w,v\n" + many:                    "error: f.csv:40002:" + refused,
		"t,v,w\n1,1,100\nt,v,w\nT,V,W\n":                       "",
		"t,v,w\n1,w,v\nw,w,w\n":                                "",
		"t,v,w\n1,1,\"a\nt,w,v\nb\"\n":                         "",
	} {
		_, err := readFile("f.csv", content, "t,v")
		if got := describe(nil, err); !fits(got, want) {
			t.Errorf("%.60q:\n got %s\nwant %s", content, got, want)
		}
	}
}

func TestAFirstCellInBracketsIsNotJSON(t *testing.T) {
	all, _ := fields("g")
	query := read.NewQuery(read.Request{Fields: all, Columns: []string{"g", "t", "v"}})
	for _, c := range []struct {
		name, content string
		isCSV         bool
	}{
		{"a.csv", "{A1B2},2026-03-02,1\n{C3},2026-03-02,2\n", true},
		{"-", "{A1B2};2026-03-02;1", true},
		{"a.tsv", "{\"a\":1}\t2026-03-02\t1\n{\"a\":2}\t2026-03-02\t1\n", true},
		{"a.csv", "[],2026-03-02,1\n", true},
		{"a.csv", "{A1,2026-03-02,1\n", true},
		{"a.csv", "{\"g\":1}\n{\"g\":2}\n", false},
		{"a.csv", "{\"g\":1},{\"g\":2},\n", false},
		{"a.csv", "{\n \"g\": 1\n}\n", false},
		{"-", "{\"g\":1},x\n{\"g\":2}\n", false},
	} {
		file, err := read.Open(c.name, strings.NewReader(c.content), query)
		if err != nil || (file.Columns() != nil) != c.isCSV {
			t.Errorf("%s with %q was misread; %v", c.name, c.content, err)
		}
	}
}

func TestEventsAboveAWiderHeaderAreNoTitle(t *testing.T) {
	got := describe(readFile("f.csv", "t,v\n2026-03-02,1\nt,w,v\n2026-03-02,100,2\n", "v"))
	if !fits(got, `"1" | f.csv:3 the row has more cells… | f.csv:4 the row has more cells…`) {
		t.Errorf("got %s", got)
	}
}

func TestEachColumnHasItsOwnDecimalMark(t *testing.T) {
	const content = "lat;price;cost;count\n52.52;12,50;1;7\n52.520;1.234;1,234;1.234\n"
	for list, want := range map[string]string{
		"lat:float,price:float": "52.52 12.5 | 52.52 1234",
		"cost:float":            "1 | …could have a decimal comma or a thousands separator…",
		"count:float":           "7 | …could have a decimal point or a thousands separator…",
	} {
		if got := describe(readFile("e.csv", content, list)); !fits(got, want) {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestAPointBeforeThreeDigitsIsNotTakenForDecimalAgainstTheSigns(t *testing.T) {
	for content, want := range map[string]string{
		"k;n\na;987\nb;1.234\n":          "987 | …could have a decimal point or a thousands separator…",
		"k;n\na;0.987\nb;1.234\n":        "0.987 | 1.234",
		"k\tn\na\t1.234.567\nb\t1.234\n": "1234567 | 1234",
	} {
		if got := describe(readFile("e.csv", content, "n:float")); !fits(got, want) {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func TestARejectedRowKeepsTheMarksOfItsColumns(t *testing.T) {
	all, _ := fields("lat:float,price:float")
	reader := newReader(all)
	file, err := read.Open("e.csv", strings.NewReader("lat;price\n52.52;12,50\n"), noFields)
	if err != nil {
		t.Fatal(err)
	}
	for batch := range batchesOf(file) {
		reader.Scan(batch)
	}
	layout := reader.RowLayout(0)
	reject := fmt.Sprintf(`{"cause":"late","origin":"e.csv:3","payload":"52.520;1.234","header":%q,"decimal_mark":%q}`,
		layout.Header, layout.DecimalMark)
	var rows read.Messages
	for opened := range read.NewEnvelopes("payload", nil, nil).NewOpener().Open(messages(reject)) {
		rows.Add(read.Message{Data: opened.Data, Decoder: opened.Decoder})
	}
	if got := describe(readBatch(reader, &rows, len(all)), nil); got != "52.52 1234" {
		t.Errorf("got %s by %+v", got, layout)
	}
}
