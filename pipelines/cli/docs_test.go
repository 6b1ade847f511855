package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mullion/mullion/pipelines/job"
)

var (
	fenced  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	command = regexp.MustCompile(`(?m)^(?:\$ )?mullion ([a-z]+)([^#\n|>]*)`)
	option  = regexp.MustCompile(` (--[a-z-]+)`)
	link    = regexp.MustCompile(`\]\(([^):#]+)[#)]`)
	// code may look like a link, as a call of a generic function does.
	code = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	// rest completes a snippet that shows only some keys.
	rest = []string{"input: projects/p/subscriptions/s", "window: {type: fixed, size: 1m}", "measures: {events: count()}"}
)

// TestDocs checks that the manual's jobs load, its commands and flags exist, and its links lead somewhere.
func TestDocs(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatal("found no pages", err)
	}
	helps := map[string]string{}
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, target := range link.FindAllSubmatch(code.ReplaceAll(text, nil), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), string(target[1]))); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
			if isManifest := strings.HasPrefix(block[2], "apiVersion:"); block[1] == "yaml" && !isManifest {
				checkJob(t, page, block[2])
			}
			for _, call := range command.FindAllStringSubmatch(block[2], -1) {
				checkCall(t, page, call[1], call[2], helps)
			}
		}
	}
}

func checkJob(t *testing.T, page, snippet string) {
	for _, line := range rest {
		if key, _, _ := strings.Cut(line, ":"); !strings.Contains("\n"+snippet, "\n"+key+":") {
			snippet += line + "\n"
		}
	}
	if _, err := job.Parse("job.yaml", []byte(snippet), job.Overrides{}); err != nil {
		t.Errorf("%s: %v, in\n%s", page, err, snippet)
	}
}

func checkCall(t *testing.T, page, name, arguments string, helps map[string]string) {
	if helps[name] == "" {
		help, err := exec.Command("mullion", name, "--help").Output()
		if helps[name] = string(help); err != nil {
			t.Errorf("%s: mullion %s: %v", page, name, err)
		}
	}
	for _, flag := range option.FindAllStringSubmatch(arguments, -1) {
		if !strings.Contains(helps[name], flag[1]+" ") {
			t.Errorf("%s: mullion %s has no %s", page, name, flag[1])
		}
	}
}

// The README's job must give the output that the README shows.
func TestReadmeJob(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := map[string]string{}
	for _, block := range fenced.FindAllStringSubmatch(string(readme), -1) {
		blocks[block[1]] = block[2]
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"job.yaml": blocks["yaml"], "readings.jsonl": blocks["json"]} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := exec.Command("mullion", "run", "job.yaml", "--input", "readings.jsonl", "--output", "rows.csv")
	run.Dir = dir
	if said, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	if rows, _ := os.ReadFile(filepath.Join(dir, "rows.csv")); string(rows) != blocks["csv"] {
		t.Errorf("got\n%s", rows)
	}
}
