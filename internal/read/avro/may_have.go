package avro

import (
	"slices"
	"strings"
)

// MayHave reports whether some message could have a value at a path. A step is a name or, for an item, starts with [.
func (s *Schema) MayHave(steps []string) bool { return s.root.mayHave(steps) }

func (n *node) mayHave(steps []string) bool {
	if len(steps) == 0 {
		return true
	}
	switch n.kind {
	case stringKind, bytesKind, fixedKind, mapKind: // A text may hold JSON, and a key may hold dots.
		return true
	case recordKind:
		i, found := n.numbers[steps[0]]
		return found && n.fields[i].node.mayHave(steps[1:])
	case arrayKind:
		return strings.HasPrefix(steps[0], "[") && n.items.mayHave(steps[1:])
	case unionKind:
		return slices.ContainsFunc(n.branches, func(branch *node) bool { return branch.mayHave(steps) })
	}
	return false
}
