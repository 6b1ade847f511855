package stream

import (
	"context"
	"time"

	"github.com/mullion/mullion/internal/stream/subscription"
)

// Source is a subscription. It is a *subscription.Client, except in a simulation.
type Source interface {
	Name() string
	// AckDeadline is the longest that a message which was pulled and not acked takes to come again.
	AckDeadline() time.Duration
	Start(context.Context) <-chan subscription.Pull
	Ack(context.Context, []subscription.Lease) (wait func() (refused bool, err error))
	StopPulling()
}

// Clock is all that a stream knows of the time of day.
type Clock interface {
	Now() time.Time
	// After returns a channel that is ready once d has passed. The one that it returned before is then of no use.
	After(d time.Duration) <-chan time.Time
}

// WallClock returns the real clock.
func WallClock() Clock { return wallClock{time.NewTimer(0)} }

type wallClock struct{ timer *time.Timer }

func (wallClock) Now() time.Time { return time.Now() }

func (c wallClock) After(d time.Duration) <-chan time.Time {
	c.timer.Reset(d)
	return c.timer.C
}
