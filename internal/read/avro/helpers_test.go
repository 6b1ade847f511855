package avro_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	library "github.com/twmb/avro"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/avro"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// recordOf returns the schema of a record, from the names and types of its fields in turn.
func recordOf(name string, namesAndTypes ...string) string {
	var fields []string
	for i := 0; i < len(namesAndTypes); i += 2 {
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s}`, namesAndTypes[i], namesAndTypes[i+1]))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func arrayOf(items string) string { return `{"type":"array","items":` + items + `}` }

func mapOf(values string) string { return `{"type":"map","values":` + values + `}` }

func parse(definition string) *avro.Schema { return must(avro.Parse([]byte(definition))) }

func parseByLibrary(definition string) *library.Schema {
	return library.MustParse(definition, library.WithLaxNames(nil))
}

// request reads a list such as "item=items,item.sku,amount:float", in which the first is a list to unnest.
// A field with no kind is a string.
func request(list string) read.Request {
	var r read.Request
	r.Clock = must(timeformat.NewClock("", time.FixedZone("", 3600)))
	listOf := func(path string) *read.List {
		for _, l := range r.Lists {
			if path == l.Name || strings.HasPrefix(path, l.Name+".") {
				return l
			}
		}
		return nil
	}
	for item := range strings.SplitSeq(list, ",") {
		if name, path, isList := strings.Cut(item, "="); isList {
			r.Lists = append(r.Lists, &read.List{Name: name, Path: path, Parent: listOf(path)})
			continue
		}
		path, kindName, _ := strings.Cut(item, ":")
		kind := record.String
		for kindName != "" && kind.String() != kindName {
			kind++
		}
		r.Fields = append(r.Fields, read.Field{Path: path, List: listOf(path), Kind: kind, Clock: r.Clock})
	}
	return r
}

// tester reads batches for one request.
type tester struct {
	*read.Reader
	request read.Request
}

func newTester(list string) tester {
	r := request(list)
	return tester{read.NewReader(read.NewQuery(r)), r}
}

// events returns the malformed events' errors, and then the values or the error of each other event or item.
func (t tester) events(batch read.Records) (texts []string) {
	faults := t.Scan(batch)
	for _, fault := range faults {
		texts = append(texts, "error: "+fault.Err.Error())
	}
	events := t.WellFormed(faults)
	for _, list := range t.request.Lists {
		var items read.Items
		t.Items(list, events, &items)
		events = items.Events
	}
	values := map[int32][]string{}
	errs := map[int32]string{}
	for field := range t.request.Fields {
		column, faults := t.Column(field, events)
		for _, fault := range faults {
			errs[fault.Event] = cmp.Or(errs[fault.Event], "error: "+fault.Err.Error())
		}
		for i, event := range events {
			values[event] = append(values[event], string(column.Value(i).AppendJSON(nil)))
		}
	}
	for _, event := range events {
		texts = append(texts, cmp.Or(errs[event], strings.Join(values[event], " ")))
	}
	return texts
}

// message returns what becomes of one message, which is JSON if decoder is nil.
func message(list string, decoder read.Decoder, data []byte) string {
	return newTester(list).message(decoder, data)
}

func (t tester) message(decoder read.Decoder, data []byte) string {
	var batch read.Messages
	batch.Add(read.Message{Data: data, Decoder: decoder})
	return strings.Join(t.events(&batch), " | ")
}

// expect checks that got is want, in which … stands for any text.
func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if !fits(got, want) {
		t.Errorf("%s:\n got %.600s\nwant %s", what, got, want)
	}
}

func fits(got, want string) bool {
	start, rest, isWild := strings.Cut(want, "…")
	got, ok := strings.CutPrefix(got, start)
	for i := 0; ok && isWild && i <= len(got); i++ {
		if fits(got[i:], rest) {
			return true
		}
	}
	return ok && !isWild && got == ""
}
