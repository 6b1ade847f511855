package stream

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// All in milliseconds.
const (
	// recentFor is how long a delay is remembered after its event was published.
	recentFor = 5 * 60_000
	// No wait would serve an event that is farBehind the others, as from a device whose clock is wrong.
	farBehind = 60 * 60_000
	// A replay may race ahead, so its events are remembered only for replayRecentFor.
	replayRecentFor = 10_000
	// Stragglers that corrections can take hold rows back for at most patience.
	patience = 60_000
	// delayMargin is allowed beyond the delays that were seen.
	delayMargin = 2000
	// reckonEvery is how long the limit stands before it is worked out again.
	reckonEvery = 1000
)

const (
	// The watermark does not allow for the slowest outlierShare of recent events, nor for the slowest fewOutliers.
	outlierShare, fewOutliers = 0.005, 2
	// samplesPerSecond bounds memory, whatever the rate.
	samplesPerSecond = 64
)

// delays is a sample of how late recent events were published.
// It gives the watermark's limit where the job has no wait.
//
// It goes by publish time, so the order and the pace in which Pub/Sub delivers make no difference.
type delays struct {
	wait, late int64
	// seconds are in order, and leave out those in which nothing was published.
	seconds   []*second
	firstSeen int64
	random    *rand.Rand
	// offset is the limit less the time of day, as of reckonedAt.
	offset, reckonedAt int64
}

// second is the events that were published in one second. Its JSON is a stored form.
type second struct {
	Start  int64 `json:"start"`
	Events int   `json:"events"`
	// An event's offset is its time less its publish time, so it is never above zero.
	Offsets []int64 `json:"offsets"`
}

func newDelays(wait, late int64) *delays {
	return &delays{wait: wait, late: late, firstSeen: record.Forever, random: rand.New(rand.NewPCG(1, 1))}
}

func (d *delays) add(eventTime, published, now int64) {
	d.firstSeen = min(d.firstSeen, now)
	if published < now-recentFor {
		return
	}
	s := d.secondOf(published)
	s.Events++
	if len(s.Offsets) < samplesPerSecond {
		s.Offsets = append(s.Offsets, eventTime-published)
	} else if place := d.random.IntN(s.Events); place < samplesPerSecond {
		s.Offsets[place] = eventTime - published
	}
}

func (d *delays) secondOf(published int64) *second {
	start := published - published%1000
	if n := len(d.seconds); n > 0 && d.seconds[n-1].Start == start {
		return d.seconds[n-1]
	}
	byStart := func(s *second, start int64) int { return cmp.Compare(s.Start, start) }
	at, found := slices.BinarySearchFunc(d.seconds, start, byStart)
	if !found {
		d.seconds = slices.Insert(d.seconds, at, &second{Start: start})
	}
	return d.seconds[at]
}

// limit returns how far the watermark may go. newestOffset is the newest event time less the latest publish time.
// ended says that the input is over, and so is any replay.
func (d *delays) limit(newestOffset, now int64, ended bool) int64 {
	if ended || now >= d.reckonedAt+reckonEvery {
		d.seconds = slices.DeleteFunc(d.seconds, func(s *second) bool { return s.Start < now-recentFor })
		// So the next leap ahead is not believed at once.
		d.offset = min(newestOffset-d.wait, d.allowedOffset(now, ended))
		d.reckonedAt = now
	}
	return now + d.offset
}

// allowedOffset returns the offset that leaves room for more events like the recent ones.
func (d *delays) allowedOffset(now int64, ended bool) int64 {
	all := d.sampleSince(now - recentFor)
	if len(all) == 0 {
		return 0
	}
	median := all.after(all.events() / 2)
	if d.keepPace(all, median) {
		bulk := all.between(median-farBehind, 0)
		outliers := max(outlierShare*bulk.events(), fewOutliers)
		behind := max(0, median-bulk.after(outliers))
		return median - max(d.wait, delayMargin+min(behind, max(patience, behind-d.late)))
	}
	latest := d.sampleSince(now - replayRecentFor)
	if ended || len(latest) == 0 {
		return 0
	}
	return latest[0].offset - d.wait
}

// keepPace reports whether most events come as time passes, however long after it, and so are not a replay.
func (d *delays) keepPace(all sample, median int64) bool {
	published := d.seconds[len(d.seconds)-1].Start - d.seconds[0].Start
	alike := all.between(median-farBehind/2, median+farBehind/2)
	return median >= -farBehind || published >= replayRecentFor && alike.events() > all.events()/2
}

// sample is offsets in order, each of which stands for some events.
type sample []sampled

type sampled struct {
	offset int64
	events float64
}

func (d *delays) sampleSince(published int64) (found sample) {
	for _, s := range d.seconds {
		if s.Start < published {
			continue
		}
		for _, offset := range s.Offsets {
			found = append(found, sampled{offset, float64(s.Events) / float64(len(s.Offsets))})
		}
	}
	slices.SortFunc(found, func(a, b sampled) int { return cmp.Compare(a.offset, b.offset) })
	return found
}

func (s sample) events() (total float64) {
	for _, one := range s {
		total += one.events
	}
	return total
}

// after returns the lowest offset once so many events are left out, or the highest if that is all of them.
func (s sample) after(events float64) int64 {
	for _, one := range s {
		events -= one.events
		if events < 0 {
			return one.offset
		}
	}
	return s[len(s)-1].offset
}

func (s sample) between(lowest, highest int64) sample {
	byOffset := func(one sampled, offset int64) int { return cmp.Compare(one.offset, offset) }
	first, _ := slices.BinarySearchFunc(s, lowest, byOffset)
	after, _ := slices.BinarySearchFunc(s, highest+1, byOffset)
	return s[first:after]
}
