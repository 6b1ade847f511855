package output

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/mullion/mullion/transforms/record"
)

const writeElsewhere = "write to another file with --output, or pass --replace"

// checkReplaceable refuses the files of rows that hold what this run cannot make again.
func (w *Bounded) checkReplaceable() error {
	if w.Replace {
		return nil
	}
	for _, path := range w.filesOfRows() {
		if w.run.hasStreamsRows(path) {
			return fmt.Errorf("%s holds the rows of a stream, which this run would discard; %s", path, writeElsewhere)
		}
		if w.run.Covers == nil {
			continue
		}
		line, err := firstOtherRow(path, w.run.Covers)
		if err != nil {
			return cannotWrite(path, err)
		}
		if line > 0 {
			return fmt.Errorf("%s:%d is a row outside --from and --to, which this run would discard; %s",
				path, line, writeElsewhere)
		}
	}
	return nil
}

// KeepForRejects is for a run that read only rejects, whose rows are no match for those of all events.
// If it fails, Close writes nothing.
func (w *Bounded) KeepForRejects() error {
	for _, path := range w.filesOfRows() {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 && !w.Replace {
			w.DropRejects()
			return errors.New("the input is only rejected events, and their rows would replace all that " + path +
				" holds; read them with the job's whole input by repeating --input, " + writeElsewhere)
		}
	}
	return nil
}

// windowOfRow matches the start of a row in any format. The global window has no bounds, and does not match.
var windowOfRow = regexp.MustCompile(
	`^(?:\{"window_start":")?(\d{4}-[-\dT:.]+Z)(?:","window_end":"|[,\t])(\d{4}-[-\dT:.]+Z)`)

// firstOtherRow returns the number of the first line that is the row of a window which is not covered, or zero.
func firstOtherRow(path string, covers func(start, end int64) bool) (found int, err error) {
	var number, quotes int
	var lastWindow []byte
	err = eachLine(path, func(line []byte) bool {
		number++
		isInsideCell := quotes%2 == 1
		if isInsideCell || !bytes.HasPrefix(line, []byte("{")) {
			quotes += bytes.Count(line, []byte(`"`))
		}
		isHeader := number == 1 && bytes.HasPrefix(line, []byte(record.WindowColumns()[0].Name))
		isKnown := lastWindow != nil && bytes.HasPrefix(line, lastWindow)
		if isInsideCell || isHeader || isKnown || len(line) == 0 {
			return true
		}
		window := windowOfRow.FindSubmatch(line)
		if window == nil || !covers(millisOf(window[1]), millisOf(window[2])) {
			found = number
			return false
		}
		lastWindow = bytes.Clone(window[0])
		return true
	})
	return found, err
}

func millisOf(text []byte) int64 {
	at, _ := time.Parse(time.RFC3339, string(text)) // What is no time counts as the year 1.
	return at.UnixMilli()
}
