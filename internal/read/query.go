package read

import (
	"iter"
	"maps"
	"strings"

	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// Field is a path in an event and the type that it is read as.
type Field struct {
	// Path is names joined by dots, with [n] for an item of a list. If List is set, it begins with that one's Name.
	Path string
	// List is set for a field of a list's items.
	List *List
	Kind record.Kind
	// Clock reads a Timestamp.
	Clock timeformat.Clock
	// Parts, if any, are the fields whose texts, joined by spaces, are this one's. Path is then only its name.
	Parts []Field
	// RefusesLists makes it a fault for a String to be a list or an object, which is otherwise read as its JSON.
	RefusesLists bool
	// TimeCheck is for a String or an Any whose values are compared with a time. It goes by Clock.
	TimeCheck TimeCheck
}

// List is a list whose items are read one by one.
type List struct {
	// Name stands for an item, in the paths of fields and of other lists.
	Name string
	// Path is where the list is. If Parent is set, it begins with that one's Name.
	Path   string
	Parent *List
}

// Request is what is wanted of each event.
type Request struct {
	Fields []Field
	// Lists need not hold those that the fields are in.
	Lists []*List
	// DecimalMark is that of numbers in text, or zero if unknown.
	DecimalMark byte
	// Nulls holds more spellings of NULL.
	Nulls []string
	// Clock gives a zone to the typed times that have none. The zero value is UTC.
	Clock timeformat.Clock
	// Columns names the cells of a delimited file that has no header.
	Columns []string
	// Payload, if set, is the path of a field. A table that lacks it holds plain events, and is read whole.
	Payload string
}

// Query is a Request that is ready for use. It never changes, so goroutines may share it.
type Query struct {
	Request
	top *Place
	// places holds every place after those that lead to it.
	places []*Place
	byPath map[placeKey]*Place
	// fieldPlaces has a place for each field, which is nil for one that has parts.
	fieldPlaces []*Place
	listPlaces  map[*List]*Place
	// widths holds the number of slots in each table.
	widths []int
	nulls  nullSpellings
}

type placeKey struct {
	table int
	path  string
}

// Place is a place in an event at which, or below which, something is read.
type Place struct {
	// path is from the start of the event, or of the item that the place is in.
	path string
	// number is its position in Query.places. Its token is at slot, in a row of table.
	number, table, slot int
	isField, isIndexed  bool
	children            map[string]*Place
	// items, if a list here is read item by item, is the place of an item. The list's token is at listSlot.
	items    *Place
	listSlot int
}

// Child returns the place of a record's member or a map's key, or nil if nothing is read there.
func (p *Place) Child(name string) *Place { return p.children[name] }

// Children yields the names for which Child is not nil, in no order.
func (p *Place) Children() iter.Seq2[string, *Place] { return maps.All(p.children) }

// Items returns the place of a list's items, or nil if they are not read one by one.
func (p *Place) Items() *Place { return p.items }

// NeedsJSON reports whether a record, map or list at this place must be given to Writer.JSON, and not part by part.
func (p *Place) NeedsJSON() bool { return p.isField || p.isIndexed }

func (p *Place) hasPlacesBelow() bool { return len(p.children) > 0 || p.items != nil }

// NewQuery prepares a request.
func NewQuery(request Request) *Query {
	q := &Query{
		Request:    request,
		top:        &Place{slot: -1},
		byPath:     map[placeKey]*Place{},
		listPlaces: map[*List]*Place{},
		widths:     []int{0},
		nulls:      newNullSpellings(request.Nulls),
	}
	for _, list := range request.Lists {
		q.addList(list)
	}
	for _, field := range request.Fields {
		q.fieldPlaces = append(q.fieldPlaces, q.addField(field))
	}
	return q
}

// Top returns the place of an event itself.
func (q *Query) Top() *Place { return q.top }

// Paths returns the path of every place that is not in a list. They help to find a header.
func (q *Query) Paths() (paths []string) {
	for _, p := range q.places {
		if p.table == 0 {
			paths = append(paths, p.path)
		}
	}
	return paths
}

func (q *Query) addField(field Field) *Place {
	for _, part := range field.Parts {
		q.addField(part)
	}
	if len(field.Parts) > 0 {
		return nil
	}
	p := q.addPath(field.List, field.Path)
	p.isField = true
	return p
}

func (q *Query) addList(list *List) *Place {
	p := q.addPath(list.Parent, list.Path)
	q.listPlaces[list] = p
	if p.items == nil {
		p.listSlot = q.addSlot(p.table)
		q.widths = append(q.widths, 0)
		p.items = q.placeAt(len(q.widths)-1, "")
	}
	return p
}

// pathIn returns a path without the name of the list that it is in.
func pathIn(list *List, path string) string {
	if list == nil {
		return path
	}
	return strings.TrimPrefix(strings.TrimPrefix(path, list.Name), ".")
}

// placeOf returns the place of a field that has no parts.
func (q *Query) placeOf(field *Field) *Place {
	table := 0
	if field.List != nil {
		table = q.listPlaces[field.List].items.table
	}
	return q.byPath[placeKey{table, pathIn(field.List, field.Path)}]
}

// addPath links every reading of a path, since a dot may be nesting or part of a name.
func (q *Query) addPath(list *List, path string) *Place {
	const mostStepsInName = 9
	start := q.top
	if list != nil {
		start = q.addList(list).items
	}
	path = pathIn(list, path)
	if path == "" && list != nil {
		return start
	}
	passed := []*Place{start}
	for end := min(1, len(path)); end <= len(path); end++ {
		isLast := end == len(path)
		if !isLast && path[end] != '.' && path[end] != '[' {
			continue
		}
		next := q.placeAt(start.table, path[:end])
		for i, earlier := range passed {
			if isLast || len(passed)-i <= mostStepsInName {
				earlier.link(next)
			}
		}
		passed = append(passed, next)
	}
	return passed[len(passed)-1]
}

func (p *Place) link(below *Place) {
	name := below.path[len(p.path):]
	if p.path != "" {
		name = strings.TrimPrefix(name, ".")
	}
	if p.children == nil {
		p.children = map[string]*Place{}
	}
	p.children[name] = below
	p.isIndexed = p.isIndexed || strings.HasPrefix(name, "[")
}

func (q *Query) placeAt(table int, path string) *Place {
	key := placeKey{table, path}
	if q.byPath[key] == nil {
		q.byPath[key] = &Place{path: path, number: len(q.places), table: table, slot: q.addSlot(table)}
		q.places = append(q.places, q.byPath[key])
	}
	return q.byPath[key]
}

func (q *Query) addSlot(table int) int {
	q.widths[table]++
	return q.widths[table] - 1
}
