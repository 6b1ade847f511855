package phrase

import (
	"fmt"
	"time"

	"github.com/mullion/mullion/transforms/windows"
)

// units has the largest first.
var units = []struct {
	length time.Duration
	name   string
}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}}

// Duration writes d in the largest unit that divides it, as in "31 days".
func Duration(d time.Duration) string {
	for _, unit := range units {
		if d == unit.length {
			return "1 " + unit.name
		}
		if d%unit.length == 0 {
			return fmt.Sprintf("%d %ss", d/unit.length, unit.name)
		}
	}
	return d.String()
}

// RoundUp returns the next whole number of days, hours, minutes or seconds above d, as a job file writes it.
func RoundUp(d time.Duration) windows.Duration {
	for _, unit := range units {
		if d >= unit.length {
			return windows.Of(d.Truncate(unit.length) + unit.length)
		}
	}
	return windows.Of(time.Second)
}
