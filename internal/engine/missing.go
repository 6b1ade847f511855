package engine

import (
	"fmt"
	"strings"

	"github.com/mullion/mullion/internal/read"
)

// explainMissing returns an error if no event had a field, with the remedy that fits.
// user is the setting that reads it.
func (p *Plan) explainMissing(s read.Survey, user, path string) error {
	err := s.Missing(path)
	if err == nil {
		return nil
	}
	if remedy := p.remedyFor(s, user, path); remedy != "" {
		return fmt.Errorf("no event has the field %q; %s", path, remedy)
	}
	return err
}

// remedyFor returns nothing where the nearest name is the best advice.
func (p *Plan) remedyFor(s read.Survey, user, path string) string {
	if payload := s.LikelyPayload(); payload != "" && p.Spec.Payload == "" {
		return "the records look like an archive of messages, so add payload: " + payload
	}
	if s.LooksLikeRejects() && p.Spec.Payload == "" {
		return "the records look like a job's rejects, so give --payload payload"
	}
	if boundRole(path) != Plain {
		return "a window's bounds belong to its row, so use it in measures or having, outside any combiner"
	}
	if name, _, hasColumn := strings.Cut(path, "."); hasColumn && p.offered[name] != nil && takesFieldOnly(user) {
		return "time, dedupe and unnest take a field of the event, and cannot read the lookup " + name
	}
	if list := s.ListAbove(path); list != "" {
		return p.adviseUnnest(user, list, path[len(list):])
	}
	if strings.HasPrefix(path, "attributes.") && !s.Names["attributes"] {
		return "for an attribute of a message, write " + read.AttributesName + strings.TrimPrefix(path, "attributes")
	}
	remedy := ""
	for _, list := range p.searched {
		switch {
		case !s.Names[list.Name+"."+path]:
		case list.user == user:
			return fmt.Sprintf("in a condition on the items of %q, an item's field starts with a dot, as in .%s",
				list.Path, path)
		default:
			remedy = p.adviseUnnest(user, list.Path, "."+path)
		}
	}
	return remedy
}

func takesFieldOnly(setting string) bool {
	key, _, _ := strings.Cut(setting, ".")
	return key == "time" || key == "dedupe" || key == "unnest"
}

// adviseUnnest says how to reach what is in a list's items. rest is the path from an item, with its dot.
func (p *Plan) adviseUnnest(user, list, rest string) string {
	if strings.Contains(list, "[]") {
		return fmt.Sprintf("%q is a list; search its items with any, all or find", list)
	}
	name := "item"
	for _, unnested := range p.Unnest {
		if unnested.Path == list {
			return fmt.Sprintf("%q is a list, whose items unnest calls %s; write %[2]s%s", list, unnested.Name, rest)
		}
		if unnested.Name == name {
			name = "inner_" + name
		}
	}
	if inner, isUnnest := strings.CutPrefix(user, "unnest."); isUnnest {
		return fmt.Sprintf("%q is a list; unnest it first, as in {%s: %[1]s, %[3]s: %[2]s%[4]s}",
			list, name, inner, rest)
	}
	return fmt.Sprintf("%q is a list; to make an event of each item, add %s: %[1]s under unnest, and write %[2]s%[3]s",
		list, name, rest)
}
