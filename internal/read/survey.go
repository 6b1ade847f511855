package read

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
)

// Survey records which fields the events so far have had.
type Survey struct {
	// Found says, of each field or list that some event could have had, whether one did, even as null.
	Found map[string]bool
	// Names holds the paths of the first few events. That of a list is also there with ListMark.
	Names map[string]bool
	// IsOfFew says that some aggregation saw only the rejects that name it, which need not have every field.
	IsOfFew bool
	// foundInItems is Found for each list apart, since two aggregations may give one name to different lists' items.
	foundInItems map[itemPath]bool
	// findings holds the latest of each reader, so that adding one again counts nothing twice.
	findings map[*Reader]findings
}

type itemPath struct {
	list *List
	path string
}

// AddTo adds what r has seen to s.
func (r *Reader) AddTo(s *Survey) {
	if s.Found == nil {
		s.Found = map[string]bool{}
		s.Names = map[string]bool{}
		s.foundInItems = map[itemPath]bool{}
		s.findings = map[*Reader]findings{}
	}
	s.findings[r] = r.findings()
	note := func(list *List, path string, p *Place) {
		if p == nil || p.table != 0 && !r.survey.hadRows[p.table] {
			return
		}
		found := r.survey.found[p.number] || r.survey.foundBefore[p.number]
		s.Found[path] = s.Found[path] || found
		if list != nil {
			key := itemPath{list, path}
			s.foundInItems[key] = s.foundInItems[key] || found
		}
	}
	for i, field := range r.fields {
		note(field.List, field.Path, r.query.fieldPlaces[i])
		for _, part := range field.Parts {
			note(part.List, part.Path, r.query.placeOf(&part))
		}
	}
	for list, place := range r.query.listPlaces {
		note(list.Parent, list.Path, place)
	}
	maps.Copy(s.Names, r.survey.names)
}

// Unnesting returns the survey as one aggregation sees it, whose names for items stand for those of its own lists.
func (s Survey) Unnesting(lists []*List) Survey {
	s.Found = maps.Clone(s.Found)
	s.Names = maps.Clone(s.Names)
	for key, found := range s.foundInItems {
		if !found && slices.Contains(lists, key.list) {
			s.Found[key.path] = false
			delete(s.Names, key.path)
		}
	}
	return s
}

// Missing returns an error, with the nearest name, if events were read and none had the field.
func (s Survey) Missing(path string) error {
	found, wasSought := s.Found[path]
	if found || !wasSought || len(s.Names) == 0 || s.IsOfFew {
		return nil
	}
	names := slices.Sorted(maps.Keys(s.Names))
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, ListMark) })
	return fmt.Errorf("no event has the field %q; %s", path, mistake.Suggest(path, names))
}

// surveyor is one reader's share of a Survey.
type surveyor struct {
	query *Query
	// found has a flag for each place, for the file being read. foundBefore is for the earlier ones.
	found, foundBefore []bool
	// hadRows has a flag for each table.
	hadRows []bool
	// file is the one being read. earlierFiles is only ever appended to.
	file         fileSurvey
	earlierFiles []fileSurvey
	names        map[string]bool
	// sampled counts the events whose names were noted, and sampledLists marks the lists.
	sampled      int
	sampledLists map[*List]bool
}

func newSurveyor(q *Query) surveyor {
	return surveyor{
		query:       q,
		found:       make([]bool, len(q.places)),
		foundBefore: make([]bool, len(q.places)),
		hadRows:     make([]bool, len(q.widths)),
	}
}

func (s *surveyor) noteTokens(r *Reader) {
	s.noteLists(r)
	for _, p := range r.query.places {
		t := &r.tables[p.table]
		s.hadRows[p.table] = s.hadRows[p.table] || t.rows > 0
		for row := 0; row < t.rows && !s.found[p.number]; row++ {
			s.found[p.number] = t.at(row, p.slot).kind != absentToken
		}
	}
}

func (s *surveyor) noteNames(paths []string) {
	if s.names == nil {
		s.names = map[string]bool{}
	}
	for _, path := range paths {
		s.names[path] = true
	}
}

func (s *surveyor) wantsSample() bool {
	const sampleSize = 3
	return s.sampled < sampleSize
}

// sample notes the names in one of the first few events.
func (s *surveyor) sample(event []byte) {
	if s.wantsSample() && len(event) < largestSample {
		s.sampled++
		s.noteNames(Paths(event))
	}
}

// sampleItems notes the names in the first item of a list.
func (s *surveyor) sampleItems(r *Reader, list *List) {
	text := r.itemTable(list).text(0)
	if text.Len() == 0 || s.sampledLists[list] {
		return
	}
	if s.sampledLists == nil {
		s.sampledLists = map[*List]bool{}
	}
	s.sampledLists[list] = true
	s.noteNames(pathsBelow(list.Name, r.data[text.Start:text.End]))
}

// largestSample is the size from which an event is too slow to take apart for its names.
const largestSample = 1 << 16

// Paths returns the paths in a JSON object, and in the objects that its strings hold, in no order.
// A list has a second, with ListMark.
// Anything else has none, and nor has a very large object.
func Paths(object []byte) (paths []string) {
	if len(object) >= largestSample {
		return nil
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // It leaves no members if it fails.
	for name, value := range members {
		paths = append(paths, name)
		paths = append(paths, pathsBelow(name, value)...)
	}
	return paths
}

func pathsBelow(name string, value []byte) (paths []string) {
	var text string
	if json.Unmarshal(value, &text) == nil {
		value = []byte(text)
	}
	if bytes.HasPrefix(value, []byte("[")) && json.Valid(value) {
		return []string{name + ListMark}
	}
	for _, inner := range Paths(value) {
		paths = append(paths, name+"."+inner)
	}
	return paths
}
