package expr

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

const secondsInHour, secondsInDay = 3600, 24 * 3600

// calendar compiles hour, weekday and date.
func (s Scope) calendar(name string, args []Node) (Expr, error) {
	t, err := s.timestamp(args[0])
	if err != nil {
		return Expr{}, err
	}
	zone := cmp.Or(t.Zone, s.Zone, time.UTC)
	if len(args) > 1 {
		zone, err = s.zone(name, args[1])
		if err != nil {
			return Expr{}, err
		}
	}
	if name == "date" {
		return operation(record.String, func(env *Env) *column.Column {
			return env.dates(env.localSeconds(t.Eval(env), zone))
		}, t), nil
	}
	part := hourOf
	if name == "weekday" {
		part = weekdayOf
	}
	return operation(record.Int, func(env *Env) *column.Column {
		out := env.localSeconds(t.Eval(env), zone)
		for i, local := range out.Ints {
			out.Ints[i] = part(local)
		}
		return out
	}, t), nil
}

// timestamp compiles an argument that is a time, or a constant that spells one.
func (s Scope) timestamp(node Node) (Expr, error) {
	t, err := s.Compile(node, record.Timestamp)
	if err != nil {
		return Expr{}, err
	}
	t, err = s.fitConstant(t, []Expr{{Kind: record.Timestamp}})
	if err != nil {
		return Expr{}, err
	}
	return s.require(node, t, record.Timestamp)
}

func (s Scope) zone(function string, node Node) (*time.Location, error) {
	name, isConstant := s.constantText(node)
	if !isConstant {
		return nil, fmt.Errorf(`%s takes a zone's name in quotes, as in %[1]s(t, "Europe/Berlin")`, function)
	}
	return windows.LoadZone(name)
}

// localSeconds returns what a zone's clock showed at each time, in seconds since it showed the start of 1970.
func (env *Env) localSeconds(times *column.Column, zone *time.Location) *column.Column {
	times = env.cast(times, record.Timestamp)
	out := env.newColumn(record.Int)
	copy(out.Nulls, times.Nulls)
	var period zonePeriod
	for i, millis := range times.Ints {
		if times.Nulls[i] {
			continue
		}
		at := length.FloorDiv(millis, 1000)
		if at < period.from || at >= period.until {
			period = periodAt(at, zone)
		}
		out.Ints[i] = at + period.offset
	}
	return out
}

// zonePeriod is a stretch of time in which a zone has one offset. It is in seconds.
type zonePeriod struct{ from, until, offset int64 }

func periodAt(at int64, zone *time.Location) zonePeriod {
	t := time.Unix(at, 0).In(zone)
	_, offset := t.Zone()
	from, until := t.ZoneBounds()
	if until.IsZero() {
		return zonePeriod{from.Unix(), math.MaxInt64, int64(offset)}
	}
	return zonePeriod{from.Unix(), until.Unix(), int64(offset)}
}

func hourOf(local int64) int64 {
	return (local - length.FloorDiv(local, secondsInDay)*secondsInDay) / secondsInHour
}

func weekdayOf(local int64) int64 {
	sinceMonday := length.FloorDiv(local, secondsInDay) + 3 // 1970 began on a Thursday.
	return sinceMonday - length.FloorDiv(sinceMonday, 7)*7 + 1
}

func (env *Env) dates(local *column.Column) *column.Column {
	var buffer [16]byte
	var text []byte
	var lastDay int64
	return env.newTexts(func(dst []byte, row int) ([]byte, bool) {
		if day := length.FloorDiv(local.Ints[row], secondsInDay); day != lastDay || text == nil {
			text = time.Unix(day*secondsInDay, 0).UTC().AppendFormat(buffer[:0], time.DateOnly)
			lastDay = day
		}
		return append(dst, text...), !local.Nulls[row]
	})
}
