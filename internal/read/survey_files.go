package read

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/column"
)

// fileSurvey is what one reader has seen of one file.
type fileSurvey struct {
	name string
	// hasColumns says that the file has a header or a schema.
	hasColumns bool
	// fields has one for each of the query's fields, and then for each of its lists. It is empty for no file.
	fields []fieldSurvey
}

// fieldSurvey is what a file has of a field.
type fieldSurvey struct {
	// needed counts the events that the job read it of, and values those in which it was not NULL.
	needed, values int64
	// found says that some event had it, even as null.
	found bool
}

func (f *fieldSurvey) add(other fieldSurvey) {
	f.needed += other.needed
	f.values += other.values
	f.found = f.found || other.found
}

// begin comes before a batch is scanned.
func (s *surveyor) begin(records Records) {
	name, hasColumns := fileOf(records)
	if name == "" || name == s.file.name {
		return
	}
	if len(s.file.fields) > 0 {
		s.earlierFiles = append(s.earlierFiles, s.fileSoFar())
	}
	for place, found := range s.found {
		s.foundBefore[place] = s.foundBefore[place] || found
	}
	clear(s.found)
	s.file = fileSurvey{
		name:       name,
		hasColumns: hasColumns,
		fields:     make([]fieldSurvey, len(s.query.Fields)+len(s.query.Lists)),
	}
}

// fileOf returns no name for records that are from no file.
func fileOf(records Records) (name string, hasColumns bool) {
	switch records := records.(type) {
	case *Messages:
		return records.File, false
	case *Chunk:
		return records.Name(), records.dialect != nil
	case Batch:
		return records.Name(), true
	}
	return "", false
}

func (s *surveyor) noteColumn(field int, values *column.Column) {
	if len(s.file.fields) > 0 {
		needed := int64(values.Len())
		s.file.fields[field].add(fieldSurvey{needed: needed, values: needed - int64(values.CountNulls())})
	}
}

func (s *surveyor) noteLists(r *Reader) {
	if len(s.file.fields) == 0 {
		return
	}
	for i, list := range s.query.Lists {
		place := s.query.listPlaces[list]
		t := &r.tables[place.table]
		seen := fieldSurvey{needed: int64(t.rows)}
		for row := range t.rows {
			seen.values += column.Bit(t.at(row, place.listSlot).kind == listToken)
		}
		s.file.fields[len(s.query.Fields)+i].add(seen)
	}
}

// fileSoFar returns a copy of file, with what has been found in it.
func (s *surveyor) fileSoFar() fileSurvey {
	file := s.file
	file.fields = slices.Clone(file.fields)
	for i := range file.fields {
		_, place := s.query.surveyed(i)
		file.fields[i].found = place == nil || s.found[place.number] // An event that lacks a part is rejected.
	}
	return file
}

// surveyed returns the field or the list that has a position in fileSurvey.fields.
func (q *Query) surveyed(i int) (path string, place *Place) {
	if i < len(q.Fields) {
		return q.Fields[i].Path, q.fieldPlaces[i]
	}
	list := q.Lists[i-len(q.Fields)]
	return list.Path, q.listPlaces[list]
}

// lackingFiles says, for each field that some files have, which lack it.
func (s Survey) lackingFiles() (warnings []string) {
	hasColumns := map[string]bool{}
	byPath := map[string]map[string]fieldSurvey{}
	for reader, seen := range s.findings {
		for _, file := range append(slices.Clip(seen.earlierFiles), seen.file) {
			hasColumns[file.name] = file.hasColumns
			for i, field := range file.fields {
				path, _ := reader.query.surveyed(i)
				if byPath[path] == nil {
					byPath[path] = map[string]fieldSurvey{}
				}
				field.add(byPath[path][file.name])
				byPath[path][file.name] = field
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if names := lacking(path, byPath[path], hasColumns); len(names) > 0 {
			warnings = append(warnings, describeLack(path, names))
		}
	}
	return warnings
}

// lacking returns the files that lack a field which others have. JSON, and what is inside
// a column, may lack one that is simply rare. So it must be usual in the files that have it.
func lacking(path string, files map[string]fieldSurvey, hasColumns map[string]bool) (names []string) {
	var having fieldSurvey
	var filesHaving int64
	for name, field := range files {
		if field.found {
			having.add(field)
			filesHaving++
		} else if field.needed > 0 {
			names = append(names, name)
		}
	}
	// Files of one event each show nothing of how usual a field is, except by their number.
	isTelling := having.needed > filesHaving || filesHaving >= int64(len(names))
	isUsual := isTelling && having.values > 0 && 10*having.values >= 9*having.needed
	isColumn := having.found && !strings.ContainsAny(path, ".[")
	if !isUsual {
		names = slices.DeleteFunc(names, func(name string) bool { return !isColumn || !hasColumns[name] })
	}
	slices.Sort(names)
	return names
}

func describeLack(path string, files []string) string {
	const mostNamed = 3
	if len(files) == 1 {
		return fmt.Sprintf("%s has no field %q, which other files have; it is NULL in that file", files[0], path)
	}
	named := strings.Join(files[:min(len(files), mostNamed)], ", ")
	if len(files) > mostNamed {
		named += fmt.Sprintf(" and %d more", len(files)-mostNamed)
	}
	return fmt.Sprintf("%d files have no field %q, which other files have; it is NULL in %s",
		len(files), path, named)
}
