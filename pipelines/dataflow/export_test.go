package dataflow

import "time"

// SetClock stops the clock by which hand-overs are planned.
func SetClock(at time.Time) { now = func() time.Time { return at } }

// ModelOf returns a graph as it is sent.
var ModelOf = modelOf
