package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"

	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/term"
)

// logFormat is how the process writes to standard error. It is the value of --log-format, and empty means text.
type logFormat string

const (
	textLog logFormat = "text"
	jsonLog logFormat = "json"
)

// logging is the format in use, which is chosen before a run starts.
var logging logFormat

func (f *logFormat) String() string { return string(*f) }
func (f *logFormat) Type() string   { return "FORMAT" }

// Set takes effect at once, so that even a mistake in a later flag is a record.
func (f *logFormat) Set(text string) error {
	if logFormat(text) != textLog && logFormat(text) != jsonLog {
		return errors.New("choose text or json")
	}
	useLogFormat(logFormat(text))
	return nil
}

func debugging() bool { return os.Getenv("MULLION_DEBUG") != "" }

func useLogFormat(format logFormat) {
	logging = format
	switch {
	case format == jsonLog:
		options := &slog.HandlerOptions{ReplaceAttr: cloudLoggingKeys}
		slog.SetDefault(slog.New(ownRecords{slog.NewJSONHandler(os.Stderr, options)}))
	case !debugging():
		slog.SetDefault(slog.New(ownRecords{plainLines{}}))
	}
}

// cloudLoggingKeys spells a record as Cloud Logging reads it, and hides the job's secrets.
func cloudLoggingKeys(_ []string, a slog.Attr) slog.Attr {
	switch {
	case a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime:
		return slog.Time(a.Key, a.Value.Time().UTC())
	case a.Key == slog.LevelKey && a.Value.String() == slog.LevelWarn.String():
		return slog.String("severity", "WARNING")
	case a.Key == slog.LevelKey:
		return slog.String("severity", a.Value.String())
	case a.Key == slog.MessageKey:
		return slog.String("message", term.SafeLines(a.Value.String()))
	}
	r, isReport := a.Value.Any().(loggedReport)
	if !isReport {
		return slog.String(a.Key, term.SafeLines(a.Value.String()))
	}
	encoded, err := report.JSON(r.Stringer)
	if err != nil {
		return slog.String(a.Key, err.Error())
	}
	return slog.Any(a.Key, json.RawMessage(encoded))
}

// loggedReport marks the value of an attribute as a report, which a record holds as an object.
type loggedReport struct{ fmt.Stringer }

func reportAttr(key string, r fmt.Stringer) slog.Attr { return slog.Any(key, loggedReport{r}) }

// say writes some lines as they are or, in a JSON log, as one record with attributes.
func say(level slog.Level, text string, attrs ...slog.Attr) {
	text = strings.TrimSpace(text)
	if logging == jsonLog {
		slog.LogAttrs(context.Background(), level, text, attrs...)
		return
	}
	fmt.Fprintln(aboveStatus{os.Stderr}, term.SafeLines(text))
}

func sayError(err error) {
	failure := report.FailureOf(err)
	if logging == jsonLog {
		say(slog.LevelError, failure.Error, reportAttr("failure", failure))
		return
	}
	say(slog.LevelError, "mullion: "+failure.Error)
}

// loggedLines makes a record of each write of a Dataflow launch's progress.
type loggedLines struct{}

func (loggedLines) Write(line []byte) (int, error) {
	level := slog.LevelInfo
	text, isWarning := strings.CutPrefix(string(line), "Warning: ")
	if isWarning {
		level = slog.LevelWarn
	}
	say(level, text)
	return len(line), nil
}

// ownRecords hides the runners' logs, whose errors come back as errors anyway. It notes Mullion's warnings.
type ownRecords struct{ slog.Handler }

func (h ownRecords) WithAttrs([]slog.Attr) slog.Handler { return h } // Only the runners call these two.
func (h ownRecords) WithGroup(string) slog.Handler      { return h }

func (h ownRecords) Handle(ctx context.Context, r slog.Record) error {
	caller, _ := runtime.CallersFrames([]uintptr{r.PC}).Next()
	isOwn := strings.Contains(caller.Function, "/mullion/")
	if !isOwn && !debugging() {
		return nil
	}
	if isOwn && r.Level == slog.LevelWarn && !holdsReport(r) {
		logged.add(r.Time, textOf(r))
	}
	return h.Handler.Handle(ctx, r)
}

func holdsReport(r slog.Record) bool {
	for a := range r.Attrs {
		if _, isReport := a.Value.Any().(loggedReport); isReport {
			return true
		}
	}
	return false
}

func textOf(r slog.Record) string {
	text := r.Message
	for a := range r.Attrs {
		text += ": " + a.Value.String()
	}
	return text
}

// plainLines prints notes and warnings for a person, one line each.
type plainLines struct{}

func (plainLines) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h plainLines) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h plainLines) WithGroup(string) slog.Handler                  { return h }

func (plainLines) Handle(_ context.Context, r slog.Record) error {
	line := textOf(r)
	if r.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	_, err := fmt.Fprintln(aboveStatus{os.Stderr}, "mullion:", term.SafeLines(line))
	return err
}
