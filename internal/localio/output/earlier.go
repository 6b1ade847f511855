package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// earlierReject is what is needed of a line in a file of rejects.
type earlierReject struct {
	Cause, Reason, Origin, Payload string
	PayloadBase64                  []byte `json:"payload_base64"`
	Aggregations                   []string
}

type rejectedEvent struct{ origin, payload string }

func (r earlierReject) event() rejectedEvent {
	if r.PayloadBase64 != nil {
		return rejectedEvent{r.Origin, string(r.PayloadBase64)}
	}
	return rejectedEvent{r.Origin, r.Payload}
}

// carryOver keeps what a file of rejects says of the aggregations that a run leaves out. An event that is among
// the fresh rejects gains their names there, so that it is still stored once. The others are returned, as lines.
func carryOver(path string, leftOut []string, fresh []record.Reject) (lines []byte, err error) {
	if len(leftOut) == 0 || path == "" || path == Standard || fromStream(path) {
		return nil, nil // A stream's file is kept whole.
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, cannotWrite(path, err)
	}
	again := map[rejectedEvent]*record.Reject{}
	for i, reject := range fresh {
		again[rejectedEvent{reject.Origin, string(reject.Payload)}] = &fresh[i]
	}
	for line := range bytes.Lines(old) {
		var earlier earlierReject
		_ = json.Unmarshal(line, &earlier) // Any other line names no aggregation.
		others := slices.DeleteFunc(slices.Clone(earlier.Aggregations), func(name string) bool {
			return !slices.Contains(leftOut, name)
		})
		if len(others) == 0 {
			continue
		}
		if reject := again[earlier.event()]; reject != nil {
			addOthers(reject, earlier, others)
			continue
		}
		line = bytes.Replace(line, namesMember(earlier.Aggregations), namesMember(others), 1)
		lines = append(append(lines, bytes.TrimSpace(line)...), '\n')
	}
	return lines, nil
}

func addOthers(reject *record.Reject, earlier earlierReject, others []string) {
	reject.Aggregations = slices.Concat(reject.Aggregations, others)
	switch {
	case strings.Contains(earlier.Reason, reject.Reason):
		reject.Reason = earlier.Reason
	case !strings.Contains(reject.Reason, earlier.Reason):
		reject.Reason += ". Earlier: " + earlier.Reason
	}
}

func namesMember(names []string) []byte {
	list, _ := json.Marshal(names) // Strings always marshal.
	return append([]byte(`"aggregations":`), list...)
}
