package avro

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
)

// scalarReader defines how each type that is not nested reads.
type scalarReader struct {
	cursor
	// text is memory for spelling one value.
	text []byte
	// lastDate is the text of lastDay, which the next events often share.
	lastDay  int64
	lastDate []byte
}

func (r *scalarReader) scalar(n *node, out read.Scalars, p *read.Place, row int) {
	switch n.kind {
	case nullKind:
		out.Null(p, row)
	case booleanKind:
		out.Bool(p, row, r.boolean())
	case intKind:
		r.integer(n, r.int(), out, p, row)
	case longKind:
		r.integer(n, r.long(), out, p, row)
	case floatKind:
		out.Float32(p, row, r.float())
	case doubleKind:
		out.Float(p, row, r.double())
	case stringKind:
		r.string(n, r.bytes(), out, p, row)
	case bytesKind, fixedKind:
		data := r.binary(n)
		if r.err == nil {
			r.octets(n, data, out, p, row)
		}
	case enumKind:
		symbol := r.index(len(n.symbols), "symbol")
		if symbol >= 0 {
			out.Text(p, row, n.symbols[symbol])
		}
	}
}

func (r *scalarReader) integer(n *node, count int64, out read.Scalars, p *read.Place, row int) {
	switch {
	case n.meaning == timestamp:
		millis, nanos := read.SplitTime(count, n.unit)
		out.Time(p, row, millis, nanos)
	case n.meaning == localTimestamp:
		millis, nanos := read.SplitTime(count, n.unit)
		out.LocalTime(p, row, millis, nanos)
	case n.meaning == date:
		out.Text(p, row, r.date(count))
	case n.meaning == timeOfDay && count >= 0 && count < int64(read.SecondsInDay*time.Second/n.unit):
		r.text = read.AppendTimeOfDay(r.text[:0], count, n.unit)
		out.Text(p, row, column.View(r.text))
	default:
		out.Int(p, row, count)
	}
}

func (r *scalarReader) date(day int64) string {
	if r.lastDate == nil || day != r.lastDay {
		r.lastDay = day
		r.lastDate = read.AppendDate(r.lastDate[:0], day)
	}
	return column.View(r.lastDate)
}

func (r *scalarReader) string(n *node, text []byte, out read.Scalars, p *read.Place, row int) {
	switch n.meaning {
	case embeddedJSON:
		out.JSON(p, row, text)
		return
	case datetime:
		if t, err := time.Parse(read.LocalTimeLayout, column.View(text)); err == nil {
			out.LocalTime(p, row, t.UnixMilli(), int32(t.Nanosecond()%1e6))
			return
		}
	}
	out.Text(p, row, column.View(text))
}

func (r *scalarReader) octets(n *node, data []byte, out read.Scalars, p *read.Place, row int) {
	switch n.meaning {
	case decimal, bigDecimal:
		var err error
		r.text, err = appendDecimal(r.text[:0], n, data)
		if err != nil {
			r.fault = err
			out.Bytes(p, row, data)
			return
		}
		out.Number(p, row, column.View(r.text))
	case uuid:
		r.text = read.AppendUUID(r.text[:0], data)
		out.Text(p, row, column.View(r.text))
	case duration:
		part := binary.LittleEndian.Uint32
		r.text = fmt.Appendf(r.text[:0], `{"months":%d,"days":%d,"milliseconds":%d}`,
			part(data), part(data[4:]), part(data[8:]))
		out.JSON(p, row, r.text)
	default:
		out.Bytes(p, row, data)
	}
}
