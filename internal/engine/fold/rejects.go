package fold

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

type numberedReject struct {
	// scanned is the event that an item came from.
	scanned, event int32
	record.Reject
}

// describe returns the reject for the event at a place.
func (b *batch) describe(place int, cause, reason string) record.Reject {
	event := b.events[place]
	origin := b.origin(b.record(place)) + b.reader.Position(event)
	return record.Reject{Cause: cause, Reason: reason, Origin: origin, Payload: b.reader.Payload(event)}
}

func (b *batch) addReject(place int, reject record.Reject) {
	event := b.events[place]
	b.rejects = append(b.rejects, numberedReject{b.reader.Scanned(event), event, reject})
}

// takeRejects hands over the batch's rejects, in the order of their events.
func (b *batch) takeRejects() []numberedReject {
	rejects := b.rejects
	b.rejects = nil
	slices.SortFunc(rejects, func(x, y numberedReject) int {
		return cmp.Or(cmp.Compare(x.scanned, y.scanned), cmp.Compare(x.event, y.event))
	})
	return rejects
}

// rejectedEvent stands for an event, or an item, whichever folder it is in.
type rejectedEvent struct {
	scanned int32
	origin  string
}

// keepRejects moves the rejects of a batch to the ledgers. An event goes to that of the first folder to reject it.
func (s *Scanner) keepRejects() {
	kept := map[rejectedEvent]*record.Reject{}
	for i, f := range s.Folders {
		rejects := f.batch.takeRejects()
		f.ledger.Rejects = slices.Grow(f.ledger.Rejects, len(rejects)) // So that those in kept stay where they are.
		for _, reject := range rejects {
			reject.Reject = reject.By(f.plan.Name())
			event := rejectedEvent{reject.scanned, reject.Origin}
			if earlier := kept[event]; earlier != nil && !slices.Contains(earlier.Aggregations, f.plan.Name()) {
				joinRejects(earlier, reject.Reject)
				continue
			}
			f.ledger.Rejects = append(f.ledger.Rejects, reject.Reject)
			if i < len(s.Folders)-1 {
				kept[event] = &f.ledger.Rejects[len(f.ledger.Rejects)-1]
			}
		}
	}
}

// joinRejects adds what one more aggregation says of an event. It is malformed if any says so.
func joinRejects(joined *record.Reject, other record.Reject) {
	name := other.Aggregations[0]
	joined.Aggregations = append(joined.Aggregations, name)
	if !strings.Contains(joined.Reason, other.Reason) {
		joined.Reason += ". In " + name + ": " + other.Reason
	}
	if other.Cause == record.Malformed {
		joined.Cause = record.Malformed
	}
}
