package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mullion/mullion/transforms/spec"
)

const (
	firstRow = `{"window_start":"2026-01-01T00:00:00Z","window_end":"2026-01-01T00:00:01.500Z",` +
		`"city":"Zürich","total":9007199254740993,"mean":0.3,"users":100,"top":null}` + "\n"
	secondRow = `{"window_start":"2026-01-01T00:00:00Z","window_end":"2026-01-01T00:00:02Z",` +
		`"city":null,"total":12.5,"mean":1,"users":1,"top":"a"}` + "\n"
	bothRows = firstRow + secondRow
)

func changedRows(from, to string) string { return strings.Replace(bothRows, from, to, 1) }

func contenderWith(t *testing.T, rows string) contender {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	if err := os.WriteFile(path, []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	return contender{name: "peer", output: path}
}

func TestCheckRows(t *testing.T) {
	w := workload{
		job: spec.Aggregation{
			GroupBy:  []spec.Column{{Name: "city"}},
			Measures: []spec.Column{{Name: "total"}, {Name: "mean"}, {Name: "users"}, {Name: "top"}},
		},
		floats:   []string{"mean"},
		sketches: []string{"users"},
	}
	want, err := w.readRows(contenderWith(t, bothRows))
	if err != nil {
		t.Fatal(err)
	}
	cases := []struct {
		name, rows string
		agrees     bool
	}{
		{"another order", secondRow + firstRow, true},
		{"another spelling of a time", changedRows("T00:00:01.500Z", " 00:00:01.5"), true},
		{"another spelling of a text", changedRows("ü", `\u00fc`), true},
		{"another spelling of a number", changedRows("12.5", "1.250E1"), true},
		{"a float's last digit", changedRows("0.3", "0.30000000000000004"), true},
		{"a close sketch", changedRows("100", "103"), true},
		{"no rows", "", false},
		{"a missing row", firstRow, false},
		{"a repeated row", firstRow + firstRow, false},
		{"another window", changedRows("01.500Z", "01.501Z"), false},
		{"another key", changedRows("Zürich", "Zurich"), false},
		{"text for a null key", changedRows(`"city":null`, `"city":"null"`), false},
		{"a long integer's last digit", changedRows("993", "992"), false},
		{"a wrong float", changedRows("0.3", "0.3001"), false},
		{"a null float", changedRows("0.3", "null"), false},
		{"a far sketch", changedRows("100", "110"), false},
		{"zero for null", changedRows(`"top":null`, `"top":0`), false},
		{"another text", changedRows(`"a"`, `"b"`), false},
		{"a missing column", changedRows(`,"top":null`, ""), false},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			err := w.checkRows(contenderWith(t, c.rows), want)
			if (err == nil) != c.agrees {
				t.Errorf("got %v, want agreement to be %t", err, c.agrees)
			}
		})
	}
}

func TestCheckBytes(t *testing.T) {
	reference := contenderWith(t, bothRows)
	if err := checkBytes(contenderWith(t, bothRows), reference); err != nil {
		t.Error(err)
	}
	for _, rows := range []string{firstRow, changedRows("12.5", "12.50"), strings.TrimSpace(bothRows)} {
		err := checkBytes(contenderWith(t, rows), reference)
		if err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("got %v for %s, want a difference at line 2", err, rows)
		}
	}
}
