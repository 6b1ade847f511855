package emulate

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"
)

// sqliteTypes gives each BigQuery type a declared type that has the right SQLite affinity and still names it.
var sqliteTypes = map[string]string{
	"STRING": "TEXT", "INTEGER": "INTEGER", "FLOAT": "REAL", "BYTES": "BLOB",
	"BOOLEAN": "BOOLEAN_INTEGER", "TIMESTAMP": "TIMESTAMP_TEXT", "NUMERIC": "NUMERIC_TEXT", "JSON": "JSON_TEXT",
	"DATE": "DATE_TEXT", "DATETIME": "DATETIME_TEXT", "TIME": "TIME_TEXT", "BIGNUMERIC": "BIGNUMERIC_TEXT",
}

// A RECORD or REPEATED column holds JSON. Its declared type is nestedType and the hex of its description,
// which SQLite passes on to the views and queries that select it.
const nestedType = "NESTED_TEXT_"

func isNested(f *bq.TableFieldSchema) bool { return f.Type == "RECORD" || f.Mode == "REPEATED" }

func declaredType(f *bq.TableFieldSchema) string {
	if !isNested(f) {
		return sqliteTypes[f.Type]
	}
	description, _ := f.MarshalJSON() // It has only strings, numbers and more fields.
	return nestedType + hex.EncodeToString(description)
}

// nestedField undoes declaredType. It returns nil for a column that is not nested.
func nestedField(name, declared string) *bq.TableFieldSchema {
	description, err := hex.DecodeString(strings.TrimPrefix(declared, nestedType))
	f := new(bq.TableFieldSchema)
	if err != nil || json.Unmarshal(description, f) != nil {
		return nil
	}
	f.Name = name
	return f
}

// legacyTypes holds the names by which the REST API reports types.
var legacyTypes = map[string]string{"INT64": "INTEGER", "FLOAT64": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}

const maxClustering = 4

var (
	datasetName  = regexp.MustCompile(`^\w+$`)
	tableName    = regexp.MustCompile(`^[\pL\pN\pM_ -]+$`)
	columnName   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	bannedPrefix = regexp.MustCompile(`(?i)^(_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|` +
		`_CHANGE_(TYPE|SEQUENCE_NUMBER|TIMESTAMP))`)
)

func findField(fields []*bq.TableFieldSchema, name string) *bq.TableFieldSchema {
	i := slices.IndexFunc(fields, func(f *bq.TableFieldSchema) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		return nil
	}
	return fields[i]
}

// checkFields refuses what BigQuery would, and spells types and modes as it reports them.
func checkFields(schema *bq.TableSchema) error {
	if schema == nil || len(schema.Fields) == 0 || slices.Contains(schema.Fields, nil) {
		return invalid("The stand-in needs a schema for each table")
	}
	for i, f := range schema.Fields {
		f.Type = cmp.Or(legacyTypes[f.Type], f.Type)
		f.Mode = cmp.Or(f.Mode, "NULLABLE")
		switch {
		case !columnName.MatchString(f.Name) || len(f.Name) > 300 || bannedPrefix.MatchString(f.Name):
			return invalid("Invalid field name %q", f.Name)
		case findField(schema.Fields[:i], f.Name) != nil:
			return invalid("Field %s already exists in schema", f.Name)
		case f.Type == "RECORD":
			if err := checkFields(&bq.TableSchema{Fields: f.Fields}); err != nil {
				return err
			}
		case sqliteTypes[f.Type] == "":
			return invalid("The stand-in has no %s fields, such as %s", f.Type, f.Name)
		}
	}
	return nil
}

func checkLayout(t *bq.Table) error {
	if by := t.TimePartitioning; by != nil && by.Field != "" {
		if f := findField(t.Schema.Fields, by.Field); f == nil || f.Type != "TIMESTAMP" || isNested(f) {
			return invalid("The partitioning field %s must be a TIMESTAMP in the schema", by.Field)
		}
	}
	if t.Clustering == nil {
		return nil
	}
	if len(t.Clustering.Fields) > maxClustering {
		return invalid("Too many clustering fields: the limit is %d", maxClustering)
	}
	for _, name := range t.Clustering.Fields {
		f := findField(t.Schema.Fields, name)
		if f == nil || isNested(f) || slices.Contains([]string{"FLOAT", "BYTES", "JSON"}, f.Type) {
			return invalid("Field %s is missing, or has a type that is not supported for clustering", name)
		}
	}
	return nil
}

// addedFields returns the fields that a patch adds. It may not drop a field, change one, or require a new one.
func addedFields(before, after []*bq.TableFieldSchema) (added []*bq.TableFieldSchema, err error) {
	for _, old := range before {
		f := findField(after, old.Name)
		if f == nil || f.Type != old.Type || f.Mode != old.Mode && f.Mode != "NULLABLE" {
			return nil, invalid("Provided Schema does not match the table: field %s is missing or has changed",
				old.Name)
		}
	}
	for _, f := range after {
		if findField(before, f.Name) != nil {
			continue
		}
		if f.Mode == "REQUIRED" {
			return nil, invalid("Cannot add required field %s to an existing schema", f.Name)
		}
		added = append(added, f)
	}
	return added, nil
}
