package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/transforms/record"
)

// scriptedRaw is a Raw whose pulls and clock are the test's.
type scriptedRaw struct {
	*Raw
	Source
	t     *testing.T
	now   time.Time
	pulls chan subscription.Pull
	sent  int
}

func (s *scriptedRaw) Start(context.Context) <-chan subscription.Pull { return s.pulls }
func (s *scriptedRaw) Now() time.Time                                 { return s.now }
func (s *scriptedRaw) After(time.Duration) <-chan time.Time           { return nil }

func (s *scriptedRaw) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func openScripted(t *testing.T, settings RawSettings) *scriptedRaw {
	s := &scriptedRaw{t: t, now: time.Now(), pulls: make(chan subscription.Pull, 1)}
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	services, err := emulate.Start(emulate.Options{Lean: true})
	s.check(err)
	t.Cleanup(services.Close)
	for _, setting := range services.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	settings.Input = "projects/p/subscriptions/s"
	settings.Dir = t.TempDir()
	s.check(services.CreateSubscription(settings.Input, "projects/p/topics/t", 10*time.Second))
	s.Raw, err = OpenRaw(t.Context(), settings)
	s.check(err)
	t.Cleanup(func() { s.check(s.Close()) })
	s.Source = s.client
	s.reader.source = s
	s.reader.clock = s
	return s
}

func (s *scriptedRaw) answer(pull subscription.Pull) {
	s.t.Helper()
	s.pulls <- pull
	_, _, err := s.Next(s.t.Context())
	s.check(err)
}

// deliver answers a pull with a message that was published some time ago.
func (s *scriptedRaw) deliver(age time.Duration, attributes map[string]string) {
	s.sent++
	m := record.Message{ID: fmt.Sprint(s.sent), Published: s.now.Add(-age).UnixMilli(), Attributes: attributes}
	s.answer(subscription.Pull{Messages: []record.Message{m}})
}

// wait answers a probe each second.
func (s *scriptedRaw) wait(seconds int) {
	for range seconds {
		s.now = s.now.Add(time.Second)
		s.answer(subscription.Pull{})
	}
}

func TestAFailedPullHoldsARawsWatermark(t *testing.T) {
	s := openScripted(t, RawSettings{})
	s.deliver(time.Minute, nil)
	s.wait(5)
	before := s.Watermark()
	s.answer(subscription.Pull{Interrupted: true})
	s.wait(10)
	if held := s.Watermark(); held != before || held == -record.Forever {
		t.Errorf("the watermark went from %d to %d while lost messages could come again", before, held)
	}
	s.wait(2)
	if got, want := s.Watermark(), s.now.UnixMilli()-staleAge; got != want {
		t.Errorf("the watermark is %d after their leases, want %d", got, want)
	}
}

func TestARawsWatermarkWaitsForTheBacklog(t *testing.T) {
	s := openScripted(t, RawSettings{})
	for range 100 { // A job's watermark would catch up after a minute of this.
		s.deliver(time.Hour, nil)
		s.wait(1)
	}
	if got := s.Watermark(); got != -record.Forever {
		t.Errorf("the watermark is %d during the backlog", got)
	}
	s.wait(3)
	if got, want := s.Watermark(), s.now.UnixMilli()-staleAge; got != want {
		t.Errorf("the watermark is %d after the backlog, want %d", got, want)
	}
}

func TestARawsWatermarkFollowsTheAttributeUpToTheClock(t *testing.T) {
	s := openScripted(t, RawSettings{TimeAttribute: "t"})
	s.wait(11)
	s.deliver(0, map[string]string{"t": "1000000"})
	s.deliver(0, nil)
	s.wait(4)
	if got, want := s.Watermark(), int64(1_004_000-attributeDisorder); got != want {
		t.Errorf("the watermark is %d, want %d", got, want)
	}
	s.deliver(0, map[string]string{"t": "2999-01-01T00:00:00Z"})
	s.wait(4)
	if got, want := s.Watermark(), s.now.UnixMilli()-attributeDisorder; got != want {
		t.Errorf("the watermark is %d after a time in the future, want %d", got, want)
	}
}

func TestASilentRawFollowsTheClockIfAsked(t *testing.T) {
	s := openScripted(t, RawSettings{FollowsClock: true})
	s.wait(12)
	if got, want := s.Watermark(), s.now.UnixMilli()-staleAge; got != want {
		t.Errorf("the watermark is %d, want %d", got, want)
	}
}

func TestARawJournalThatKeepsAllDropsNothing(t *testing.T) {
	start := time.UnixMilli(0)
	j, err := openRawJournal(t.TempDir(), Keep{Confirmed: true, All: true}, start)
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(j.append(&rawStep{}, 0, start), j.append(&rawStep{}, 0, start),
		j.trim(Progress{Written: record.Forever, LatestEnd: record.Forever}, 2, time.Now()), j.files.Close())
	if err != nil || j.checkpoint.Trimmed != 0 {
		t.Errorf("%d steps were trimmed (%v)", j.checkpoint.Trimmed, err)
	}
}

func TestARawJournalDropsOnlyWhatIsWrittenAndOld(t *testing.T) {
	const day = 24 * 60 * 60 * 1000
	start := time.UnixMilli(100 * day)
	needed := start.UnixMilli() + eventAhead + day + 5000
	for name, c := range map[string]struct {
		isConfirmed  bool
		written      int64
		age, running time.Duration
		wantTrimmed  int64
	}{
		"written":                 {true, needed, time.Hour, 0, 1},
		"a row may change":        {true, needed - 1, time.Hour, 0, 0},
		"too young":               {true, needed, time.Minute, 0, 0},
		"no sink, a short run":    {false, needed, 48 * time.Hour, time.Minute, 0},
		"no sink, a long run":     {false, needed, 48 * time.Hour, time.Hour, 1},
		"no sink, after the week": {false, needed, 8 * 24 * time.Hour, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			now := start.Add(c.age)
			keep := Keep{Span: day, Lateness: 5000, Age: time.Hour, Confirmed: c.isConfirmed}
			j, err := openRawJournal(t.TempDir(), keep, now.Add(-c.running))
			if err != nil {
				t.Fatal(err)
			}
			err = errors.Join(
				j.append(&rawStep{}, start.UnixMilli(), start), j.append(&rawStep{}, start.UnixMilli(), start),
				j.trim(Progress{Written: c.written, LatestEnd: record.Forever}, 2, now), j.files.Close())
			if err != nil || j.checkpoint.Trimmed != c.wantTrimmed {
				t.Errorf("%d steps were trimmed, want %d (%v)", j.checkpoint.Trimmed, c.wantTrimmed, err)
			}
		})
	}
}
