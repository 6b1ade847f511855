package handover

import (
	"fmt"
	"slices"
)

// pair returns the lineage of each wanted definition, which is nil for a new aggregation, and those that are left.
// They go by name. One that was renamed is known by its output, or else by being the same in all but that.
func pair(running []lineage, wanted []*version) (paired, left []lineage, err error) {
	paired = make([]lineage, len(wanted))
	left = running
	tests := []func(old, wanted *version) bool{hasSameName, hasSameOutputAndState, sharesOutput, isAlike}
	for _, isHeir := range tests {
		var unpaired []lineage
		for _, l := range left {
			var heirs []int
			for i, v := range wanted {
				if paired[i] == nil && isHeir(l[0], v) {
					heirs = append(heirs, i)
				}
			}
			switch len(heirs) {
			case 0:
				unpaired = append(unpaired, l)
			case 1:
				paired[heirs[0]] = slices.Clone(l)
			default:
				return nil, nil, fmt.Errorf("the open windows of %s could be those of %s or of %s; "+
					"run the job once with only the one that is to keep them, and then add the other",
					l[0].label(), wanted[heirs[0]].Name, wanted[heirs[1]].Name)
			}
		}
		left = unpaired
	}
	return paired, left, nil
}

func hasSameName(old, wanted *version) bool { return old.Name == wanted.Name }

func hasSameOutputAndState(old, wanted *version) bool {
	return sharesOutput(old, wanted) && isAlike(old, wanted)
}

func sharesOutput(old, wanted *version) bool { return old.sharesOutput(wanted.Definition) }

func isAlike(old, wanted *version) bool {
	_, keepsState := reword(old, wanted)
	return keepsState && old.plan.HasSameFormulas(wanted.plan)
}
