package columnar

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/numeral"
)

// give defines how each kind that is not nested reads.
func (b *Batch) give(out read.Scalars, p *read.Place, row int, f *Field, word int64) {
	switch f.Kind {
	case Bool:
		out.Bool(p, row, word != 0)
	case Int:
		out.Int(p, row, word)
	case Uint:
		out.Uint(p, row, uint64(word))
	case Float:
		out.Float(p, row, math.Float64frombits(uint64(word)))
	case Float32:
		out.Float32(p, row, math.Float32frombits(uint32(word)))
	case Float16:
		out.Float32(p, row, float16.FromLEBytes(b.bytesAt(word)).Float32())
	case Instant:
		millis, nanos := read.SplitTime(word, f.Unit)
		if f.IsLocal {
			out.LocalTime(p, row, millis, nanos)
		} else {
			out.Time(p, row, millis, nanos)
		}
	case JulianInstant:
		millis, nanos := splitJulian(b.bytesAt(word))
		out.Time(p, row, millis, nanos)
	case Text:
		out.Text(p, row, column.View(b.bytesAt(word)))
	case Bytes:
		out.Bytes(p, row, b.bytesAt(word))
	case JSON:
		out.JSON(p, row, b.bytesAt(word))
	case Decimal:
		out.Number(p, row, b.keep(numeral.AppendDecimal(b.text[:0], word, f.Scale)))
	case WideDecimal:
		out.Number(p, row, b.keep(numeral.AppendWideDecimal(b.text[:0], b.bytesAt(word), f.Scale)))
	case Date:
		out.Text(p, row, b.keep(read.AppendDate(b.text[:0], word)))
	case TimeOfDay:
		out.Text(p, row, b.keep(read.AppendTimeOfDay(b.text[:0], word, f.Unit)))
	case UUID:
		out.Text(p, row, b.keep(read.AppendUUID(b.text[:0], b.bytesAt(word))))
	}
}

// keep returns a text, whose memory will serve the next.
func (b *Batch) keep(text []byte) string {
	b.text = text
	return column.View(text)
}

func splitJulian(data []byte) (millis int64, nanos int32) {
	const epochDay = 2440588
	millis, nanos = read.SplitTime(int64(binary.LittleEndian.Uint64(data)), time.Nanosecond)
	day := int64(int32(binary.LittleEndian.Uint32(data[8:])))
	return millis + (day-epochDay)*length.Day, nanos
}
