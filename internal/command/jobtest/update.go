package jobtest

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mullion/mullion/pipelines/job"
)

// updateTests edits the lines of the items that are wrong, and so keeps the rest of the file as it is.
// It writes nothing unless the new file reads back with the same events and the right expectations.
func updateTests(path string, j *job.Job, trials [][]trial) error {
	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file := jobText{string(raw), j}
	for i, test := range j.Tests {
		for _, e := range expectations(test, trials[i]) {
			missing, extra := e.unmatched()
			// An aggregation that is left unnamed would no longer be compared.
			mustBeNamed := e.aggregation != "" && e.key == "rows" && namesNone(test)
			if (len(missing)+len(extra) > 0 || mustBeNamed) && !file.mend(i, &e) {
				return cannotUpdate(path, test)
			}
		}
	}
	for i, test := range file.job.Tests {
		if len(differences(test, trials[i])) > 0 {
			return cannotUpdate(path, test)
		}
	}
	text := file.text
	if text == string(raw) {
		return nil
	}
	return os.WriteFile(path, []byte(text), 0o666)
}

// jobText is a job file that is being edited, and what it now says.
type jobText struct {
	text string
	job  *job.Job
}

// mend rewrites one list of a test, and reports whether it could.
func (t *jobText) mend(test int, e *expectation) bool {
	isThere := t.edit(func(l jobLines) jobLines { return l.addKey(t.job, test, e.key) })
	if isThere && e.aggregation != "" {
		isThere = t.edit(func(l jobLines) jobLines { return l.spreadNames(t.job, test, e.key) }) &&
			t.edit(func(l jobLines) jobLines { return l.addName(t.job, test, e) })
	}
	return isThere && t.edit(func(l jobLines) jobLines { return l.update(t.job, test, e) })
}

// edit reports whether the changed text is still a job with the same events.
func (t *jobText) edit(change func(jobLines) jobLines) bool {
	ending := "\n"
	if strings.Contains(t.text, "\r\n") {
		ending = "\r\n"
	}
	lines := strings.Split(t.text, ending)
	if strings.ContainsAny(strings.Join(lines, ""), "\r\n") {
		return false // With mixed line ends, the job's line numbers would not fit.
	}
	text := strings.Join(change(lines), ending)
	if text == t.text {
		return true
	}
	edited, err := t.job.Reread([]byte(text))
	if err != nil || !slices.EqualFunc(edited.Tests, t.job.Tests, sameEvents) {
		return false
	}
	*t = jobText{text, edited}
	return true
}

func sameEvents(a, b job.Test) bool {
	return a.Name == b.Name && slices.Equal(a.Events, b.Events) && maps.EqualFunc(a.Lookups, b.Lookups, slices.Equal)
}

func cannotUpdate(path string, test job.Test) error {
	return fmt.Errorf("%s: test %q cannot be updated, so the file is unchanged; "+
		"save it as UTF-8 with one kind of line end, give name, events, rows and rejected a line each, outside { }, "+
		"and share no rows between tests", path, test.Name)
}
