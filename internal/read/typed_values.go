package read

import (
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/mullion/mullion/internal/column"
)

// The types that several formats have, and JSON lacks, read the same in all of them.

// The layouts of the times that have no zone.
const (
	LocalTimeLayout = "2006-01-02T15:04:05.999999999"
	TimeOfDayLayout = "15:04:05.999999999"
)

// SecondsInDay is the length of the days that a date counts.
const SecondsInDay = 24 * 60 * 60

// SplitTime returns a count of milliseconds, microseconds or nanoseconds as whole milliseconds, rounded down,
// and the nanoseconds past those.
func SplitTime(count int64, unit time.Duration) (millis int64, nanos int32) {
	var rest int64
	switch unit {
	case time.Microsecond:
		millis, rest = count/1e3, count%1e3*1e3
	case time.Nanosecond:
		millis, rest = count/1e6, count%1e6
	default:
		return count, 0
	}
	if rest < 0 {
		return millis - 1, int32(rest + 1e6)
	}
	return millis, int32(rest)
}

// AppendDate spells a count of days since the epoch.
func AppendDate(dst []byte, day int64) []byte {
	return time.Unix(day*SecondsInDay, 0).UTC().AppendFormat(dst, time.DateOnly)
}

// AppendTimeOfDay spells a count of some unit since midnight.
func AppendTimeOfDay(dst []byte, count int64, unit time.Duration) []byte {
	return timeOf(SplitTime(count, unit)).AppendFormat(dst, TimeOfDayLayout)
}

func timeOf(millis int64, nanos int32) time.Time {
	return time.UnixMilli(millis).Add(time.Duration(nanos)).UTC()
}

// AppendUUID spells 16 bytes.
func AppendUUID(dst, id []byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}

// Widen returns the number that a float of 32 bits is printed as, so that 0.1 is not 0.10000000149.
// It tries the few decimal places that most readings have, before printing the number.
func Widen(x float32) float64 {
	const sureDigits = 1e6 // No two numbers of six digits share a float32.
	for _, scale := range [...]float64{1e4, 1e3, 1e2, 1e1, 1} {
		digits := math.RoundToEven(float64(x) * scale)
		if math.Abs(digits) < sureDigits && float32(digits/scale) == x {
			return digits / scale
		}
	}
	var buffer [32]byte
	printed := strconv.AppendFloat(buffer[:0], float64(x), 'e', -1, 32)
	wide, _ := strconv.ParseFloat(column.View(printed), 64) // It was just printed.
	return wide
}
