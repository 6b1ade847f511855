package dataflow

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
)

// stateLabel begins the label of each aggregation, which holds a digest of all that an update may not change.
// For one that an update added, the Unix time at which it joined follows the digest.
const stateLabel = "mullion-state"

// handOver is how long an update is given to take over from the running job.
const handOver = 15 * time.Minute

// state is what a job's labels say of its aggregations. It goes by the labels' keys.
type state map[string]aggregationState

type aggregationState struct {
	digest string
	// joined is zero for an aggregation that the job has had from its start.
	joined time.Time
}

func labelOf(aggregation string) string {
	const longest = 63
	if aggregation == "" {
		return stateLabel
	}
	label := stateLabel + "-" + strings.ToLower(aggregation)
	if len(label) > longest {
		return fmt.Sprintf("%.54s-%.4x", label, sha256.Sum256([]byte(aggregation)))
	}
	return label
}

func nameIn(label string) string { return strings.TrimPrefix(label, stateLabel+"-") }

func stateOfJob(j *job.Job) (state, error) {
	all := state{}
	for _, one := range j.Each() {
		key, err := pipelines.StateKey(one)
		if err != nil {
			return nil, err
		}
		digest := sha256.Sum256([]byte(one.AggregationName() + key))
		all[labelOf(one.AggregationName())] = aggregationState{digest: fmt.Sprintf("%.16x", digest)}
	}
	return all, nil
}

func stateInLabels(labels map[string]string) state {
	all := state{}
	for label, value := range labels {
		if !strings.HasPrefix(label, stateLabel) {
			continue
		}
		digest, joined, _ := strings.Cut(value, "-")
		one := aggregationState{digest: digest}
		if seconds, err := strconv.ParseInt(joined, 10, 64); err == nil {
			one.joined = time.Unix(seconds, 0).UTC()
		}
		all[label] = one
	}
	return all
}

func (s state) labels() map[string]string {
	labels := map[string]string{}
	for label, one := range s {
		labels[label] = one.digest
		if !one.joined.IsZero() {
			labels[label] += fmt.Sprint("-", one.joined.Unix())
		}
	}
	return labels
}

// firstLost returns the label of an aggregation of old that s has changed or lacks, or nothing.
func (s state) firstLost(old state) string {
	for _, label := range slices.Sorted(maps.Keys(old)) {
		if s[label].digest != old[label].digest {
			return label
		}
	}
	return ""
}

// describeLoss completes "whose open windows could not survive".
func (s state) describeLoss(label string) string {
	const settings = "windows, keys, measures, wait, late or input"
	name := nameIn(label)
	_, isKept := s[label]
	switch {
	case label == stateLabel && isKept:
		return "this change to its " + settings
	case label == stateLabel:
		return "being moved under aggregations"
	case isKept:
		return "this change to the " + settings + " of the aggregation " + name
	}
	return "the removal of the aggregation " + name
}

// follow keeps the times at which old's aggregations joined. The others join at a time, and it returns their names.
func (s state) follow(old state, joining time.Time) (added []string) {
	for _, label := range slices.Sorted(maps.Keys(s)) {
		one := s[label]
		earlier, isOld := old[label]
		one.joined = earlier.joined
		if !isOld {
			one.joined = joining
			added = append(added, nameIn(label))
		}
		s[label] = one
	}
	return added
}

// joined returns those of a job's aggregations that updates have added.
func (s state) joined(j *job.Job) (all []pipelines.Joined) {
	for _, one := range j.Each() {
		if at := s[labelOf(one.AggregationName())].joined; !at.IsZero() {
			all = append(all, pipelines.Joined{Aggregation: one.AggregationName(), At: at})
		}
	}
	return all
}
