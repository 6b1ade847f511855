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
	// position is the end of the origin, which says where in its message the event was.
	position string
	record.Reject
}

// describe returns the reject for the event at a place.
func (b *batch) describe(place int, cause, reason string) record.Reject {
	event := b.events[place]
	layout := b.reader.RowLayout(event)
	e := b.envelope(place)
	reject := record.Reject{
		Cause:       cause,
		Reason:      reason,
		Origin:      b.origin(b.record(place)) + b.reader.Position(event),
		Payload:     b.reader.Payload(event),
		MessageID:   strings.Clone(e.id),
		Header:      layout.Header,
		DecimalMark: layout.DecimalMark,
	}
	if len(b.envelopes) > 0 && !e.isUnopened { // With a publish time, an envelope could be taken for an event.
		reject.Published = e.published
		reject.Attributes = b.keepAttributes(e)
	}
	if reject.MessageID != "" || len(reject.Attributes) > 0 {
		reject.Item = cmp.Or(e.item, int64(b.reader.Number(event)))
	}
	return reject
}

// keepAttributes returns a copy of all of a message's attributes, since the job may be changed to read others.
func (b *batch) keepAttributes(e *envelope) map[string]string {
	if e.kept != nil {
		return e.kept
	}
	attributes := e.attributes
	if b.opener != nil && !e.isBare {
		attributes = b.opener.AllAttributes(e.outer, attributes)
	}
	if len(attributes) == 0 {
		return nil
	}
	e.kept = make(map[string]string, len(attributes))
	for name, value := range attributes {
		e.kept[strings.Clone(name)] = strings.Clone(value) // They may be part of a pull's whole answer.
	}
	return e.kept
}

// dropRejectsOfOthers filters the rejects that are read again and name only other aggregations, since this one has
// had their events.
func (f *Folder) dropRejectsOfOthers() {
	b := &f.batch
	if b.opener == nil || f.plan.Name() == "" {
		return
	}
	for place := range b.events {
		rejected := b.envelope(place).rejected
		if rejected != nil && len(rejected.Aggregations) > 0 && !slices.Contains(rejected.Aggregations, f.plan.Name()) {
			f.ledger.Tally.Filtered++
			f.hasWithheld = true
			b.drop(place)
		}
	}
}

func (b *batch) addReject(place int, reject record.Reject) {
	event := b.events[place]
	b.rejects = append(b.rejects, numberedReject{b.reader.Scanned(event), event, b.reader.Position(event), reject})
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
	if !slices.ContainsFunc(s.Folders, func(f *Folder) bool { return len(f.batch.rejects) > 0 }) {
		return
	}
	kept := map[rejectedEvent]*record.Reject{}
	for i, f := range s.Folders {
		rejects := f.batch.takeRejects()
		f.ledger.Rejects = slices.Grow(f.ledger.Rejects, len(rejects)) // So that those in kept stay where they are.
		for _, reject := range rejects {
			reject.Reject = reject.By(f.plan.Name())
			event := rejectedEvent{reject.scanned, reject.Origin}
			earlier := kept[event]
			isNamed := earlier != nil && (f.plan.Name() == "" || slices.Contains(earlier.Aggregations, f.plan.Name()))
			if isNamed && f.plan.IsRetiring() { // A later definition of its aggregation has it.
				continue
			}
			if earlier != nil && !isNamed {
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

// TakeRejects hands over the rejects so far, which Flush then leaves out. Their tally stays.
func (f *Folder) TakeRejects() record.Batch {
	taken := record.Batch{Aggregation: f.ledger.Aggregation, Rejects: f.ledger.Rejects}
	f.ledger.Rejects = nil
	return taken
}
