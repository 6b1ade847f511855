package job

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mullion/mullion/internal/bqlog"
	"github.com/mullion/mullion/internal/localio/files"
	"github.com/mullion/mullion/internal/mistake"
)

var (
	rowFormats    = []string{".jsonl", ".ndjson", ".json", ".csv", ".tsv"}
	rejectFormats = []string{".jsonl", ".ndjson"}
)

// use is a place that a job reads or writes.
type use struct {
	place Place
	as    string
	// aggregation is set for an output in a job that has several.
	aggregation  string
	mayBePattern bool
}

// uses refuses places that cannot be written, and those whose writing would destroy something.
type uses []use

func (j *Job) checkOutputs(found *mistake.List) {
	used := append(j.placesRead(), j.outputsLeftOut()...)
	firstIsGood := true
	for _, one := range j.Each() {
		var own mistake.List
		for i, text := range one.Output {
			path := "output"
			if len(one.Output) > 1 {
				path = join(path, strconv.Itoa(i))
			}
			if text == "-" && slices.Contains(one.Output[:i], text) {
				own.Add(path, "- is listed twice; remove one")
				continue
			}
			isGood := used.write(&own, path, text, one.aggregationName, rowFormats)
			firstIsGood = firstIsGood && (isGood || i > 0)
		}
		*found = append(*found, own.InAggregation(one.aggregationName)...)
	}
	// The default is made from the name or the first output, and shares their faults.
	if _, given := j.lines["rejected"]; given || firstIsGood && safeName(j.Name) == j.Name {
		used.write(found, "rejected", j.Rejected, "", rejectFormats)
	}
}

func (j *Job) placesRead() uses {
	used := uses{{place: Place{Kind: File, Text: j.file}, as: "the job file"}}
	for _, input := range j.Sources() {
		used = append(used, use{place: input, as: "the input", mayBePattern: true})
	}
	for _, a := range slices.Concat([]Aggregation{{Aggregation: j.Aggregation}}, j.Aggregations, j.leftOut) {
		for _, name := range slices.Sorted(maps.Keys(a.Lookups)) {
			table := checkedPlace(a.Lookups[name].From)
			used = append(used, use{place: table, as: "the table of the lookup " + name, mayBePattern: true})
		}
	}
	return used
}

// outputsLeftOut returns those of the aggregations that a run does not have, as the file gives them.
func (j *Job) outputsLeftOut() (used uses) {
	for _, a := range j.unflagged {
		if !slices.Contains(j.LeftOut(), a.Name) {
			continue
		}
		for _, place := range checkedPlaces(a.Output) {
			used = append(used, use{place: place, as: "the output of " + a.Name + ", which --only leaves out"})
		}
	}
	return used
}

// write adds a place that is written, and reports whether it may be.
func (used *uses) write(found *mistake.List, path, text, aggregation string, formats []string) bool {
	place, err := ParsePlace(text)
	var clash use
	if i := slices.IndexFunc(*used, func(u use) bool { return samePlace(u.place, place) }); i >= 0 {
		clash = (*used)[i]
	}
	isOfAnother := aggregation != "" && clash.aggregation != "" && clash.aggregation != aggregation
	switch {
	case err != nil:
		found.Check(path, err)
	case place.Kind == Subscription:
		found.Add(path, "a subscription cannot be written to; name its topic, as projects/%s/topics/T", place.Project)
	case place.Kind == Bucket:
		found.Add(path, "gs:// cannot be written to; use bq://, a topic or a local file")
	case isOfAnother && place.Name != clash.place.Name:
		found.Add(path, "%s and %s would share a table, since a view NAME keeps its rows in NAME_log; rename one",
			clash.aggregation, aggregation)
	case isOfAnother:
		found.Add(path, "%s and %s would both write to %q; put {name} in it, which stands for each aggregation's name",
			clash.aggregation, aggregation, text)
	case clash.as != "":
		found.Add(path, "%q is also %s; choose another place", text, clash.as)
	case place.Kind == File && !slices.Contains(formats, strings.ToLower(filepath.Ext(text))):
		found.Add(path, "%q does not end in a format that can be written here; "+
			"end it in %s, or use bq://PROJECT.DATASET.NAME, a topic or -", text, strings.Join(formats, ", "))
	case place.Kind == File && used.readerOf(text) != "":
		found.Add(path, "%q matches the pattern of %s, so the next run would read it; put it in another folder",
			text, used.readerOf(text))
	default:
		*used = append(*used, use{place: place, as: "an output", aggregation: aggregation})
		return true
	}
	return false
}

// readerOf describes the input or the table whose pattern matches a file. It is empty if there is none.
func (used *uses) readerOf(path string) string {
	for _, u := range *used {
		if u.mayBePattern && u.place.Kind == File && files.Matches(absolute(u.place.Text), absolute(path)) {
			return u.as
		}
	}
	return ""
}

func samePlace(a, b Place) bool {
	switch {
	case a.Kind != b.Kind || a.Kind == Standard:
		return false
	case a.Kind == File:
		first, errFirst := os.Stat(a.Text)
		second, errSecond := os.Stat(b.Text)
		return absolute(a.Text) == absolute(b.Text) || errFirst == nil && errSecond == nil && os.SameFile(first, second)
	case a.Kind == BigQuery:
		sharesTable := a.Name == b.Name || a.Name+bqlog.Suffix == b.Name || a.Name == b.Name+bqlog.Suffix
		return a.Project == b.Project && a.Dataset == b.Dataset && sharesTable
	}
	return a.Text == b.Text
}

func absolute(path string) string {
	full, _ := filepath.Abs(path) // Fails only with no working directory.
	return cmp.Or(full, path)
}
