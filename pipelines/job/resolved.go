package job

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Resolved returns the file as JSON with its name, variables and aliases filled in and its
// tests left out, so that it reads the same under another file name on another machine.
func (j *Job) Resolved() []byte { return []byte(j.resolved) }

func resolve(root *node, name string) string {
	settings := node{kind: mapping, entries: []entry{{key: "name", value: &node{kind: scalar, text: name, quoted: true}}}}
	for _, e := range root.entries {
		if !slices.Contains([]string{"name", "tests"}, e.key) && !strings.HasPrefix(e.key, anchorPrefix) {
			settings.entries = append(settings.entries, e)
		}
	}
	var text bytes.Buffer
	_ = json.Indent(&text, new(decoder).appendJSON(nil, &settings, ""), "", "  ") // appendJSON writes valid JSON.
	// The escape keeps a value that holds ${ from being filled in a second time.
	return strings.ReplaceAll(text.String(), "${", `\u0024{`) + "\n"
}
