package draft

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// writer puts choices into a job file.
type writer struct {
	*choices
	text    strings.Builder
	guesses []string
	// taken holds the names of the result's columns so far.
	taken []string
}

func (c *choices) write() Job {
	w := writer{choices: c, taken: []string{record.WindowStartColumn, record.WindowEndColumn, "events"}}
	w.line("# Drafted from %s events. Next: mullion check, run or compare, with this file.", commas(c.events))
	w.writeInput()
	w.writePayload()
	w.writeNulls()
	w.writeUnnest()
	w.writeTime()
	w.writeWindow()
	w.writeGroupBy()
	w.writeTypes()
	w.writeMeasures()
	w.writeOutput()
	w.writeFields()
	return Job{w.text.String(), w.guesses}
}

func commas(n int) string { return humanize.Comma(int64(n)) }

func (w *writer) line(format string, args ...any) { fmt.Fprintf(&w.text, format+"\n", args...) }

func (w *writer) guess(indent, format string, args ...any) {
	guess := fmt.Sprintf(format, args...)
	w.guesses = append(w.guesses, guess)
	w.line("%s# CHECK: %s", indent, guess)
}

func (w *writer) writeInput() {
	w.line("\n# A path or glob, relative to this file; or projects/P/subscriptions/S for a stream.")
	w.line("input: %s", scalar(w.input))
	if len(w.columns) > 0 {
		w.line("")
		w.guess("", "the first row looks like an event and not a header; give the columns their names, here and below.")
		w.line("columns: %s", sequence(w.columns))
	}
}

func (w *writer) writePayload() {
	if w.envelope.payload == "" {
		return
	}
	w.line("")
	if w.envelope.what == "" {
		w.guess("", "the records look like an archive of messages, since all they hold is in %q.", w.envelope.payload)
	} else {
		w.line("# Each record is %s, and the event is in this field.", w.envelope.what)
	}
	w.line("payload: %s", scalar(w.envelope.payload))
}

func (w *writer) writeNulls() {
	if len(w.nulls) > 0 {
		w.line("")
		w.guess("", "%s seems to mean no value in %s; if it is a real one, remove nulls.",
			strings.Join(w.nulls, " or "), listPaths(w.nullFields))
		w.line("nulls: %s", sequence(w.nulls))
	}
}

func (w *writer) writeUnnest() {
	if len(w.unnest) == 0 {
		for _, l := range w.otherLists {
			list := l.innermost()
			w.line("\n# To make an event of each item of %s, which still sees the fields around it:", list.Path)
			w.line("# unnest:\n#   %s", unnestEntry(list))
		}
		return
	}
	w.line("\n# Each item is an event, which still sees the fields around it.")
	if w.unnestIsGuess {
		w.guess("", "each item of %q is taken for an event; without unnest, the record around it is one.",
			w.innermost().Path)
	}
	w.line("unnest:")
	for _, list := range w.unnest {
		w.line("  %s", unnestEntry(list))
	}
	for _, l := range w.otherLists {
		w.line("  # %s", unnestEntry(l.innermost()))
	}
}

func unnestEntry(list *read.List) string { return list.Name + ": " + scalar(reference(list.Path)) }

func (w *writer) writeTime() {
	const indent = "  "
	r := w.times[0]
	w.line("\ntime:")
	if rivals := rivalsOf(w.times); len(rivals) > 0 {
		w.guess(indent, "%q is taken for the event's time, but there are also times in %s.", r.Path, listPaths(rivals))
	} else if r.Path == read.PublishedName {
		w.guess(indent, "the events have no time of their own, so this is when their messages were published.")
	} else if r.numeric() && !r.named(timeWords) {
		w.guess(indent, "%q is taken for the time only because its numbers could be recent ones.", r.Path)
	}
	if len(r.Parts) == 0 {
		w.line("  field: %s", scalar(r.Path))
	} else {
		w.line("  fields: %s", sequence(r.partPaths()))
	}
	if r.swapped != "" {
		w.guess(indent, "the sample does not show whether the day or the month is first; time.format may be %q.",
			r.swapped)
	}
	if r.format != "" {
		w.line("  format: %s", scalar(r.format))
	}
	if r.zoneless() {
		w.line("  zone: UTC # These times have no offset. If they are local, name the zone, such as Europe/Berlin.")
	}
}

func (w *writer) writeWindow() {
	times := w.times[0].times
	groups := 1
	if len(w.keys) > 0 {
		groups = w.keys[0].distinct
	}
	first, last := record.TimestampValue(times[0]), record.TimestampValue(times[len(times)-1])
	w.line("\n# The sample runs from %s to %s.", first, last)
	w.line("# Or {type: sliding, size: 1h, every: 10m}, or {type: session, gap: 30m}.")
	w.line("window: {type: fixed, size: %s}", chooseSize(times, groups))
}

func (w *writer) writeOutput() {
	w.line("\n# Standard output; or a .csv or .jsonl path, or bq://PROJECT.DATASET.NAME.")
	w.line(`output: "-"`)
	if clashes, _ := filepath.Match(filepath.Clean(w.input), "job.rejected.jsonl"); clashes {
		w.line("rejected: rejected/events.jsonl # Out of the input's reach.")
	}
}

func (w *writer) writeFields() {
	w.line("\n# The sample's fields:")
	for _, f := range w.fields {
		w.line("#   %-28s %-7s such as %.30q", f.Path, w.describe(f), f.texts[0])
	}
}

func (w *writer) describe(f *field) string {
	isTime := func(r *timeField) bool { return r.field == f && !f.numeric() }
	switch {
	case f == w.times[0].field || w.times[0].hasPart(f) || slices.ContainsFunc(w.times, isTime):
		return "time"
	case f.numeric() && !f.coded:
		return "number"
	}
	return "text"
}
