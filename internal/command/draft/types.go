package draft

import (
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/read"
)

// decimalSchema is a batch whose schema says which fields are decimals.
type decimalSchema interface {
	IsDecimal(path string) bool
}

// declaredType returns the type that a measured field needs if a float would not keep it exact.
func (c *choices) declaredType(f *field) string {
	switch {
	case f.huge && !f.inexact:
		return "int"
	case f.huge || f.named(moneyWords+" price"):
		return "decimal"
	case f.beyondDecimal:
		return ""
	case f.named("total") && f.inexact || c.schema != nil && c.schema.IsDecimal(pathInSchema(f.List, f.Path)):
		return "decimal"
	}
	return ""
}

// pathInSchema puts the paths of lists in place of the names of their items.
func pathInSchema(list *read.List, path string) string {
	if list == nil {
		return path
	}
	return pathInSchema(list.Parent, list.Path) + strings.TrimPrefix(path, list.Name)
}

// isSecondTime reports whether a field holds only times that the job's time.format reads.
func (c *choices) isSecondTime(f *field) bool {
	return !f.numeric() && slices.ContainsFunc(c.times, func(r *timeField) bool {
		return r.field == f && r.format == c.times[0].format && len(r.times) == len(f.texts)
	})
}
