package schemas

import (
	"strings"

	"github.com/mullion/mullion/internal/read"
)

// Survey returns what a query would find in all the messages that a schema allows.
func Survey(schema Schema, q *read.Query) (survey read.Survey) {
	var empty read.Messages // A decoder gives its schema's names before it reads a message.
	empty.Add(read.Message{Decoder: schema.NewDecoder()})
	reader := read.NewReader(q)
	reader.Scan(&empty)
	reader.AddTo(&survey)

	note := func(list *read.List, path string) {
		steps := stepsTo(list, path)
		isMetadata := len(steps) > 0 && (steps[0] == read.AttributesName || steps[0] == read.PublishedName)
		survey.Found[path] = isMetadata || schema.MayHave(steps)
	}
	isInMissingList := func(list *read.List) bool {
		return list != nil && !schema.MayHave(stepsTo(list.Parent, list.Path))
	}
	for _, list := range q.Lists {
		if !isInMissingList(list.Parent) {
			note(list.Parent, list.Path)
		}
	}
	for _, field := range q.Fields {
		parts := field.Parts
		if len(parts) == 0 {
			parts = []read.Field{field}
		}
		for _, part := range parts {
			if !isInMissingList(part.List) {
				note(part.List, part.Path)
			}
		}
	}
	return survey
}

// stepsTo returns the way from a message to a path, which may be in the items of a list.
func stepsTo(list *read.List, path string) (steps []string) {
	if list != nil {
		steps = append(stepsTo(list.Parent, list.Path), read.ListMark)
		path = strings.TrimPrefix(path, list.Name)
	}
	isDot := func(r rune) bool { return r == '.' }
	return append(steps, strings.FieldsFunc(strings.ReplaceAll(path, "[", ".["), isDot)...)
}
