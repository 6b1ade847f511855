package compare

import (
	"time"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/windows"
)

// Lengths of time are in milliseconds. The round ones are those of length.Ladder.

func roundUp(millis int64) int64 { return length.Ladder[length.Rung(millis)] }

// roundDown returns the last round length that is at most millis, or the first.
func roundDown(millis int64) int64 { return length.Ladder[max(length.Rung(millis+1)-1, 0)] }

func duration(millis int64) windows.Duration {
	return windows.Of(time.Duration(millis) * time.Millisecond)
}
