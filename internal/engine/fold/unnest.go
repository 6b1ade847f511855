package fold

import "slices"

// unnest replaces each event by the items of its lists. One with no item is filtered.
func (f *Folder) unnest() {
	b := &f.batch
	items := &f.items
	for i, list := range f.plan.Unnest {
		f.reader.Items(list, b.events, items)
		if b.opener != nil {
			f.reader.KeepRejected(f.plan.Unnest[:i+1], b.events, items, b.rejectedAt)
		}
		f.ledger.Tally.Filtered += items.Empty
		b.setEvents(items.Events)
		switch {
		case i == len(f.plan.Unnest)-1:
			b.waitingFaults = append(b.waitingFaults, items.Faults...)
		case f.plan.Unnest[i+1].Parent != list: // A list inside a broken item would have the same fault.
			f.rejectMalformed(items.Faults)
			b.compact()
		}
	}
}

func (b *batch) rejectedAt(event int32) string {
	if rejected := b.envelopeOf(b.reader.Record(event)).rejected; rejected != nil {
		return rejected.Origin
	}
	return ""
}

// pairsLists reports whether some list is not inside the one before it, so that small events can make very many.
func (f *Folder) pairsLists() bool {
	lists := f.plan.Unnest
	for i := 1; i < len(lists); i++ {
		if lists[i].Parent != lists[i-1] {
			return true
		}
	}
	return false
}

// foldFewAtATime bounds the memory that pairs of items take.
func (f *Folder) foldFewAtATime() {
	const few = 4
	b := &f.batch
	for events := range slices.Chunk(slices.Clone(b.events), few) {
		f.reader.ForgetItems()
		b.restart(events)
		f.foldEvents(nil)
	}
	f.dropRepeatedRejects()
}
