package read

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/mullion/mullion/internal/mistake"
)

// Survey records which fields the events so far have had.
type Survey struct {
	// Found holds the reader's paths that some event had, even as null.
	Found map[string]bool
	// Names holds the paths of the first few events.
	Names map[string]bool
}

// AddTo adds what r has seen to s.
func (r *Reader) AddTo(s *Survey) {
	if s.Found == nil {
		s.Found = map[string]bool{}
		s.Names = map[string]bool{}
	}
	for i, path := range r.paths {
		s.Found[path] = s.Found[path] || r.survey.found[i]
	}
	maps.Copy(s.Names, r.survey.names)
}

// Missing returns an error, with the nearest name, if events were read and none had the field.
func (s Survey) Missing(path string) error {
	if s.Found[path] || len(s.Names) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(s.Names))
	return fmt.Errorf("no event has the field %q; %s", path, mistake.Suggest(path, names))
}

// surveyor is one reader's share of a Survey.
type surveyor struct {
	found   []bool
	names   map[string]bool
	sampled int
}

func (s *surveyor) noteTokens(tokens []token) {
	for path := range s.found {
		for i := path; i < len(tokens) && !s.found[path]; i += len(s.found) {
			s.found[path] = tokens[i].kind != absentToken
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

// noteHeader takes the names in a CSV header, and the number of the cell for each path, or -1.
func (s *surveyor) noteHeader(names []string, cellOf []int) {
	s.noteNames(names)
	for path, cell := range cellOf {
		s.found[path] = s.found[path] || cell >= 0
	}
}

func (s *surveyor) wantsSample() bool {
	const sampleSize = 3
	return s.sampled < sampleSize
}

func (s *surveyor) sample(event []byte) {
	s.sampled++
	s.noteNames(Paths(event))
}

// largestSample is the size from which an event is too slow to take apart for its names.
const largestSample = 1 << 16

// Paths returns the paths in a JSON object, in no order. Anything else has none, and nor has a very large object.
func Paths(object []byte) (paths []string) {
	if len(object) >= largestSample {
		return nil
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // It leaves no members if it fails.
	for name, value := range members {
		paths = append(paths, name)
		for _, inner := range Paths(value) {
			paths = append(paths, name+"."+inner)
		}
	}
	return paths
}
