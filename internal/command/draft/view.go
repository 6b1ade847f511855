package draft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// mostValues bounds a view, in which each item repeats the fields around it.
const mostValues = 2_000_000

// view is what a job would see of the sample, with one choice of unnest and nulls.
type view struct {
	batches []read.Records
	// unnest holds the lists whose items are the events, the outermost first.
	unnest []*read.List
	nulls  []string

	// fields holds those that have single values.
	fields []*field
	// events counts those that are well formed, and emptied those that unnest filters since they have no item.
	events, emptied int
	// fault is that of the first event that is not well formed.
	fault error
}

// triedKinds are the kinds that each field is read as.
var triedKinds = []record.Kind{record.String, record.Float, record.Int, record.Decimal}

// sourcesOf returns the fields of the events or, if list is not nil, of its items.
func sourcesOf(o *outline, list *read.List) (sources []read.Field) {
	for _, path := range o.paths {
		sources = append(sources, read.Field{Path: pathIn(list, path), List: list})
	}
	return sources
}

func pathIn(list *read.List, path string) string {
	if list == nil {
		return path
	}
	return list.Name + "." + path
}

// withFields returns a view like v, of other fields.
func (v *view) withFields(sources []read.Field) *view {
	next := &view{batches: v.batches, unnest: v.unnest, nulls: v.nulls}
	request := read.Request{Lists: v.unnest, Nulls: v.nulls}
	for _, source := range sources {
		next.fields = append(next.fields, &field{Field: source})
		for _, kind := range triedKinds {
			source.Kind = kind
			request.Fields = append(request.Fields, source)
		}
	}
	reader := read.NewReader(read.NewQuery(request))
	mostEvents := mostValues / max(len(sources), 1)
	for _, batch := range v.batches {
		if next.events < mostEvents {
			events := next.eventsOf(reader, batch)
			next.add(reader, events[:min(len(events), mostEvents-next.events)])
		}
	}
	next.fields = slices.DeleteFunc(next.fields, func(f *field) bool { return len(f.texts) == 0 || f.isNested })
	for _, f := range next.fields {
		if _, isTyped := v.batches[0].(typedRecords); isTyped && len(f.Parts) > 0 {
			f.dropMidnights()
		}
		f.distinct = len(slices.Compact(slices.Sorted(slices.Values(f.texts))))
	}
	return next
}

func (v *view) eventsOf(reader *read.Reader, batch read.Records) []int32 {
	faults := reader.Scan(batch)
	v.noteFaults(faults)
	events := reader.WellFormed(faults)
	for _, list := range v.unnest {
		var items read.Items
		reader.Items(list, events, &items)
		v.noteFaults(items.Faults)
		v.emptied += int(items.Empty)
		isBroken := map[int32]bool{}
		for _, fault := range items.Faults {
			isBroken[fault.Event] = true
		}
		events = slices.DeleteFunc(items.Events, func(event int32) bool { return isBroken[event] })
	}
	return events
}

func (v *view) noteFaults(faults []read.Fault) {
	if len(faults) > 0 {
		v.fault = cmp.Or(v.fault, faults[0].Err)
	}
}

func (v *view) add(reader *read.Reader, events []int32) {
	v.events += len(events)
	for i, f := range v.fields {
		for _, event := range events {
			f.add(func(kind record.Kind) (record.Value, error) {
				return reader.Value(i*len(triedKinds)+slices.Index(triedKinds, kind), event)
			})
		}
	}
}

// sources returns what the view's fields were read from.
func (v *view) sources() (sources []read.Field) {
	for _, f := range v.fields {
		sources = append(sources, f.Field)
	}
	return sources
}

// innermost returns the list whose items are the events, or nil.
func (v *view) innermost() *read.List {
	if len(v.unnest) == 0 {
		return nil
	}
	return v.unnest[len(v.unnest)-1]
}

// listPaths names the first few fields.
func listPaths(fields []*field) string {
	const most = 8
	var paths []string
	for _, f := range fields[:min(len(fields), most)] {
		paths = append(paths, f.Path)
	}
	if len(fields) > most {
		paths = append(paths, "…")
	}
	return strings.Join(paths, ", ")
}
