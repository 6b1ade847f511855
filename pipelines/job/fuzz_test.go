package job

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, c := range forms {
		f.Add([]byte(c.text))
	}
	for _, c := range slices.Concat(mistakes, mistakesOfAggregations) {
		f.Add([]byte(c.text[:min(len(c.text), 500)]))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		j, err := Parse("job.yaml", text, Overrides{})
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || len(e.Mistakes) == 0 || e.Mistakes[0].Line < 1 && len(text) <= maxBytes {
				t.Fatalf("a mistake has no line: %v", err)
			}
			return
		}
		for _, test := range j.Tests {
			for _, object := range slices.Concat(test.Events, test.Rows, test.Rejected) {
				if !json.Valid([]byte(object)) {
					t.Fatalf("%s is not JSON", object)
				}
			}
		}
	})
}
