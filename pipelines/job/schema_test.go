package job

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the schema and the reference page")

func TestDocsAreCurrent(t *testing.T) {
	const reference, marker = "../../docs/reference.md", "<!-- Generated from here on: go test ./pipelines/job -update -->\n"
	page, err := os.ReadFile(reference)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), marker)
	wanted := map[string]string{reference: prose + marker + keyTables(), "../../docs/job.schema.json": string(Schema())}
	for path, want := range wanted {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s is out of date; run go test ./pipelines/job -update", path)
		}
	}
}

// keyTables returns Markdown tables of every key of a job file.
func keyTables() string {
	var page strings.Builder
	current := "?"
	escape := strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`)
	walkSettings(jobType, "", func(section string, s setting) {
		if section != current {
			current = section
			title := "`" + section + "`"
			if section == "" {
				title = "Top level"
			}
			fmt.Fprintf(&page, "\n### %s\n\n| Key | Takes | Meaning |\n|---|---|---|\n", title)
		}
		takes := describe(s.field.Type, s.enum)
		if s.required && s.isOfAggregation() {
			takes += " (required, here or in each aggregation)"
		} else if s.required {
			takes += " (required)"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", s.name, takes, escape.Replace(s.doc))
	})
	return page.String()
}

func describe(t reflect.Type, enum []string) string {
	switch {
	case t == columnsType:
		return "columns"
	case t == aggregationsType:
		return "map to section"
	case t == textsType:
		return "text or list"
	case t == timeType:
		return "section, or a field"
	case t == durationType:
		return "duration"
	case t.Kind() == reflect.Struct:
		return "section"
	case t.Kind() == reflect.Slice:
		return "list"
	case t.Kind() == reflect.Map:
		return "map to " + describe(t.Elem(), enum)
	case len(enum) > 0:
		return "`" + strings.Join(enum, "`, `") + "`"
	case t.Kind() == reflect.String:
		return "text"
	}
	return jsonTypes[t.Kind()]
}
