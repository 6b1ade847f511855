package read_test

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
)

func TestValues(t *testing.T) {
	for kind, cases := range map[string]map[string]string{
		"float": {
			`1.5`: `1.5`, `"1.5"`: `1.5`, `" +2 "`: `2`, `-0.0`: `0`, `1e3`: `1000`, `".5"`: `0.5`, `0.1234567890123456789`: `0.12345678901234568`,
			`null`: `null`, `""`: `null`, `"NA"`: `null`, `"NaN"`: `null`, `"−3"`: `-3`, `"1 234.5"`: `1234.5`, `"1,5"`: `1.5`, `"1,234,567"`: `1234567`,
			`9007199254740992`: `9007199254740992`, `9007199254740993`: `…cannot hold…`, `"9007199254740993"`: `…cannot hold…`, `1e999`: `…out of range…`,
			`"1,234"`: `…decimal_mark…`, `"$5"`: `…not a number…`, `"Inf"`: `…not a number…`, `"0x10"`: `…not a number…`, `true`: `…not a number…`,
			`[1]`: `…is a list…`, `"-"`: `null`, `"1.2.3"`: `…not a number…`,
		},
		"int": {
			`9007199254740993`: `9007199254740993`, `-9223372036854775808`: `-9223372036854775808`, `"42"`: `42`, `2.0`: `2`, `1e3`: `1000`, `"007"`: `7`,
			`9223372036854775808`: `…not a 64-bit whole number…`, `1.5`: `…not a 64-bit whole number…`,
		},
		"decimal": {
			`19.99`: `19.99`, `"0.10"`: `0.1`, `0.0000000005`: `0.000000001`, `-0.0000000005`: `-0.000000001`, `-0.0000000001`: `0`, `1e2`: `100`, `"5."`: `5`,
			`12345678901234567890.123456789`: `12345678901234567890.123456789`, `1e29`: `…out of range…`, `1e-999`: `0`,
			`99999999999999999999999999999`: `99999999999999999999999999999`, `99999999999999999999999999999.9999999995`: `…out of range…`,
		},
		"bool":   {`true`: `true`, `"No"`: `false`, `1`: `true`, `"NA"`: `null`, `2`: `…not true or false`},
		"string": {`"a\n\u00e9\ud83d\ude00"`: `"a\né😀"`, `9007199254740993`: `"9007199254740993"`, `true`: `"true"`, `""`: `""`, `"null"`: `"null"`, `null`: `null`},
		"any":    {`1.5`: `1.5`, `9007199254740993`: `9007199254740993`, `"1.5"`: `"1.5"`, `false`: `false`},
	} {
		for value, want := range cases {
			if got := describe(readFile("e.jsonl", `{"v":`+value+`}`, "v:"+kind)); !fits(got, want) {
				t.Errorf("%s as %s: got %s, want %s", value, kind, got, want)
			}
		}
	}
}

func TestTimes(t *testing.T) {
	const noon, fine, ten = "2026-01-31T12:00:00Z", "2026-01-31T12:00:00.123456789Z", "2026-03-02T10:00:05Z"
	for _, c := range []struct {
		format, zone, want string
		texts              []string
	}{
		{"", "UTC", noon, []string{
			noon, "2026-01-31 12:00:00", "2026-01-31T12:00", "2026-01-31t12:00:00z", "2026-01-31T13:00:00+01:00", "2026-01-31 06:30:00-0530",
			"2026-01-31 13:00:00+01", "2026-01-31 12:00:00 UTC", "2026-01-31 12:00:00 +0000 UTC", "2026-01-31 13:00:00 +0100 CET",
			"2026/01/31 12:00:00", "31.01.2026 12:00", "Sat, 31 Jan 2026 12:00:00 GMT", "31/Jan/2026:13:00:00 +0100", "20260131T120000Z", "Jan 31, 2026 12:00 PM",
		}},
		{"", "UTC", "2026-01-31T12:00:00.12Z", []string{"2026-01-31T12:00:00.12Z", "2026-01-31 12:00:00,120"}},
		{"", "UTC", "2026-01-31T00:00:00Z", []string{"2026-01-31", "2026-1-31"}},
		{"", "UTC", "2016-12-31T23:59:59Z", []string{"2016-12-31T23:59:60Z"}},
		{"", "Europe/Berlin", noon, []string{noon, "2026-01-31 13:00", "31.1.2026 13:00:00"}},
		{"", "America/New_York", "2025-07-01T16:00:00Z", []string{"2025-07-01 12:00:00"}},
		{"", "UTC", "…is not a time like…", []string{"2026-02-30T12:00:00Z", "2026-01-31T24:00:00Z", "2026-01-31T12:00:61Z", "2026-01-31T12:00:00+25:00", "0000-01-01T00:00:00Z", "soon", ""}},
		{"", "UTC", "…outside the years…", []string{"9999-12-31T23:59:59-01:00", "0001-01-01T00:00:00+01:00"}},
		{"", "UTC", "…day or the month first…", []string{"01/02/2026 12:00", "1-2-26"}},
		{"", "UTC", "…time.format: unix_s", []string{"1769860800", "1769860800.5"}},
		{"", "UTC", "…time.format: unix_ms", []string{"1769860800000"}},
		{"unix_s", "UTC", noon, []string{"1769860800", "1769860800.0000000004", "1.7698608e9"}},
		{"unix_s", "UTC", "1969-12-31T23:59:59.9999Z", []string{"-0.0001"}},
		{"unix_s", "UTC", "2026-01-31T12:00:00.001Z", []string{"1769860800.001"}},
		{"unix_s", "UTC", "…is the unit unix_ms?", []string{"1750000000000"}},
		{"unix_s", "UTC", "…is the unit unix_ns?", []string{"1750000000000000000"}},
		{"unix_s", "UTC", "…is not a number…", []string{noon, ""}},
		{"unix_ms", "UTC", noon, []string{"1769860800000"}},

		// Times are as fine as they were written.
		{"unix_us", "UTC", "2026-01-31T12:00:00.000999Z", []string{"1769860800000999"}},
		{"unix_ns", "UTC", fine, []string{"1769860800123456789"}},
		{"unix_ms", "UTC", fine, []string{"1769860800123.456789"}},
		{"unix_s", "UTC", fine, []string{"1769860800.123456789", "1769860800.12345678912", "1.769860800123456789e9"}},
		{"", "UTC", fine, []string{fine, "2026-01-31 13:00:00,123456789123+01", "31.1.2026 12:00:00.123456789"}},
		{"%d.%m.%Y %T.%f", "Europe/Berlin", fine, []string{"31.01.2026 13:00:00.123456789"}},
		{"%F %T.%f%z", "UTC", "2026-01-31T12:00:00.1234567Z", []string{"2026-01-31 13:00:00.1234567+0100"}},
		{"%F %T.%f", "UTC", "2026-01-31T12:00:00.0001Z", []string{"2026-01-31 12:00:00.0001"}},

		// An abbreviation is the zone's own, or UTC's.
		{"%F %T %Z", "America/Los_Angeles", ten, []string{
			"2026-03-02 02:00:05 PST", "2026-03-02 03:00:05 PDT", "2026-03-02 10:00:05 UTC", "2026-03-02 10:00:05 GMT", "2026-03-02 13:00:05 +03",
		}},
		{"%F %T %Z", "America/New_York", "2025-11-02T06:30:00Z", []string{"2025-11-02 01:30:00 EST"}},
		{"%F %T %Z", "Asia/Shanghai", ten, []string{"2026-03-02 18:00:05 CST"}},
		{"%F %T %Z", "America/Chicago", ten, []string{"2026-03-02 04:00:05 CST"}},
		{"%F %T %Z", "Europe/Moscow", "2014-10-26T09:00:00Z", []string{"2014-10-26 12:00:00 MSK"}},
		{"%F %T %Z", "UTC", "…time.zone is UTC, which does not use the abbreviation PST…", []string{"2026-03-02 02:00:05 PST"}},
		{"%F %T %z %Z", "UTC", ten, []string{"2026-03-02 02:00:05 -0800 PST"}},
		{"%FT%TZ", "Asia/Tokyo", ten, []string{ten}},
		{"%F %T.000 Z", "Asia/Tokyo", ten, []string{"2026-03-02 10:00:05.000 Z"}},
		{"%s", "Asia/Tokyo", ten, []string{"1772445605"}},
		{"", "America/Los_Angeles", ten, []string{
			"2026-03-02 02:00:05 PST", "Mon Mar  2 02:00:05 PST 2026", "Mon, 02 Mar 2026 02:00:05 PST", "Mon, 2 Mar 2026 10:00:05 GMT",
			"Mar 2, 2026 2:00:05 AM PST", "2026-03-02 02:00:05 (PST)", "2026-03-02 10:00:05 (UTC)",
		}},
		{"", "Europe/Paris", "…does not use the abbreviation…", []string{"2026-03-02 02:00:05 PST", "2026-03-02 02:00:05 (PST)"}},
		{"", "Europe/Paris", "2026-03-01T23:00:05Z", []string{"2026-03-02 02:00:05 GMT+3"}},

		// What Java, Twitter and JavaScript write.
		{"", "Asia/Tokyo", ten, []string{
			"2026-03-02T11:00:05+01:00[Europe/Paris]", "2026-03-02T10:00:05Z[UTC]", "2026-03-02T11:00:05[Europe/Paris]",
			"2026-03-02T11:00:05+01:00[!Europe/Paris][u-ca=iso8601]", "Mon Mar 02 10:00:05 +0000 2026",
			"Mon Mar 02 2026 11:00:05 GMT+0100 (CET)", "Mon Mar 02 2026 11:00:05 GMT+0100",
			"Mon Mar 02 2026 11:00:05 GMT+0100 (Central European Standard Time)",
		}},
		{"", "UTC", "…is not a time zone…", []string{"2026-03-02T11:00:05[Mars/Olympus]"}},
		{"", "UTC", "…has no year…", []string{"Dec 31 23:59:00", "Dec  1 23:59:00.123", "23:59:00"}},
		{"%e %b %Y", "UTC", "…does not fit…", []string{"31 Feb 2026"}},
		{"%c", "UTC", "…does not fit…", []string{"Mon Feb 30 10:00:00 2026"}},
		{"%c", "UTC", ten, []string{"Mon Mar  2 10:00:05 2026"}},
		{"%d/%m/%Y %H:%M", "Europe/Berlin", noon, []string{"31/01/2026 13:00"}},
		{"%m/%d/%y %I:%M %p", "UTC", noon, []string{"1/31/26 12:00 PM"}},
		{"%d/%m/%Y %T", "UTC", "2026-03-03T00:30:45Z", []string{"03/03/2026 00:30:45"}},
		{"%d/%m/%Y", "UTC", "…does not fit…", []string{"01/31/2026", "31/02/2026"}},
	} {
		zone, _ := time.LoadLocation(c.zone)
		clock, err := timeformat.NewClock(c.format, zone)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range c.texts {
			at, err := clock.Read(text)
			got := at.Time().Format(time.RFC3339Nano)
			if err != nil {
				got = err.Error()
			}
			if !fits(got, c.want) {
				t.Errorf("%q as %q: got %s, want %s", text, c.format, got, c.want)
			}
		}
	}
}

func TestPatternsThatWouldMisreadAreRefused(t *testing.T) {
	for format, want := range map[string]string{
		"yyyy-MM-dd": "…is not a time format…", "%b %d %H:%M:%S": "…has no year…", "%T": "…has no year…", "%%Y %m": "…has no year…",
		"%Y-%M-%d": "…no month…", "%F %H:%m": "…the month twice…", "%F %I:%M": "…no AM or PM…",
		"%F %T.%L": "…unknown directive %L…", "%F %": "…unknown directive…",
	} {
		if _, err := timeformat.NewClock(format, time.UTC); err == nil || !fits(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", format, err, want)
		}
	}
}

// A clock remembers the last minute and day, which must not leak into the next time.
func TestClockAgreesWithPackageTime(t *testing.T) {
	zone, _ := time.LoadLocation("Europe/Berlin")
	clock, _ := timeformat.NewClock("", zone)
	random, at := rand.New(rand.NewPCG(1, 1)), time.Date(1969, 6, 1, 0, 0, 0, 0, zone)
	for range 50_000 {
		at = at.Add(time.Duration(random.Int64N(1<<random.IntN(33))) * time.Millisecond / 8)
		layout := []string{time.RFC3339Nano, time.DateTime}[random.IntN(2)]
		want, _ := time.ParseInLocation(layout, at.Format(layout), zone)
		if earlier := want.Add(-time.Hour); earlier.Format(layout) == want.Format(layout) {
			want = earlier
		}
		if got, err := clock.Read(at.Format(layout)); !got.Time().Equal(want) || err != nil {
			t.Fatalf("%s: got %s, %v", at.Format(layout), got, err)
		}
	}
}

func TestStruct(t *testing.T) {
	type place struct{ City string }
	type base struct{ ID uint64 }
	type order struct {
		base
		Amount float64 `json:"amount,omitempty"`
		At     time.Time
		To     *place `beam:"to"`
		Count  *int32
	}
	all, _ := fields("ID:int,amount:decimal,At:timestamp,to.City,Count:float")
	reader, three := newReader(all), int32(3)
	for want, o := range map[string]order{
		`7 19.99 "1970-01-01T00:00:05.000000007Z" "Oslo" 3`: {base{7}, 19.99, time.Unix(5, 7), &place{"Oslo"}, &three},
		`0 0 "1970-01-01T00:00:00Z" null null`:              {At: time.Unix(0, 0)},
		`…out of range…`:                                    {base: base{1 << 63}},
	} {
		var batch read.Structs
		batch.Add(reflect.ValueOf(o))
		e := readBatch(reader, &batch, len(all))[0]
		if !fits(e.String(), want) {
			t.Errorf("got %s, want %s", e, want)
		}
	}
}

func TestSurveySuggestsTheNearestField(t *testing.T) {
	all, _ := fields("mag,tme,gone")
	reader, survey := newReader(all), read.Survey{}
	if faults := reader.Scan(messages(`{"time":1,"gone":null,"properties":{"mag":2}}`)); len(faults) > 0 {
		t.Fatal(faults)
	}
	reader.AddTo(&survey)
	for path, want := range map[string]string{"mag": `…did you mean "properties.mag"?`, "tme": `…did you mean "time"?`} {
		if err := survey.Missing(path); err == nil || !fits(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if err := survey.Missing("gone"); err != nil {
		t.Errorf("a field that is null is still a field: %v", err)
	}
}
