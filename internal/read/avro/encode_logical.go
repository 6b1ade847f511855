package avro

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math/big"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/read"
)

// logical writes a value of plain JSON, spelt as the logical type reads. A time may also be its bare count.
func (e *encoder) logical(n *node, v *jsonValue) error {
	isText := v.kind == '"'
	switch {
	case n.meaning == embeddedJSON:
		e.out = appendBytes(e.out, v.written)
		return nil
	case n.meaning == decimal || n.meaning == bigDecimal:
		return e.decimal(n, v)
	case n.meaning == duration:
		return e.duration(v)
	case n.meaning == uuid && isText:
		return e.uuid(n, v)
	case n.meaning == datetime || n.meaning == uuid || v.kind == '0':
		return e.scalar(n, v)
	}
	return e.time(n, v)
}

// timeSpellings holds, for each kind of time, its layout and how to say that.
var timeSpellings = map[meaning]struct{ layout, example string }{
	timestamp:      {time.RFC3339Nano, "a time like 2026-01-31T12:00:00Z"},
	localTimestamp: {read.LocalTimeLayout, "a time with no zone, like 2026-01-31T12:00:00"},
	date:           {time.DateOnly, "a date like 2026-01-31"},
	timeOfDay:      {read.TimeOfDayLayout, "a time of day like 12:00:00"},
}

// time rounds down to the type's unit.
func (e *encoder) time(n *node, v *jsonValue) error {
	spelling := timeSpellings[n.meaning]
	if v.kind != '"' {
		return mismatch(v, spelling.example)
	}
	t, err := time.Parse(spelling.layout, strings.Replace(v.text(), " ", "T", 1))
	if err != nil {
		return mismatch(v, spelling.example)
	}
	if n.meaning == date {
		e.long(t.Unix() / read.SecondsInDay)
		return nil
	}
	if n.meaning == timeOfDay {
		t = t.AddDate(1970, 0, 0) // It was parsed into the year 0.
	}
	count := big.NewInt(t.Unix())
	count.Mul(count, big.NewInt(int64(time.Second/n.unit)))
	count.Add(count, big.NewInt(int64(t.Nanosecond())/int64(n.unit)))
	if !count.IsInt64() {
		return mismatch(v, "in the years 1678 to 2261, which a count of nanoseconds spans")
	}
	e.long(count.Int64())
	return nil
}

func (e *encoder) decimal(n *node, v *jsonValue) error {
	text := v.written
	if v.kind == '"' {
		text = v.text()
	}
	data, err := decimalBytes(n, text)
	if err != nil {
		return err
	}
	return e.binary(n, data)
}

func (e *encoder) uuid(n *node, v *jsonValue) error {
	data, err := hex.DecodeString(strings.ReplaceAll(v.text(), "-", ""))
	if err != nil || len(data) != uuidSize {
		return mismatch(v, "a UUID")
	}
	return e.binary(n, data)
}

func (e *encoder) duration(v *jsonValue) error {
	var parts struct{ Months, Days, Milliseconds uint32 }
	in := json.NewDecoder(strings.NewReader(v.written))
	in.DisallowUnknownFields()
	if v.kind != '{' || in.Decode(&parts) != nil {
		return mismatch(v, `a duration like {"months": 0, "days": 1, "milliseconds": 500}`)
	}
	for _, part := range []uint32{parts.Months, parts.Days, parts.Milliseconds} {
		e.out = binary.LittleEndian.AppendUint32(e.out, part)
	}
	return nil
}
