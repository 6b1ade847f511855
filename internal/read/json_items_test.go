package read_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// FuzzEachItem holds the items of an array to those that encoding/json finds.
func FuzzEachItem(f *testing.F) {
	for _, seed := range []string{`[]`, `[ ]`, `["a,]", "\\", "\"\u00e9" ,null]`, `[[1,[2]],{"a":[",",{}]},true, -7.50]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		var want []json.RawMessage
		if !strings.HasPrefix(list, "[") || !utf8.ValidString(list) || json.Unmarshal([]byte(list), &want) != nil {
			return
		}
		var got []record.Value
		read.EachItem(list, func(item record.Value) bool {
			got = append(got, item)
			return true
		})
		if !slices.EqualFunc(got, want, isItem) {
			t.Errorf("%s gave %q", list, got)
		}
	})
}

func isItem(got record.Value, want json.RawMessage) bool {
	var text string
	var gotNumber, wantNumber float64
	switch {
	case string(want) == "null":
		return got.IsNull()
	case json.Unmarshal(want, &text) == nil:
		return got == record.StringValue(text)
	case json.Unmarshal(want, &wantNumber) == nil:
		return json.Unmarshal([]byte(got.Text()), &gotNumber) == nil && gotNumber == wantNumber
	}
	return got.Text() == string(want)
}
