package engine

import (
	"errors"
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// Source says how to fill a column that an expression sees: from a field, from a list if Search is set,
// or from a table if Lookup is.
// So expressions need no lists of columns, and whatever cannot be read is known before they run.
type Source struct {
	// Field is a place in the fields of Plan.Query, or in the columns of Lookup.
	Field  int
	Use    expr.Use
	Search *Search
	Lookup *Lookup
	// InWhere and AfterWhere have a guard for each use of an event's value. A fault counts only if one of them passes.
	InWhere, AfterWhere []*expr.Guard
}

func (s Source) isField() bool { return s.Search == nil && s.Lookup == nil }

// Read converts the field of a source that is one. The faults last until the next call on the reader.
func (s Source) Read(reader *read.Reader, events []int32) (*column.Column, []read.Fault) {
	switch s.Use {
	case expr.AsTextOrList:
		return reader.TextsOrLists(s.Field, events)
	case expr.AsList:
		return reader.Lists(s.Field, events)
	case expr.AsNumber:
		return reader.NumbersOrFlags(s.Field, events)
	}
	return reader.Column(s.Field, events)
}

// Search is a call of any, all or find.
type Search struct {
	// Name is that of the function.
	Name string
	List *read.List
	// Conditions must all hold for an item.
	Conditions []Condition
	// Result is what find reads of the first such item.
	Result Source
	// Within is the innermost unnested list that the search reads from, or nil if it reads from none.
	Within *read.List
}

// Condition is an expression over items, with the columns that it sees.
type Condition struct {
	Sources []Source
	Holds   expr.Expr
}

// sourceAt makes the source for a path, which is in the items of a list if that is not nil.
type sourceAt func(list *read.List, path string) (Source, error)

// locate calls at for the place that a name stands for, and wraps the answer in the finds that lead there.
// item is the list whose items a condition is about, if any.
func (c *compiler) locate(ref expr.Ref, item *read.List, at sourceAt) (Source, error) {
	switch {
	case ref.Find != nil:
		return c.search(ref.Find, item, func(found *read.List, path string) (Source, error) {
			return at(found, path+ref.Path)
		})
	case ref.InItem && item == nil:
		return Source{}, errors.New("only the condition has an item; name the list first, as in any(items, .qty > 1)")
	case ref.InItem:
		return at(item, item.Name+ref.Path)
	}
	if err := c.checkKnown(ref.Path); err != nil {
		return Source{}, err
	}
	return at(c.listOf(ref.Path), ref.Path)
}

// itemsOf names the items of the list at a path.
func itemsOf(path string) string { return path + "[]" }

// pathOf returns the path under which a name can be declared, such as items[].price.
func pathOf(ref expr.Ref, item *read.List) string {
	switch {
	case ref.Find != nil:
		return itemsOf(pathOf(ref.Find.List, item)) + ref.Path
	case ref.InItem && item != nil:
		return item.Name + ref.Path
	}
	return ref.Path
}

// search compiles a search. result is for the item that a find picks, and is nil for the others.
func (c *compiler) search(call *expr.Search, item *read.List, result sourceAt) (Source, error) {
	if c.lookupOf(call.List) != nil {
		return Source{}, errSearchInTable
	}
	return c.locate(call.List, item, func(parent *read.List, path string) (Source, error) {
		list := &read.List{Name: itemsOf(path), Path: path, Parent: parent}
		c.searched = append(c.searched, searchedList{list, c.at})
		search := &Search{Name: call.Name, List: list}
		for _, node := range call.Conditions() {
			seen := &frame{item: list}
			holds, err := c.scopeOf(seen).Require(node, record.Bool)
			if err != nil {
				return Source{}, err
			}
			search.Conditions = append(search.Conditions, Condition{seen.sources(), holds})
		}
		var err error
		if result != nil {
			search.Result, err = result(list, list.Name)
		}
		if err == nil {
			search.Within = c.innermostList(search)
		}
		return Source{Search: search}, err
	})
}

// innermostList works out Search.Within.
func (c *compiler) innermostList(search *Search) *read.List {
	var sources []Source
	for _, condition := range search.Conditions {
		sources = append(sources, condition.Sources...)
	}
	if search.Name == expr.Find {
		sources = append(sources, search.Result)
	}
	lists := append(c.listsOf(sources), search.List.Parent)
	for _, unnested := range slices.Backward(c.Unnest) {
		if slices.Contains(lists, unnested) {
			return unnested
		}
	}
	return nil
}

// listsOf returns the lists that some sources read from.
func (c *compiler) listsOf(sources []Source) (lists []*read.List) {
	for _, source := range sources {
		switch {
		case source.Search != nil:
			lists = append(lists, source.Search.Within)
		case source.Lookup != nil:
			lists = append(lists, c.listsOf(source.Lookup.Sources)...)
		default:
			lists = append(lists, c.queried[source.Field].List)
		}
	}
	return lists
}

// query adds a field to those that are read of each event, and returns its source.
func (c *compiler) query(field read.Field, use expr.Use) Source {
	c.queried = append(c.queried, field)
	c.users = append(c.users, c.at)
	return Source{Field: len(c.queried) - 1, Use: use}
}
