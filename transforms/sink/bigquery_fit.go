package sink

import (
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
)

// checkIdentity refuses a table whose rows are identified otherwise than the job's.
func (t Table) checkIdentity(have, want *bigquery.TableMetadata) error {
	keys := keyFields(want.Schema)
	if t.Direct {
		return t.requireFields(have.Schema, slices.Concat(windowFields, keys))
	}
	log := t.stored()
	if err := log.requireFields(have.Schema, slices.Concat(windowFields, versionFields, logFields)); err != nil {
		return err
	}
	if old, now := nameSet(keyFields(have.Schema)), nameSet(keys); old != now {
		return fmt.Errorf("%s holds rows grouped by %s, and this job groups by %s; "+
			"write to another name, or drop that table", log, old, now)
	}
	if old, now := have.Labels[windowsLabel], want.Labels[windowsLabel]; old != "" && old != now {
		return fmt.Errorf("%s holds %s windows, and this job makes %s windows; "+
			"write to another name, or drop that table", log, old, now)
	}
	return nil
}

// keyFields returns the keys of a table that Mullion laid out.
func keyFields(fields bigquery.Schema) bigquery.Schema {
	end := slices.Index(fields, findField(fields, versionFields[0].Name))
	return fields[min(len(windowFields), end):end]
}

func nameSet(fields bigquery.Schema) string {
	var names []string
	for _, f := range fields {
		names = append(names, strings.ToLower(f.Name))
	}
	slices.Sort(names)
	return "[" + strings.Join(names, ", ") + "]"
}

func (t Table) requireFields(have, want bigquery.Schema) error {
	for _, f := range want {
		if findField(have, f.Name) == nil {
			return fmt.Errorf("%s has no column %s; write to another name, or add it with type %s",
				t, f.Name, sqlType(f))
		}
	}
	return nil
}

// missingFields returns the columns to add, unless one that the table has stands in the way.
func (t Table) missingFields(have, want bigquery.Schema) (missing bigquery.Schema, err error) {
	for _, f := range want {
		if old := findField(have, f.Name); old == nil {
			missing = append(missing, f)
		} else if sqlType(old) != sqlType(f) {
			return nil, fmt.Errorf("the column %s is %s in %s, and %s in this job; "+
				"rename it in the job, or write to another name", f.Name, sqlType(old), t, sqlType(f))
		}
	}
	for _, old := range have {
		if old.Required && old.DefaultValueExpression == "" && findField(want, old.Name) == nil {
			return nil, fmt.Errorf("%s requires the column %s, which this job does not write; "+
				"make it nullable, or write to another name", t, old.Name)
		}
	}
	return missing, nil
}
