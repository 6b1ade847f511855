package oracle

import (
	"maps"
	"slices"
	"strings"
)

var features = map[string]func(Job) bool{
	"funnel":             measuring("funnel("),
	"sequence":           measuring("sequence("),
	"increase":           measuring("increase("),
	"time_weighted_mean": measuring("time_weighted_mean("),
	"previous":           measuring("previous("),
	"window bounds":      measuring("window_"),
	"chained previous":   Job.chainsPrevious,
	"previous in having": func(j Job) bool { return strings.Contains(j.HavingAlso, "previous(") },
	"bounds in having":   func(j Job) bool { return strings.Contains(j.HavingAlso, "window_") },
	"top.per":            func(j Job) bool { return len(j.Per) > 0 },
	"top.rank":           func(j Job) bool { return j.Rank },
	"lookup":             func(j Job) bool { return j.Table != nil },
}

// Features names what a test may want to be sure that its random jobs have.
var Features = slices.Sorted(maps.Keys(features))

// Features returns those that the job has.
func (j Job) Features() []string {
	return slices.DeleteFunc(slices.Clone(Features), func(name string) bool { return !features[name](j) })
}

func measuring(part string) func(Job) bool {
	return func(j Job) bool {
		return slices.ContainsFunc(j.Measures, func(text string) bool { return strings.Contains(text, part) })
	}
}

func (j Job) chainsPrevious() bool {
	for i, text := range j.Measures {
		if strings.Contains(text, "previous(") && slices.Contains(j.Measures, "previous("+columnName(i)+")") {
			return true
		}
	}
	return false
}
