package fold

import (
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/read"
)

// sources fills the columns that expressions see.
type sources struct {
	reader *read.Reader
	// searches holds the memory of each search, and shared that of those which several unnested items share.
	searches map[*engine.Search]*search
	shared   map[*engine.Search]*sharedSearch
	// joins has one for each of the plan's lookups.
	joins []*join
}

func newSources(reader *read.Reader, plan *engine.Plan) *sources {
	s := &sources{reader: reader, searches: map[*engine.Search]*search{}, shared: map[*engine.Search]*sharedSearch{}}
	for _, lookup := range plan.Lookups {
		s.joins = append(s.joins, &join{Lookup: lookup, sources: s})
	}
	return s
}

// forPlan returns the function that fills the columns of a plan's own Sources.
func (s *sources) forPlan(plan *engine.Plan) func(engine.Source, []int32) (*column.Column, []read.Fault) {
	if len(plan.Unnest) > 0 {
		return s.columnOfItems
	}
	return s.column
}

// column returns a source's values for some events, in ascending order. The faults last until the next call.
func (s *sources) column(source engine.Source, events []int32) (*column.Column, []read.Fault) {
	switch {
	case source.Search != nil:
		if s.searches[source.Search] == nil {
			s.searches[source.Search] = &search{Search: source.Search, sources: s}
		}
		return s.searches[source.Search].run(events)
	case source.Lookup != nil:
		isFor := func(j *join) bool { return j.Lookup == source.Lookup }
		return s.joins[slices.IndexFunc(s.joins, isFor)].column(source.Field, events)
	}
	return source.Read(s.reader, events)
}

// sharedSearch is the memory for giving unnested items the answers of their owners.
type sharedSearch struct {
	// places holds each item's place in owners.
	owners, places []int32
	values         column.Column
	faults         []read.Fault
}

// columnOfItems is column for unnested items. A list that is around many of them is searched once for all.
func (s *sources) columnOfItems(source engine.Source, items []int32) (*column.Column, []read.Fault) {
	if source.Search == nil {
		return s.column(source, items)
	}
	if s.shared[source.Search] == nil {
		s.shared[source.Search] = &sharedSearch{}
	}
	shared := s.shared[source.Search]
	shared.findOwners(s.reader, source.Search.Within, items)
	values, faults := s.column(source, shared.owners)
	shared.values.Take(values, shared.places)
	shared.shareFaults(faults, items)
	return &shared.values, shared.faults
}

func (s *sharedSearch) findOwners(reader *read.Reader, list *read.List, items []int32) {
	s.owners = s.owners[:0]
	s.places = column.Resize(s.places, len(items))
	for i, item := range items {
		owner := reader.Owner(list, item)
		if i == 0 || owner != s.owners[len(s.owners)-1] {
			s.owners = append(s.owners, owner)
		}
		s.places[i] = int32(len(s.owners) - 1)
	}
}

func (s *sharedSearch) shareFaults(faults []read.Fault, items []int32) {
	s.faults = s.faults[:0]
	for _, fault := range faults {
		owner, _ := slices.BinarySearch(s.owners, fault.Event)
		i, _ := slices.BinarySearch(s.places, int32(owner))
		for ; i < len(items) && s.places[i] == int32(owner); i++ {
			s.faults = append(s.faults, read.Fault{Event: items[i], Err: fault.Err})
		}
	}
}
