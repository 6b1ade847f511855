package job

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mullion/mullion/transforms/spec"
)

// Overrides are command-line flags that replace settings of the file.
// Their paths are relative to the working directory.
type Overrides struct {
	Input, Rejected string
	// MoreInputs are read with Input.
	MoreInputs, Output []string
	// Payload, if it points to an empty text, says that the input has no envelopes.
	Payload *string
	// Only picks some of the job's aggregations by name.
	Only []string
	// Backfill is for a run over files.
	Backfill Backfill
}

// Load reads and checks the job file at path, and fills in its defaults.
// Paths in the file are relative to its folder. The error is an *Error.
func Load(path string, o Overrides) (*Job, error) {
	text, err := readFile(path)
	if err != nil {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		bad := mistakeAt(0, "%v; give the path of a job file, or draft one with `mullion init SAMPLE`", err)
		return nil, &Error{path, []Mistake{*bad}}
	}
	return parse(path, filepath.Dir(path), text, o)
}

// Parse is Load for a file that is already in memory. It leaves relative paths as they are.
func Parse(fileName string, text []byte, o Overrides) (*Job, error) {
	return parse(fileName, "", text, o)
}

// Reread reads another text as if it stood in the job's file, with the same overrides.
func (j *Job) Reread(text []byte) (*Job, error) { return parse(j.file, j.folder, text, j.overrides) }

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxBytes+1))
}

func parse(fileName, folder string, text []byte, o Overrides) (*Job, error) {
	root, bad := readYAML(text)
	if bad == nil && root.kind != mapping {
		bad = mistakeAt(max(root.line, 1), "this is not a job; "+
			"a job is a YAML map with input, window and measures, and `mullion init SAMPLE` drafts one")
	}
	if bad != nil {
		return nil, &Error{fileName, []Mistake{*bad}}
	}
	o.apply(root)
	j := &Job{
		MoreInputs: o.MoreInputs, Backfill: o.Backfill,
		file: fileName, folder: folder, overrides: o, lines: map[string]int{"": root.line},
	}
	d := decoder{lines: j.lines}
	d.job(j, root)
	j.secretWords = wordsInExpressions(nil, root, false)
	j.fillDefaults(folder)
	if d.hasAggregations && len(j.Aggregations) == 0 {
		return nil, newError(fileName, d.found)
	}
	d.found = append(d.found, j.pick(o.Only)...)
	if len(j.leftOut) > 0 {
		j.unflagged = aggregationsAsWritten(fileName, folder, text)
	}

	found := j.check()
	found.Check("dataflow", j.Dataflow.Check())
	found = slices.DeleteFunc(j.moveInherited(found), func(m spec.Mistake) bool { return d.follows(m.Path) })
	if all := slices.Concat(d.found, j.locate(found)); len(all) > 0 {
		return nil, newError(fileName, all)
	}
	j.keepOnlyReading()
	j.resolved = j.resolve(root)
	return j, nil
}

// aggregationsAsWritten reads those of a valid YAML map with no flag in their way. It leaves mistakes to parse.
func aggregationsAsWritten(fileName, folder string, text []byte) []Aggregation {
	root, _ := readYAML(text)
	j := &Job{file: fileName, lines: map[string]int{"": root.line}}
	d := decoder{lines: j.lines}
	d.job(j, root)
	j.fillDefaults(folder)
	return j.Aggregations
}

// apply puts the flags in the file's place, so that what they replace is never read.
func (o Overrides) apply(root *node) {
	if o.Input != "" {
		root.set("input", &node{kind: scalar, text: o.Input})
	}
	if o.Rejected != "" {
		root.set("rejected", &node{kind: scalar, text: o.Rejected})
	}
	if o.Payload != nil {
		setForAll(root, "payload", &node{kind: scalar, text: *o.Payload, quoted: true})
	}
	if len(o.Output) > 0 {
		outputs := &node{kind: list}
		for _, text := range o.Output {
			outputs.items = append(outputs.items, &node{kind: scalar, text: text})
		}
		setForAll(root, "output", outputs)
	}
}

// setForAll sets a key at the top level, and takes it out of each aggregation.
func setForAll(root *node, key string, value *node) {
	root.set(key, value)
	if aggregations := root.get(aggregationsKey); aggregations != nil {
		for i, a := range aggregations.entries {
			aggregations.entries[i].value = a.value.without(func(e entry) bool { return e.key == key })
		}
	}
}
