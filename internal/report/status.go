package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mullion/mullion/internal/term"
)

// Status is a local job's latest run, and its state folder.
type Status struct {
	Run
	StateFolder string `json:"state_folder"`
	StateBytes  int64  `json:"state_bytes"`
}

func (s Status) String() string {
	text := field("Name", fmt.Sprintf("%s (%s, local)", s.Job, s.Kind))
	text += field("State", s.describeState())
	text += field("Error", s.Error)
	text += field("Health", s.describeHealth())
	text += field("Folder", s.describeFolder())
	for _, a := range s.Aggregations {
		text += Section(cmp.Or(a.Name, "Counts"), a.Ledger.String(), a.describeWindows(s.State.IsLive()))
	}
	text += Section("Retiring", texts(s.Retiring)...)
	if s.Rejects.Example.Cause != "" {
		text += Section("Rejects", s.Rejects.String())
	}
	text += Section("Warnings", texts(s.Warnings)...)
	return term.SafeLines(text)
}

// field returns a line of a status's head, or nothing if it has no value.
func field(label, value string) string {
	const indent = "         "
	if value == "" {
		return ""
	}
	return fmt.Sprintf("%-*s%s\n", len(indent), label, strings.ReplaceAll(value, "\n", "\n"+indent))
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (s Status) describeState() string {
	ran := s.AsOf.Sub(s.Started).Round(time.Second)
	switch {
	case s.State.IsLive():
		return fmt.Sprintf("%s since %s (%s), as process %d on %s", s.State, timeText(s.Started), ran, s.PID, s.Host)
	case s.State == Stopped:
		return fmt.Sprintf("stopped cleanly at %s, after %s", timeText(s.AsOf), ran)
	case s.State == Failed:
		return fmt.Sprintf("failed at %s, after %s", timeText(s.AsOf), ran)
	case s.State == Killed:
		return fmt.Sprintf("killed soon after %s, when it had run for %s; the next run goes on from its state",
			timeText(s.AsOf), ran)
	case s.State == Unknown:
		return "unknown: there is state but no status, as after release 1 or a Go program; " +
			"the next `mullion run` keeps one"
	case s.Kind == Backfill:
		return "none is kept for a run over files; `mullion run --json` reports on one"
	}
	return "never run with this folder; if it runs with --state, give that here too"
}

func (s Status) describeHealth() string {
	switch {
	case !s.State.IsLive():
		return ""
	case s.Healthy:
		return strings.TrimSuffix("ok; "+s.Wait(), "; ")
	}
	return "not ok: " + s.Wait()
}

func (s Status) describeFolder() string {
	switch {
	case s.State != NeverRun:
		return fmt.Sprintf("%s (%s)", s.StateFolder, humanize.Bytes(uint64(s.StateBytes)))
	case s.Kind == Stream:
		return s.StateFolder
	}
	return ""
}

func (a Aggregation) describeWindows(isLive bool) string {
	watermark := "no watermark yet"
	if !a.Watermark.IsZero() {
		watermark = "watermark " + timeText(a.Watermark)
	}
	if !a.Watermark.IsZero() && isLive {
		watermark += ", lag " + seconds(a.LagSeconds).Round(100*time.Millisecond).String()
	}
	return watermark + "; " + plural(a.OpenWindows, "open window") + "; " + plural(a.Corrections, "correction")
}
