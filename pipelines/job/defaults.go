package job

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mullion/mullion/transforms/spec"
)

// nameMark in a place stands for the aggregation's name or, where there is none, the job's.
const nameMark = "{name}"

var (
	unsafeInName   = regexp.MustCompile(`[^\pL\pN_.-]+`)
	unsafeInTable  = regexp.MustCompile(`\W`)
	globCharacters = regexp.MustCompile(`[*?\[]`)
)

// safeName returns name in a form that every system takes as one folder.
func safeName(name string) string {
	const longest = 63
	letters := []rune(unsafeInName.ReplaceAllString(name, "-"))
	return cmp.Or(strings.Trim(string(letters[:min(len(letters), longest)]), ".-"), "job")
}

// fillDefaults also puts names into places, and makes the paths that the file gave relative to its folder.
func (j *Job) fillDefaults(folder string) {
	j.Name = cmp.Or(j.Name, safeName(stem(filepath.Base(j.file))))
	inputFolder := folder
	if globCharacters.MatchString(j.Input) {
		inputFolder = globCharacters.ReplaceAllString(folder, "[$0]")
	}
	j.Input = j.rebase("input", j.Input, inputFolder)
	j.Rejected = j.rebase("rejected", j.withJobName(j.Rejected), folder)
	if j.Rejected == "" && len(j.Aggregations) > 0 {
		j.Rejected = j.sharedRejects(folder)
	}
	j.fillAggregation("", &j.Aggregation, &j.Output, folder)
	for i := range j.Aggregations {
		a := &j.Aggregations[i]
		j.fillAggregation(a.Name, &a.Aggregation, &a.Output, folder)
	}
	if j.Rejected == "" {
		j.Rejected = besideOutput(checkedPlace(j.Output[0]), j.Name)
	}
}

// fillAggregation is given no name for the top level.
func (j *Job) fillAggregation(name string, a *spec.Aggregation, output *[]string, folder string) {
	place := func(setting, text string) string {
		if name == "" {
			return j.rebase(setting, j.withJobName(text), folder)
		}
		path := aggregationPath(name, setting)
		if _, _, isInherited := j.inherited(path); isInherited {
			path = setting
		}
		return j.rebase(path, strings.ReplaceAll(text, nameMark, name), folder)
	}
	a.Format.Avro = place("format.avro", a.Format.Avro)
	a.Format.Protobuf = place("format.protobuf", a.Format.Protobuf)
	for lookupName, lookup := range a.Lookups {
		lookup.From = place("lookups."+lookupName, lookup.From)
		a.Lookups[lookupName] = lookup
	}
	for i, text := range *output {
		(*output)[i] = place("output", text)
	}
	if len(*output) == 0 {
		*output = []string{"-"}
	}
	if !j.Source().IsPubSub() && a.Time.IsInPayload() {
		a.Time.Attribute = "" // The field carries the same instant, so a stream's job also reads its archive.
	}
}

// rebase returns the place that the setting at path names. What a flag gave stays as it is.
func (j *Job) rebase(path, text, folder string) string {
	if j.lines[path] == 0 || text == "" || checkedPlace(text).Kind != File || filepath.IsAbs(text) {
		return text
	}
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(text, "~/"); ok && err == nil {
		return filepath.Join(home, rest)
	}
	if folder == "" || folder == "." {
		return text
	}
	return filepath.Join(folder, text)
}

func (j *Job) withJobName(place string) string {
	if strings.HasPrefix(place, "bq:") {
		return strings.ReplaceAll(place, nameMark, unsafeInTable.ReplaceAllString(j.Name, "_"))
	}
	return strings.ReplaceAll(place, nameMark, j.Name)
}

func besideOutput(output Place, name string) string {
	switch output.Kind {
	case File:
		return stem(output.Text) + rejectsEnding
	case BigQuery:
		return fmt.Sprintf("bq://%s.%s.%s_rejected", output.Project, output.Dataset, output.Name)
	default:
		return name + rejectsEnding
	}
}

const rejectsEnding = ".rejected.jsonl"

// sharedRejects is the default for a job with aggregations. It has the job's name, in the folder or dataset of the
// top level's first output. No aggregation has a say, so adding, moving or picking one does not move it.
func (j *Job) sharedRejects(folder string) string {
	file := j.Name + rejectsEnding
	if len(j.Output) == 0 {
		return file
	}
	common, _, _ := strings.Cut(j.Output[0], nameMark)
	switch output := checkedPlace(strings.ReplaceAll(j.Output[0], nameMark, "name")); output.Kind {
	case File:
		return j.rebase("output", filepath.Join(filepath.Dir(common), file), folder)
	case BigQuery:
		if strings.Contains(common, output.Dataset+".") { // Or else each aggregation has a dataset of its own.
			return j.withJobName(fmt.Sprintf("bq://%s.%s.%s_rejected", output.Project, output.Dataset, nameMark))
		}
	}
	return file
}

func stem(path string) string { return path[:len(path)-len(filepath.Ext(path))] }
