package job

import (
	"flag"
	"os"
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
	for path, want := range map[string]string{reference: prose + marker + Reference(), "../../docs/job.schema.json": string(Schema())} {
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
