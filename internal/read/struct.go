package read

import (
	"fmt"
	"reflect"

	"github.com/mullion/mullion/internal/structs"
)

// Struct reads an event that is a Go struct. Every call must pass the same type.
func (d *Decoder) Struct(event reflect.Value) error {
	if d.structFields == nil {
		all := structs.Fields(event.Type())
		for _, path := range d.paths {
			d.structFields = append(d.structFields, all[path])
		}
	}
	for i, field := range d.structFields {
		value, err := field.Get(event)
		if err != nil {
			return fmt.Errorf("field %q: %w", d.paths[i], err)
		}
		token := &d.tokens[i]
		token.kind, token.typed = typedToken, value
		if value.IsNull() {
			token.kind = nullToken
		}
	}
	return nil
}
