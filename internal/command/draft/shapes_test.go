package draft_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/command/draft"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/pipelines/job"
)

// lines makes so many lines of a pattern. In each, # is its number from 10 on, and ~ is a, b or c.
func lines(count int, pattern string) string {
	var text strings.Builder
	for n := range count {
		text.WriteString(strings.NewReplacer("#", strconv.Itoa(10+n), "~", "abc"[n%3:n%3+1]).Replace(pattern) + "\n")
	}
	return text.String()
}

// wrapped puts each of some events into an envelope, in place of its @.
func wrapped(envelope, events string, encode func(string) string) string {
	var text strings.Builder
	for i, event := range strings.Split(strings.TrimSpace(events), "\n") {
		text.WriteString(strings.NewReplacer("@", encode(event), "#", strconv.Itoa(10+i)).Replace(envelope) + "\n")
	}
	return text.String()
}

func asBase64(text string) string { return `"` + base64.StdEncoding.EncodeToString([]byte(text)) + `"` }

func asCell(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

func asIs(text string) string { return text }

const (
	reading = `{"ts":"2026-03-02T10:#:00Z","device":"~","temp":#.5}`
	otelLog = `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},` +
		`"scopeLogs":[{"scope":{"name":"web"},"logRecords":[{"timeUnixNano":"17724456#000000000",` +
		`"observedTimeUnixNano":"17724456#500000000","severityNumber":9,"severityText":"~",` +
		`"body":{"stringValue":"page #"},"attributes":[{"key":"ms","value":{"intValue":"#"}}]}]}]}]}`
	otelSpan = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"~","startTimeUnixNano":"17724456#000000000",` +
		`"endTimeUnixNano":"17724456#900000000","events":[{"timeUnixNano":"17724456#100000000","name":"x"}]}]}]}]}`
	ga4 = `{"event_date":"20260302","event_timestamp":"17724456#000000","event_name":"~","user_pseudo_id":"#.1",` +
		`"event_params":[{"key":"ms","value":{"int_value":"#"}},{"key":"page","value":{"string_value":"/"}}],` +
		`"user_properties":[{"key":"k","value":{"set_timestamp_micros":"17724455#000000"}}],` +
		`"user_first_touch_timestamp":"17624456#000000","items":[]}`
	items = `"items":[{"sku":"~","qty":#,"price":2.5},{"sku":"z","qty":1,"price":#}]`
)

func TestLists(t *testing.T) {
	records := strings.ReplaceAll(strings.TrimSpace(lines(30, reading)), "\n", ",\n")
	for name, c := range map[string][]string{
		"records": {
			"{\"records\":[\n" + records + "\n]}",
			"unnest:\n  record: records\n", "field: record.ts", "[record.device]", "mean(record.temp)", "!CHECK",
		},
		"records under data": {`{"data":[` + records + "]}", "  item: data\n", "!payload"},
		"an export with its own time": {
			`{"generated":"2026-03-03T00:00:00Z","total":30,"entries":[` + records + "]}",
			"  entry: entries\n", "field: entry.ts", "!(total)", "CHECK",
		},
		"a device's batch": {
			lines(30, `{"device":"~","sent_at":"2026-03-02T11:#:00Z","battery":#,"readings":[{"t":17724456#,"v":#}]}`),
			"  reading: readings\n", "field: reading.t", "[device]", "mean(reading.v)", "!(battery)",
			"CHECK: each item",
		},
		"logs": {
			lines(30, otelLog),
			"  resource_log: resourceLogs\n  scope_log: resource_log.scopeLogs\n  log_record: scope_log.logRecords\n",
			"field: log_record.timeUnixNano", "unix_ns", "[log_record.severityText]", "!: log_record.attributes",
		},
		"spans": {lines(30, otelSpan), "field: span.startTimeUnixNano", "  # event: span.events"},
		"GA4":   {lines(30, ga4), "field: event_timestamp", "unix_us", "[event_name]", "!unnest"},
		"GA4 with a purchase": {
			lines(30, ga4) + strings.Replace(lines(1, ga4), `"items":[]`, strings.TrimSpace(lines(1, items)), 1),
			"# unnest:\n#   item: items\n", "!\nunnest",
		},
		"orders with amounts": {
			lines(30, `{"ts":17724456#,"amount":#,"history":[{"at":17724457#}],`+items+`}`),
			"sum(amount)", "#   item: items\n", "!\nunnest",
		},
		"orders with none": {
			lines(30, `{"ts":17724456#,"order_id":#,`+items+`}`),
			"\nunnest:\n  item: items\n", "field: ts", "[item.sku]", "sum(item.qty)", "item.price: decimal", "CHECK",
		},
		"a name that is taken": {
			lines(3, `{"item":"x","line items":[{"ts":17724456#,"net weight":#}]}`),
			"  line_item: \"`line items`\"", "`line_item.net weight`",
		},
		"a list that hides a field": {lines(3, `{"item":"x","items":[{"ts":17724456#}]}`), "  item_2: items"},
		"a list in a string": {
			wrapped(`{"n":#,"body":@}`, lines(3, `{"rows":[`+reading+`]}`), strconv.Quote), "  row: body.rows",
		},
		"lists of values": {lines(3, `{"ts":17724456#,"tags":["~"],"xy":[#,2]}`), "!unnest", "!tags"},
		"batched lines":   {lines(15, "["+reading+","+reading+"]") + lines(3, reading+reading), "from 36 ", "[device]"},
	} {
		t.Run(name, func(t *testing.T) { wantJob(t, "sample", c[0], c[1:]...) })
	}
}

func TestEnvelopes(t *testing.T) {
	const (
		push = `{"message":{"data":@,"attributes":{"site":"x"},"messageId":"#","publishTime":"2026-03-02T11:#:00Z"},` +
			`"subscription":"projects/p/subscriptions/s"}`
		table = `{"subscription_name":"s","message_id":"#","publish_time":"2026-03-02 11:#:00 UTC","data":@,` +
			`"attributes":"{\"device\":\"d\"}"}`
	)
	readings := lines(30, reading)
	for name, c := range map[string][]string{
		"push":           {wrapped(push, readings, asBase64), "payload: message.data", "_attributes.site", "!CHECK"},
		"table of text":  {wrapped(table, readings, strconv.Quote), "payload: data", "!CHECK"},
		"table of JSON":  {wrapped(table, readings, asIs), "payload: data"},
		"table of bytes": {wrapped(table, readings, asBase64), "payload: data"},
		"table as CSV":   {"message_id,data\n" + wrapped("#,@", readings, asCell), "payload: data"},
		"batches":        {wrapped(table, lines(30, "["+reading+"]"), asIs), "payload: data"},
		"no metadata":    {wrapped(`{"data":@}`, readings, asBase64), "payload: data", "CHECK"},
		"rejects":        {wrapped(`{"cause":"late","reason":"r","origin":"o","payload":@}`, readings, strconv.Quote)},
		"rejected messages": {
			wrapped(`{"cause":"late","payload":@,"aggregations":["a"],"message_id":"#"}`, readings, strconv.Quote),
			"payload: payload",
		},
		"text in a field": {wrapped(`{"n":#,"body":@}`, readings, strconv.Quote), "!payload"},
	} {
		t.Run(name, func(t *testing.T) { wantJob(t, "sample", c[0], append(c[1:], "ts\n", "device]", "temp)")...) })
	}
	wantJob(t, "sample", wrapped(table, lines(3, `{"v":#}`), asBase64),
		"field: _published", "CHECK: the events have no time", "[_attributes.device]")
	wantJob(t, "sample", wrapped(push, lines(3, otelLog), asBase64), "payload: message.data", "field: log_record.time")
	wantJob(t, "sample", lines(3, `{"message_id":#,"ts":17724456#,"data":{"v":#}}`), "!payload", "mean(data.v)")

	_, err := drafted("sample", wrapped(table, lines(3, "\x12\x02d~\x18#"), asBase64))
	if err == nil || !strings.Contains(err.Error(), "payload: data, and add format: ") {
		t.Errorf("binary payloads gave %v", err)
	}
}

func TestColumnsTimesAndNulls(t *testing.T) {
	for name, c := range map[string][]string{
		"no header": {
			lines(30, "17724456#000,9.#,3"),
			"from 30 ", "columns: [column_1, column_2, column_3]", "field: column_1", "unix_ms", "CHECK: the first row",
		},
		"no header, semicolons": {lines(30, "~;02.03.2026;10:#;9,#"), "fields: [column_2, column_3]", "[column_1]"},
		"a nested time": {
			lines(30, `{"job":{"createTime":"2026-03-02T09:#:00Z"},"timestamp":1772445600}`),
			"field: timestamp", "CHECK", "times in job.createTime",
		},
		"only a nested time": {lines(3, `{"n":12345678#,"job":{"time":17724456#}}`), "field: job.time", "!CHECK"},
		"air quality": {
			"Date;Time;CO(GT);T;NMHC;;\n" + lines(30, "13/03/2004;18.#.00;2,#;#;-200;;") +
				"13/03/2004;19.00.00;-200,0;-200;150;;",
			"fields: [Date, Time]", `"%d/%m/%Y %H.%M.%S"`, `nulls: ["-200"]`, "CHECK: -200 seems",
			"!from 2004-03-13T00",
		},
		"twelve hours": {
			"Sale Date,Sale Time\n" + lines(3, "3/14/2026,1:# PM"), `["Sale Date", "Sale Time"]`, "%I:%M %p",
		},
		"a compact date": {"date,time\n" + lines(3, "20260302,10:#:00"), "fields: [date, time]", "T10:10:00Z"},
		"a midnight": {
			"date,time\n" + lines(3, "2026-03-02 00:00:00,10:#:00"), "fields: [date, time]", "T10:10:00Z",
		},
		"two clocks": {"date,start,end\n" + lines(3, "2026-03-02,10:#,11:#"), "fields: [date, start]", "CHECK"},
		"a calendar": {
			"year,month,day,hour,v\n" + lines(9, "2010,1,#,7,1"), "[year, month, day, hour]", "01-10T07",
		},
		"a name twice": {"t,v,v,w\n" + lines(3, "#,#,#,#"), "mean(w)", "!(v)"},
		"no reading":   {"t,v\n" + lines(30, "#,-#") + "40,-9999\n", `nulls: ["-9999"]`},
		"a refund":     {"t,amount\n" + lines(30, "#,#") + "40,-200\n", "!nulls"},
		"in range":     {"t,v\n" + lines(30, "#,-1#") + "40,-200\n", "!nulls"},
		"in another's": {"t,v,depth\n" + lines(30, "#,#,-2#") + "40,-200,-200\n", "!nulls"},
	} {
		t.Run(name, func(t *testing.T) { wantJob(t, "sample", c[0], c[1:]...) })
	}
}

func TestAListPastTheLimitIsRefused(t *testing.T) {
	_, err := drafted("sample", `{"records":[`+strings.Repeat(`{"t":1},`, read.MaxItems)+`{"t":1}]}`)
	if err == nil || !strings.Contains(err.Error(), "more items than the limit") {
		t.Errorf("got %v", err)
	}
}

// table is a typed source, whose one batch gives a reader no column but those that it was opened for.
type table struct{ rows []string }

func (t *table) Next(read.Batch) (read.Batch, error) {
	if t.rows == nil {
		return nil, io.EOF
	}
	batch := &table{t.rows}
	t.rows = nil
	return batch, nil
}

func (t *table) Len() int               { return len(t.rows) }
func (t *table) Payload(row int) []byte { return []byte(t.rows[row]) }
func (t *table) Scan(*read.Writer)      {}
func (t *table) Name() string           { return "table" }
func (t *table) Origin(row int) string  { return fmt.Sprint("table:", row) }
func (t *table) Bytes() int             { return 0 }

func TestATypedSourceIsDraftedAsItsJSONIs(t *testing.T) {
	events := lines(30, `{"ts":"2026-03-02T10:#:00Z",`+items+`}`)
	var s draft.Sample
	if err := s.Read(&table{strings.Fields(events)}); err != nil {
		t.Fatal(err)
	}
	got, err := s.Draft("sample")
	if want, _ := drafted("sample", events); err != nil || got.Text != want.Text {
		t.Errorf("%v\n%s", err, got.Text)
	}
}

func TestATypedDateIsJoinedWithoutItsMidnight(t *testing.T) {
	var s draft.Sample
	if err := s.Read(&table{strings.Fields(lines(3, `{"date":"2026-03-02T00:00:00Z","time":"10:#:00"}`))}); err != nil {
		t.Fatal(err)
	}
	got, err := s.Draft("sample")
	if err != nil || !strings.Contains(got.Text, "fields: [date, time]") || strings.Contains(got.Text, "format:") {
		t.Errorf("%v\n%s", err, got.Text)
	}
}

// FuzzDraft drafts from anything, and what it drafts loads.
func FuzzDraft(f *testing.F) {
	for _, seed := range []string{
		otelLog, ga4, reading, "17724456#000,9.#,3", `{"data":"e30=","publish_time":"2026-03-02"}`,
	} {
		f.Add(lines(2, seed))
	}
	f.Fuzz(func(t *testing.T, events string) {
		d, err := drafted("sample", events)
		if err != nil {
			return
		}
		if _, err := job.Parse("job.yaml", []byte(d.Text), job.Overrides{}); err != nil {
			t.Fatalf("%v\n%s", err, d.Text)
		}
	})
}
