package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
)

// updateTests edits the lines of the items that are wrong, and so keeps the rest of the file as it is.
// It writes nothing unless the new file reads back with the same events and the right expectations.
func updateTests(path string, j *job.Job, outcomes []pipelines.Outcome) error {
	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text := string(raw)
	for i, outcome := range outcomes {
		for n := range expectations(j.Tests[i], outcome) {
			e := expectations(j.Tests[i], outcome)[n]
			if missing, extra := e.unmatched(); len(missing)+len(extra) == 0 {
				continue
			}
			before := j
			text = editLines(text, func(lines jobLines) jobLines { return lines.update(before, i, &e) })
			if j, err = job.Parse(path, []byte(text), job.Overrides{}); err != nil || !slices.EqualFunc(j.Tests, before.Tests, sameEvents) {
				return cannotUpdate(path, before.Tests[i])
			}
		}
	}
	for i, test := range j.Tests {
		if len(differences(test, outcomes[i])) > 0 {
			return cannotUpdate(path, test)
		}
	}
	if text == string(raw) {
		return nil
	}
	return os.WriteFile(path, []byte(text), 0o666)
}

func sameEvents(a, b job.Test) bool { return a.Name == b.Name && slices.Equal(a.Events, b.Events) }

func cannotUpdate(path string, test job.Test) error {
	return fmt.Errorf("%s: test %q cannot be updated, so the file is unchanged; "+
		"save it as UTF-8, give name, events, rows and rejected a line each, outside { }, and share no rows between tests", path, test.Name)
}

// jobLines is a job file's lines, counted from zero.
type jobLines []string

func editLines(text string, edit func(jobLines) jobLines) string {
	ending := "\n"
	if strings.Contains(text, "\r\n") {
		ending = "\r\n"
	}
	return strings.Join(edit(strings.Split(text, ending)), ending)
}

var (
	// beforeKey matches a line's indentation, with the dash of a list's item.
	beforeKey = regexp.MustCompile(`^ *(- +)?`)
	noContent = regexp.MustCompile(`^\s*(#|$)`)
)

// update mends one list of a test.
func (l jobLines) update(j *job.Job, test int, e *expectation) jobLines {
	missing, extra := e.unmatched()
	events, key := settingLine(j, "tests.%d.events", test)-1, settingLine(j, "tests.%d.%s", test, e.key)-1
	if max(events, key) >= len(l) { // The file's line ends are mixed.
		return l
	}
	depth := len(beforeKey.FindString(l[events]))
	margin := strings.Repeat(" ", depth)
	if !strings.HasPrefix(l[key][len(beforeKey.FindString(l[key])):], e.key) {
		key = l.end(settingLine(j, "tests.%d", test)-1, depth-1, false)
		l = slices.Insert(l, key, margin+e.key+":")
	}
	dash, end := margin+"  - ", l.end(key, depth, true)
	var starts []int
	for n := key + 1; n < end; n++ {
		if lead := beforeKey.FindString(l[n]); strings.Contains(lead, "-") && (starts == nil || strings.Index(lead, "-") == strings.Index(dash, "-")) {
			starts, dash = append(starts, n), lead
		}
	}
	if len(starts) != len(e.want) || len(starts) == 0 { // The list is empty, in [ ], or an alias.
		items := []string{l[key][:min(depth, len(l[key]))] + e.key + ":" + l.comment(key, end)}
		for i := range e.got {
			items = append(items, dash+e.written(i))
		}
		return slices.Replace(l, key, end, items...)
	}
	for _, i := range slices.Backward(extra[min(len(missing), len(extra)):]) {
		l = slices.Insert(l, end, dash+e.written(i))
	}
	for n, i := range slices.Backward(missing) {
		var item []string
		stop := l.end(starts[i], strings.Index(dash, "-"), false)
		if n < len(extra) {
			item = []string{dash + e.written(extra[n]) + l.comment(starts[i], stop)}
		}
		l = slices.Replace(l, starts[i], stop, item...)
	}
	return l
}

// end returns the line after the value that starts on line start: what is indented beyond
// depth and, under a key, the items and the closing bracket that YAML allows level with it.
func (l jobLines) end(start, depth int, underKey bool) int {
	end := start + 1
	for n := end; n < len(l); n++ {
		if noContent.MatchString(l[n]) {
			continue
		}
		content := strings.TrimLeft(l[n], " ")
		if indent := len(l[n]) - len(content); indent <= depth && (!underKey || indent < depth || !strings.ContainsAny(content[:1], "-]")) {
			break
		}
		end = n + 1
	}
	return end
}

// comment returns the comments of some lines, to go at the end of the line that replaces them.
func (l jobLines) comment(start, end int) (comments string) {
	for _, t := range lexer.Tokenize(strings.Join(l[start:end], "\n")) {
		if t.Type == token.CommentType {
			comments += " #" + t.Value
		}
	}
	return comments
}
