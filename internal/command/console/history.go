package console

import (
	"slices"
	"time"

	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/transforms/record"
)

const (
	recentEvery, recentFor = 2 * time.Second, 10 * time.Minute
	dayEvery, dayFor       = 5 * time.Minute, 24 * time.Hour
)

// reading is an aggregation's counts at one time.
type reading struct {
	at time.Time
	record.Tally
	// watermark is zero until it has moved.
	watermark time.Time
	open      int64
	disk      diskUse
}

// diskUse is the bytes of the state folder. Its log is apart, since that fills and empties however small the state is.
type diskUse struct{ state, log int64 }

func readingOf(status pipelines.AggregationStatus, disk diskUse, now time.Time) reading {
	return reading{at: now, Tally: status.Tally, watermark: status.Watermark, open: status.Open, disk: disk}
}

func (r reading) rejected() int64 { return r.Late + r.Malformed }

// history has readings in order: many of the last minutes, and a few of the last day.
type history struct{ recent, day []reading }

func (h *history) add(r reading) {
	h.recent = keepLast(append(h.recent, r), int(recentFor/recentEvery)+1)
	if len(h.day) == 0 || r.at.Sub(h.day[len(h.day)-1].at) >= dayEvery {
		h.day = keepLast(append(h.day, r), int(dayFor/dayEvery)+1)
	}
}

func keepLast[T any](items []T, n int) []T { return slices.Delete(items, 0, max(0, len(items)-n)) }

// before returns the earliest reading that is at most so long before another, which may be that one.
func (h *history) before(current reading, length time.Duration) reading {
	for _, r := range h.recent {
		if current.at.Sub(r.at) <= length {
			return r
		}
	}
	return current
}

// point is a reading as the charts take it, with rates for each second since an earlier one.
type point struct {
	At      int64   `json:"at"`
	Events  float64 `json:"events"`
	Rejects float64 `json:"rejects"`
	// Lag is in milliseconds, and nil until the watermark has moved.
	Lag        *int64 `json:"lag"`
	Open       int64  `json:"open"`
	StateBytes int64  `json:"state_bytes"`
	LogBytes   int64  `json:"log_bytes"`
}

func (r reading) since(earlier reading) point {
	p := point{At: r.at.UnixMilli(), Open: r.open, StateBytes: r.disk.state, LogBytes: r.disk.log}
	if seconds := r.at.Sub(earlier.at).Seconds(); seconds > 0 {
		p.Events = float64(r.Read()-earlier.Read()) / seconds
		p.Rejects = float64(r.rejected()-earlier.rejected()) / seconds
	}
	if !r.watermark.IsZero() {
		p.Lag = new(r.at.UnixMilli() - r.watermark.UnixMilli())
	}
	return p
}

func points(readings []reading) (all []point) {
	for i := 1; i < len(readings); i++ {
		all = append(all, readings[i].since(readings[i-1]))
	}
	return all
}
