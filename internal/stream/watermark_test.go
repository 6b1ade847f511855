package stream

import (
	"testing"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/record"
)

const (
	start = 1_800_000_000_000
	wait  = 10_000
	hour  = 3_600_000
	unset = -record.Forever
)

// play moves a watermark through some milliseconds. pull says what arrives at each tenth of a second.
func play(w *watermark, from, length int64, pull func(now int64) arrival) (now int64) {
	for now = from; now < from+length; now += 100 {
		w.noteArrival(pull(now), now)
		w.advance(now, false)
	}
	return now - 100
}

func silence(int64) arrival { return arrival{} }

func live(now int64) arrival {
	return arrival{messages: 500, earliest: now - 2000, latest: now, firstPublished: now, lastPublished: now}
}

func TestLiveInputKeepsTheWatermarkWaitBehind(t *testing.T) {
	w := newWatermark(beforeAnyEvent, wait, start)
	now := play(w, start, 5000, live)
	straggler := func(now int64) arrival {
		a := live(now)
		a.earliest = now - hour/2
		return a
	}
	if now = play(w, now, 120_000, straggler); w.Watermark != now-wait {
		t.Errorf("it is %d ms behind, want %d", now-w.Watermark, wait)
	}
	if now = play(w, now, 5000, silence); w.Watermark != now-wait {
		t.Errorf("in silence it is %d ms behind, want %d", now-w.Watermark, wait)
	}
}

func TestBacklogHoldsTheWatermarkUntilItEnds(t *testing.T) {
	const old = start - 2*hour
	backlog := func(int64) arrival {
		return arrival{messages: 1000, earliest: old, latest: old + hour, firstPublished: old, lastPublished: old + hour}
	}
	w := newWatermark(beforeAnyEvent, wait, start)
	now := play(w, start, 30_000, backlog)
	if now = play(w, now, 2000, silence); w.Watermark != unset {
		t.Errorf("it moved to %d in a backlog", w.Watermark)
	}
	if now = play(w, now, 200_000, backlog); w.Watermark != old-wait {
		t.Errorf("in a long backlog it is at %d, want just before the oldest event, %d", w.Watermark, old-wait)
	}
	if now = play(w, now, 4000, silence); w.Watermark != now-wait {
		t.Errorf("after the backlog it is %d ms behind, want %d", now-w.Watermark, wait)
	}
}

func TestSilenceSaysNothingWhileTheServiceIsUnheard(t *testing.T) {
	w := newWatermark(beforeAnyEvent, wait, start)
	now := play(w, start, 5000, live)
	before := w.Watermark
	w.advance(now+hour, false) // The machine slept.
	if play(w, now+hour, 2000, silence); w.Watermark != before {
		t.Errorf("it moved by %d ms", w.Watermark-before)
	}
}

func TestLeasesOfACrashedRunHoldTheWatermark(t *testing.T) {
	stored := position{Watermark: start - hour, Newest: start - hour + wait, Published: start - hour + wait}
	w := newWatermark(stored, wait, start)
	w.heldUntil = start + 11_000
	now := play(w, start, 11_000, live)
	if w.Watermark != stored.Watermark {
		t.Errorf("it moved by %d ms", w.Watermark-stored.Watermark)
	}
	if now = play(w, now, 7000, live); w.Watermark != now-wait {
		t.Errorf("afterwards it is %d ms behind, want %d", now-w.Watermark, wait)
	}
}

func TestLatenessIsTheSameInAnyOrderOfDelivery(t *testing.T) {
	const messages, senderOffset = 1000, 5 * hour
	var want Lateness
	want[0], want[length.Rung(20_000)] = 990, 10
	for _, order := range []func(int) int{
		func(i int) int { return i }, func(i int) int { return messages - 1 - i }, func(i int) int { return i * 7 % messages },
	} {
		w := newWatermark(beforeAnyEvent, wait, start)
		for i := range messages {
			published := start - hour + 100*int64(order(i))
			seen := fold.Seen{Time: published - senderOffset, Timed: true}
			if order(i)%100 == 50 {
				seen.Time -= 20_000
			}
			a := newArrival()
			w.noteEvent(&a, seen, published, start)
			w.noteArrival(a, start)
		}
		if w.lateness != want {
			t.Errorf("got %v, want %v", w.lateness, want)
		}
	}
}
