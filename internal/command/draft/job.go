package draft

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/transforms/record"
)

// Job is a drafted job file.
type Job struct {
	Text string
	// Guesses are the choices that the sample left open, and that change the rows if they are wrong.
	Guesses []string
}

// Draft writes a job that reads input, which is where the sample came from.
func (s *Sample) Draft(input string) (Job, error) {
	fields, events := s.fields()
	if events == 0 {
		return Job{}, errors.New("found no events; give JSON Lines, a JSON array of objects, or CSV or TSV with a header")
	}
	clock := chooseTime(fields, events)
	if clock == nil {
		return Job{}, fmt.Errorf("found no times in the fields %s; events need one such as 2026-01-31T12:00:00Z or 1769860800, "+
			"and a job can read any other spelling with time.format", list(fields))
	}
	rest := slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return f == clock.field || f.named(timeWords+" updated") && readTimes(f) != nil })
	keys, measured := rankKeys(rest, events), chooseMeasured(rest, events)

	w := writer{taken: []string{record.WindowStartColumn, record.WindowEndColumn, "events"}}
	w.line("# Drafted from %s events. Next: mullion check, run or compare, with this file.", humanize.Comma(int64(events)))
	w.line("\n# A path or glob, relative to this file; or projects/P/subscriptions/S for a stream.")
	w.line("input: %s", scalar(input))
	w.time(clock, rest)
	groups := 1
	if len(keys) > 0 {
		groups = keys[0].distinct
	}
	w.line("\n# The sample runs from %s to %s.", record.TimestampValue(clock.times[0]), record.TimestampValue(clock.times[len(clock.times)-1]))
	w.line("# Or {type: sliding, size: 1h, every: 10m}, or {type: session, gap: 30m}.")
	w.line("window: {type: fixed, size: %s}", chooseSize(clock.times, groups))
	w.groupBy(keys)
	w.types(measured)
	w.measures(measured)
	w.line("\n# Standard output; or a .csv or .jsonl path, or bq://PROJECT.DATASET.NAME.")
	w.line(`output: "-"`)
	if clashes, _ := filepath.Match(filepath.Clean(input), "job.rejected.jsonl"); clashes {
		w.line("rejected: rejected/events.jsonl # Out of the input's reach.")
	}
	w.line("\n# The sample's fields:")
	for _, f := range fields {
		w.line("#   %-28s %-7s such as %.30q", f.path, f.describe(clock), f.texts[0])
	}
	return Job{w.String(), w.guesses}, nil
}

func (f *field) describe(clock *reading) string {
	switch {
	case f == clock.field:
		return "time"
	case f.numeric() && !f.coded:
		return "number"
	}
	return "text"
}

func list(fields []*field) string {
	const most = 8
	var names []string
	for _, f := range fields[:min(len(fields), most)] {
		names = append(names, f.path)
	}
	if len(fields) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

type writer struct {
	strings.Builder
	guesses []string
	// taken holds the names of the columns so far.
	taken []string
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(&w.Builder, format+"\n", args...) }

func (w *writer) guess(indent, format string, args ...any) {
	w.guesses = append(w.guesses, fmt.Sprintf(format, args...))
	w.line("%s# CHECK: %s", indent, w.guesses[len(w.guesses)-1])
}

var timeOfDay = regexp.MustCompile(`^\d\d?:\d\d`)

func (w *writer) time(r *reading, others []*field) {
	w.line("\ntime:\n  field: %s", scalar(r.path))
	if r.rival != "" {
		w.guess("  ", "the sample does not show whether the day or the month is first; time.format may be %q.", r.rival)
	}
	if i := slices.IndexFunc(others, func(f *field) bool { return timeOfDay.MatchString(f.texts[0]) }); i >= 0 && !strings.Contains(r.texts[0], ":") && !strings.HasPrefix(r.format, "unix") {
		w.guess("  ", "%q holds only dates; for windows shorter than a day, join it and %q into one field.", r.path, others[i].path)
	}
	if r.format != "" {
		w.line("  format: %s", scalar(r.format))
	}
	if r.zoneless() {
		w.line("  zone: UTC # These times have no offset. If they are local, name the zone, such as Europe/Berlin.")
	}
}

var plainPath = regexp.MustCompile(`^[A-Za-z]\w*(\.[A-Za-z]\w*)*$`)

func (w *writer) groupBy(keys []*field) {
	if len(keys) == 0 {
		w.line("\n# No field looks like a key, so all events are one group.\n# group_by: [FIELD]")
		return
	}
	key := keys[0]
	if w.line("\n# A row for each window and each of the %s values of %s.", humanize.Comma(int64(key.distinct)), key.path); len(keys) > 1 {
		w.line("# Other keys: %s.", list(keys[1:]))
	}
	if name := strings.ToLower(leaf(key.path)); plainPath.MatchString(key.path) && scalar(key.path) == key.path && !slices.Contains(w.taken, name) {
		w.taken = append(w.taken, name)
		w.line("group_by: [%s]", key.path)
	} else {
		w.line("group_by:\n  %s: %s", w.column("", key, "key"), scalar(reference(key.path)))
	}
}

func (w *writer) types(measured []*field) {
	heading := "\n# A float would not keep these exact.\nfields:\n"
	for _, f := range measured {
		if kind := f.declaredType(); kind != "" {
			w.line("%s  %s: %s", heading, scalar(f.path), kind)
			heading = ""
		}
	}
	if mark := decimalMark(measured); mark != "" {
		w.line("")
		w.guess("", "numbers such as 1,234 can be read two ways; decimal_mark is point for a thousand and more, comma for one and a bit.")
		w.line("decimal_mark: %s", mark)
	}
}

func (w *writer) measures(measured []*field) {
	w.line("\n# Also sum, min, max, median, quantile(x, 0.99), distinct, first, last and count_if(x > 0).")
	w.line("measures:\n  events: count()")
	for i, f := range measured {
		combiners := []string{"mean"}
		if f.huge || f.named(moneyWords+" bytes count quantity qty volume total") {
			combiners[0] = "sum"
		}
		if i == 0 {
			combiners = append(combiners, "max")
		}
		for _, name := range combiners {
			call := name + "(" + reference(f.path) + ")"
			if name == "mean" && !slices.ContainsFunc(f.texts, tiny.MatchString) {
				call = "round(" + call + ", 3)"
			}
			w.line("  %s: %s", w.column(name+"_", f, "value"), scalar(call))
		}
	}
}

// tiny matches a number that rounding would wipe out.
var tiny = regexp.MustCompile(`^-?0?[.,]00\d*[1-9]|[eE]-`)

// column returns a new name for a column made from f.
func (w *writer) column(prefix string, f *field, fallback string) string {
	const longest = 60
	words := f.words()
	if words == "" || words[0] <= '9' {
		words = snake(f.path) // A dot may be part of the name, as in PM2.5.
	}
	base := prefix + words[:min(len(words), longest)]
	if words == "" || base[0] <= '9' || scalar(base) != base {
		base = prefix + fallback
	}
	name := base
	for n := 2; slices.Contains(w.taken, name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	w.taken = append(w.taken, name)
	return name
}

// reference returns the expression that reads a field.
func reference(path string) string {
	if node, err := expr.Parse(path); err == nil && plainPath.MatchString(path) {
		if read, _ := expr.Path(node); read == path {
			return path
		}
	}
	return "`" + path + "`"
}

var (
	plainScalar = regexp.MustCompile("^[\\pL_/.][\\pL\\pN_./*(),` -]*[\\pL\\pN_)*]$|^\\pL$")
	yamlWord    = regexp.MustCompile(`(?i)^(null|true|false|\.inf|\.nan)$|[ ,]-`)
)

// scalar writes text so that a job file gives it back as it is.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return strconv.Quote(variable.ReplaceAllString(text, "$$$0"))
}

var variable = regexp.MustCompile(`\$\{[^{}]*\}`)
