package record

import (
	"math/big"
	"strconv"
	"time"
)

// TimestampValue returns an instant, in milliseconds since the epoch, as a Value.
func TimestampValue(millis int64) Value { return Value{kind: Timestamp, bits: uint64(millis)} }

// PreciseTimestampValue is TimestampValue with the nanoseconds past the millisecond, from 0 to 999,999.
func PreciseTimestampValue(millis int64, nanos int32) Value {
	return Value{kind: Timestamp, nanos: nanos, bits: uint64(millis)}
}

// TimeValue returns t as a Timestamp.
func TimeValue(t time.Time) Value {
	return PreciseTimestampValue(t.UnixMilli(), int32(t.Nanosecond()%int(time.Millisecond)))
}

// Nanos returns the nanoseconds by which a Timestamp is past its milliseconds. For other kinds it is zero.
func (v Value) Nanos() int32 { return v.nanos }

// Time returns a Timestamp's instant, in UTC.
func (v Value) Time() time.Time { return time.UnixMilli(v.Int()).Add(time.Duration(v.nanos)).UTC() }

// SecondsBetween returns how long after one Timestamp another is.
func SecondsBetween(from, to Value) float64 {
	const exactMillis = 1 << 53 / int64(time.Millisecond)
	millis := to.Int() - from.Int()
	nanos := int64(to.nanos - from.nanos)
	if max(millis, -millis) < exactMillis { // One division, so that the result is the nearest float.
		return float64(millis*int64(time.Millisecond)+nanos) / 1e9
	}
	if nanos == 0 {
		return float64(millis) / 1e3
	}
	exact := new(big.Rat).Add(big.NewRat(millis, 1e3), big.NewRat(nanos, 1e9))
	seconds, _ := exact.Float64()
	return seconds
}

// appendTime writes RFC 3339, with the fewest of 0, 3, 6 or 9 decimal places that hold the time.
func (v Value) appendTime(dst []byte) []byte {
	t := v.Time()
	dst = t.AppendFormat(dst, time.RFC3339) // Any other layout is several times slower.
	fraction, one := t.Nanosecond(), int(time.Second)
	if fraction == 0 {
		return dst
	}
	for fraction%1000 == 0 {
		fraction /= 1000
		one /= 1000
	}
	zone := len(dst) - 1
	dst = strconv.AppendInt(dst[:zone], int64(one+fraction), 10) // The one keeps the leading zeros.
	dst[zone] = '.'
	return append(dst, 'Z')
}
