package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines"
)

// Control sequences of a terminal. With wrapping off, a narrow one cuts the line.
const (
	clearLine = "\r\x1b[K"
	wrapOff   = "\x1b[?7l"
	wrapOn    = "\x1b[?7h"
)

// whileStarting is how often to look whether a stream has started.
const whileStarting = 100 * time.Millisecond

// statusLine is the line at the foot of the terminal.
var statusLine struct {
	sync.Mutex
	shown bool
}

// aboveStatus clears the status line before each write.
type aboveStatus struct{ io.Writer }

func (w aboveStatus) Write(text []byte) (int, error) {
	if !term.Is(w.Writer) { // A pipe may block, and must not keep the lock from a run that is interrupted.
		return w.Writer.Write(text)
	}
	statusLine.Lock()
	defer statusLine.Unlock()
	if statusLine.shown {
		fmt.Fprint(os.Stderr, clearLine)
		statusLine.shown = false
	}
	return w.Writer.Write(text)
}

// showProgress keeps a progress bar or a stream's status on a terminal, or in a JSON log, until hide is called.
func showProgress(reports reporter) (hide func()) {
	switch {
	case logging == jsonLog:
		return logProgress(reports)
	case term.Is(os.Stderr):
		return drawProgress(reports.monitor)
	}
	return func() {}
}

// logProgress writes a record once a stream has started, and then each minute.
func logProgress(reports reporter) (stop func()) {
	const every = time.Minute
	if !reports.job.Source().IsPubSub() {
		return func() {}
	}
	var events meter
	return repeat(whileStarting, func() time.Duration {
		run := reports.now()
		if run.State == report.Starting {
			return whileStarting
		}
		level := slog.LevelInfo
		if !run.Healthy {
			level = slog.LevelWarn
		}
		s := reports.monitor.Status()
		say(level, streamLine(s, events.rate(s, every)), reportAttr("run", run))
		return every
	})
}

func drawProgress(monitor *pipelines.Monitor) (hide func()) {
	const every = 500 * time.Millisecond
	var events meter
	smoothed := 0.0
	stop := repeat(every, func() time.Duration {
		s := monitor.Status()
		smoothed = (smoothed + events.rate(s, every)) / 2
		line := filesLine(s)
		if s.Streaming {
			line = streamLine(s, smoothed)
		}
		statusLine.Lock()
		defer statusLine.Unlock()
		fmt.Fprint(os.Stderr, clearLine+wrapOff+line+wrapOn)
		statusLine.shown = true
		return every
	})
	return func() {
		stop()
		_, _ = aboveStatus{os.Stderr}.Write(nil) // It only clears the line.
	}
}

func streamLine(s pipelines.Status, rate float64) string {
	watermark := "not set"
	if behind := time.Since(s.Watermark); behind < 24*time.Hour {
		watermark = "lag " + behind.Round(100*time.Millisecond).String()
	} else if !s.Watermark.IsZero() {
		watermark = "at " + s.Watermark.UTC().Format(time.RFC3339)
	}
	line := fmt.Sprintf("%s events/s · watermark %s · %s open · %s rows · %s rejected", humanize.Comma(int64(rate)),
		watermark, humanize.Comma(s.Open), humanize.Comma(s.Rows), humanize.Comma(rejected(s)))
	if left := stillRetiring(s); left > 0 {
		line += fmt.Sprintf(" · %d retiring", left)
	}
	if s.WaitingFor != "" { // It comes first, since a narrow terminal cuts the line.
		return "waiting for " + term.Message(s.WaitingFor) + " · " + line
	}
	return line
}

func filesLine(s pipelines.Status) string {
	const width = 30
	read := humanize.Bytes(uint64(s.Bytes))
	if s.TotalBytes == 0 {
		return read + " read"
	}
	filled := int(min(width, width*s.Bytes/s.TotalBytes))
	bar := strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
	return fmt.Sprintf("%s %s of %s", bar, read, humanize.Bytes(uint64(s.TotalBytes)))
}

// meter remembers how many events had been read when it was last asked.
type meter struct{ before int64 }

// rate counts each event once. It goes by the aggregation that has read fewest, since unnest makes more of them.
func (m *meter) rate(s pipelines.Status, since time.Duration) float64 {
	read := s.Read()
	for _, a := range s.Aggregations {
		read = min(read, a.Read())
	}
	more := read - m.before
	m.before = read
	return float64(more) / since.Seconds()
}
