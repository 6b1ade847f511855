package console

import (
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/pipelines"
)

// latenessOf takes how many messages were how far behind.
func latenessOf(messages map[time.Duration]int64) (steps lateness) {
	for behind, n := range messages {
		rung := length.Rung(behind.Milliseconds())
		for len(steps) <= rung {
			steps = append(steps, pipelines.LatenessStep{UpTo: time.Duration(length.Ladder[len(steps)]) * time.Millisecond})
		}
		steps[rung].Messages += n
	}
	return steps
}

func TestAdviceOnWaitAndLate(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	type behind = map[time.Duration]int64
	follows := settings{wait: 10 * s, late: h, waitFollows: true}
	for _, c := range []struct {
		name string
		now  settings
		seen behind
		want string
	}{
		{"in order, with no wait at all", settings{}, behind{0: 1000}, "Keep wait: 0s; Keep late: 0s"},
		{"a few stragglers", settings{wait: 2 * s}, behind{s: 995, 4 * m: 5}, "Keep wait: 2s; Raise to late: 5m"},
		{"many stragglers", settings{wait: 2 * s, late: h}, behind{s: 900, 20 * s: 100}, "Raise to wait: 30s; Keep late: 1h"},
		{"a long wait", settings{wait: 10 * m}, behind{2 * s: 999, m: 1}, "Lower to wait: 2s; Raise to late: 1m"},
		{"prompt events", follows, behind{0: 1000}, "Try wait: 1s; Keep late: 1h"},
		{"slow events", follows, behind{0: 500, 25 * s: 500}, "Go on without wait; Keep late: 1h"},
		{"a wrong clock", settings{wait: s}, behind{s: 900, 9000 * h: 100}, "Keep wait: 1s; Keep late: 0s; This leaves out"},
		{"a small sample", settings{}, behind{m: 99}, "Too few"},
		{"no message", settings{}, behind{}, "Too few"},
		{"a shuffled archive", settings{}, behind{0: 10, 200 * h: 990}, "Most messages"},
		{"the global window", settings{neverCloses: true}, behind{m: 1000}, "The global window"},
	} {
		t.Run(c.name, func(t *testing.T) {
			view := judgeLateness(c.now, latenessOf(c.seen))
			got := ""
			for _, one := range view.Advice {
				got += one.Verb + " " + one.Setting + "; "
			}
			if !strings.HasPrefix(got+view.Note, c.want) {
				t.Errorf("got %q, want %q", got+view.Note, c.want)
			}
			var uncharted int64
			for _, n := range c.seen {
				uncharted += n
			}
			for _, step := range view.Steps {
				uncharted -= step.Messages
			}
			if uncharted != 0 {
				t.Errorf("the chart lacks %d messages", uncharted)
			}
		})
	}
}
