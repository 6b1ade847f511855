package job

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// check finds the mistakes of a job that has been read, but for those of its Dataflow settings.
func (j *Job) check() mistake.List {
	var found mistake.List
	if safe := safeName(j.Name); safe != j.Name {
		found.Add("name", "%q cannot name a folder; use up to 63 letters, digits, - and _, as in %s", j.Name, safe)
	}
	found.Check("input", j.checkInput())
	j.checkOutputs(&found)
	j.checkAggregations(&found)
	j.checkBackfill(&found)
	return found
}

func (j *Job) checkInput() error {
	for _, text := range j.Inputs() {
		input, err := ParsePlace(text)
		if err != nil {
			return err
		}
		if input.IsPubSub() && len(j.MoreInputs) > 0 {
			return fmt.Errorf("%s must be the only input; only files and tables can be read together", text)
		}
	}
	return nil
}

// checkTiming finds the settings of one aggregation that its input cannot serve.
func (j *Job) checkTiming(found *mistake.List) {
	switch input := j.Source(); {
	case j.checkInput() != nil:
	case input.IsPubSub():
		if j.Window.Type == windows.TypeGlobal && j.Early == "" {
			found.Add("window", "a global window on a stream never closes; "+
				"add early: 10s for running rows, or choose another type")
		}
	case j.Payload == "": // An envelope has attributes and a publish time.
		if j.Time.Attribute != "" {
			found.Add("time.attribute", "%s", attributeRemedy("time", j.Time.Attribute))
		} else if !j.Time.IsInPayload() {
			found.Add("time", "files have no publish time; "+
				"name the field that holds each event's time, as in time: {field: timestamp}")
		}
		if j.Dedupe.Attribute != "" {
			found.Add("dedupe.attribute", "%s", attributeRemedy("dedupe", j.Dedupe.Attribute))
		}
	}
}

func attributeRemedy(section, attribute string) string {
	return fmt.Sprintf("a file's events come in no message; for an archive of messages, add payload: data, "+
		"or else give %s.field, such as _attributes.%s if the events have that member", section, attribute)
}

// checkLookups refuses the places that hold no table.
func (j *Job) checkLookups(found *mistake.List) {
	for _, name := range slices.Sorted(maps.Keys(j.Lookups)) {
		path, from := "lookups."+name+".from", j.Lookups[name].From
		isReported := slices.ContainsFunc(*found, func(m spec.Mistake) bool { return m.Path == path })
		place, err := ParsePlace(from)
		switch {
		case isReported:
		case err != nil:
			found.Check(path, err)
		case place.IsPubSub() || place.Kind == Standard:
			found.Add(path, "a table cannot be read from %s; "+
				"give a file, a gs:// object or bq://PROJECT.DATASET.NAME", from)
		}
	}
}

var bucketFolder = regexp.MustCompile(`^gs://[a-z0-9][a-z0-9._-]*(/.*)?$`)

// isLabelText reports whether text may be a label's key or value. A key must also start with a letter.
func isLabelText(text string) bool {
	isOther := func(r rune) bool { return !isLabelLetter(r) && !unicode.IsNumber(r) && r != '_' && r != '-' }
	return !strings.ContainsFunc(text, isOther) && utf8.RuneCountInString(text) <= 63
}

func isLabelLetter(r rune) bool { return unicode.In(r, unicode.Ll, unicode.Lo) }

// Check finds the settings that Dataflow would refuse. Those that are missing may yet come from flags.
func (d Dataflow) Check() error {
	var found mistake.List
	if d.Staging != "" && !bucketFolder.MatchString(d.Staging) {
		found.Add("dataflow.staging", "%q is not a Cloud Storage folder; write gs://BUCKET/FOLDER", d.Staging)
	}
	if w := d.Workers; min(w.Min, w.Max) < 0 {
		found.Add("dataflow.workers", "a number of workers is negative; use 1 or more")
	} else if w.Max > 0 && w.Min > w.Max {
		found.Add("dataflow.workers.min", "%d is more than max, %d; lower it, or raise max", w.Min, w.Max)
	}
	if cpu := d.Workers.TargetCPU; cpu != 0 && !(cpu >= 0.1 && cpu <= 0.9) {
		found.Add("dataflow.workers.target_cpu", "%v is out of range; give a share from 0.1 to 0.9", cpu)
	}
	for _, key := range slices.Sorted(maps.Keys(d.Labels)) {
		if strings.IndexFunc(key, isLabelLetter) != 0 || !isLabelText(key) || !isLabelText(d.Labels[key]) {
			found.Add("dataflow.labels."+key, "Google Cloud would refuse this label; "+
				"use up to 63 lowercase letters, digits, - and _, and start the key with a letter")
		}
	}
	return found.Err()
}
