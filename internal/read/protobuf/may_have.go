package protobuf

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// MayHave reports whether some message could have a value at a path. A step is a name or, for an item, starts with [.
func (s *Schema) MayHave(steps []string) bool { return len(steps) == 0 || s.root.mayHave(steps) }

func (m *messageType) mayHave(steps []string) bool {
	if m.generated != nil && !m.isTime() { // An Any, a Struct or a wrapper may hold anything.
		return true
	}
	f := m.byName[steps[0]]
	return f != nil && f.mayHave(steps[1:])
}

func (f *field) mayHave(steps []string) bool {
	if len(steps) == 0 || f.isMap { // A key may hold dots.
		return true
	}
	if f.isRepeated {
		if !strings.HasPrefix(steps[0], "[") {
			return false
		}
		steps = steps[1:]
	}
	mayHoldJSON := f.kind == protoreflect.StringKind || f.kind == protoreflect.BytesKind
	return len(steps) == 0 || mayHoldJSON || f.message != nil && f.message.mayHave(steps)
}
