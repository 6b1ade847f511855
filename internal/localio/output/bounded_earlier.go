package output

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// storedReject is what is needed of a line in a file of rejects.
type storedReject struct {
	Reason, Origin, Payload string
	PayloadBase64           []byte `json:"payload_base64"`
	Aggregations            []string
}

func parseReject(line []byte) (reject storedReject) {
	_ = json.Unmarshal(line, &reject) // Any other line names no aggregation.
	return reject
}

type rejectedEvent struct{ origin, payload string }

func (r storedReject) event() rejectedEvent {
	if r.PayloadBase64 != nil {
		return rejectedEvent{r.Origin, string(r.PayloadBase64)}
	}
	return rejectedEvent{r.Origin, r.Payload}
}

// carryOver adds to a spool what a file of rejects says of the aggregations that a run leaves out.
func carryOver(path string, leftOut []string, to *spool) error {
	if len(leftOut) == 0 {
		return nil
	}
	var failure error
	err := eachLine(path, func(line []byte) bool {
		earlier := parseReject(line)
		others := slices.DeleteFunc(slices.Clone(earlier.Aggregations), func(name string) bool {
			return !slices.Contains(leftOut, name)
		})
		if len(others) > 0 {
			line = bytes.Replace(line, namesMember(earlier.Aggregations), namesMember(others), 1)
			failure = to.add(spooled{origin: earlier.Origin, line: bytes.TrimSpace(line), isEarlier: true})
		}
		return failure == nil
	})
	return cmp.Or(failure, err)
}

// eachOnce is each, except that an event which was rejected both earlier and now has one line, with all the names.
func (s *spool) eachOnce(visit func(spooled) error) error {
	var ofOneLine []spooled
	flush := func() error {
		for _, reject := range joinEarlier(ofOneLine) {
			if err := visit(reject); err != nil {
				return err
			}
		}
		ofOneLine = ofOneLine[:0]
		return nil
	}
	err := s.each(func(reject spooled) (err error) {
		if len(ofOneLine) > 0 && compareOrigins(ofOneLine[0].origin, reject.origin) != 0 {
			err = flush()
		}
		ofOneLine = append(ofOneLine, reject)
		return err
	})
	if err != nil {
		return err
	}
	return flush()
}

// joinEarlier takes rejects of which the fresh ones come first.
func joinEarlier(rejects []spooled) (joined []spooled) {
	if len(rejects) < 2 {
		return rejects
	}
	fresh := map[rejectedEvent]int{}
	for _, reject := range rejects {
		parsed := parseReject(reject.line)
		i, isRejectedAgain := fresh[parsed.event()]
		switch {
		case !reject.isEarlier:
			fresh[parsed.event()] = len(joined)
			joined = append(joined, reject)
		case isRejectedAgain:
			joined[i].line = addEarlier(joined[i].line, parsed)
		default:
			joined = append(joined, reject)
		}
	}
	return joined
}

func addEarlier(line []byte, earlier storedReject) []byte {
	fresh := parseReject(line)
	reason := fresh.Reason
	switch {
	case strings.Contains(earlier.Reason, reason):
		reason = earlier.Reason
	case !strings.Contains(reason, earlier.Reason):
		reason += ". Earlier: " + earlier.Reason
	}
	names := slices.Concat(fresh.Aggregations, earlier.Aggregations)
	line = bytes.Replace(line, reasonMember(fresh.Reason), reasonMember(reason), 1)
	return bytes.Replace(line, namesMember(fresh.Aggregations), namesMember(names), 1)
}

func reasonMember(reason string) []byte {
	return record.StringValue(reason).AppendJSON([]byte(`"reason":`))
}

func namesMember(names []string) []byte {
	list, _ := json.Marshal(names) // Strings always marshal.
	return append([]byte(`"aggregations":`), list...)
}
