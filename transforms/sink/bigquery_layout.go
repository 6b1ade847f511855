package sink

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/mullion/mullion/internal/bqlog"
	"github.com/mullion/mullion/internal/traces"
	"github.com/mullion/mullion/transforms/record"
)

var fieldTypes = map[record.Kind]bigquery.FieldType{
	record.String:    bigquery.StringFieldType,
	record.Int:       bigquery.IntegerFieldType,
	record.Float:     bigquery.FloatFieldType,
	record.Decimal:   bigquery.NumericFieldType,
	record.Bool:      bigquery.BooleanFieldType,
	record.Timestamp: bigquery.TimestampFieldType,
	record.JSON:      bigquery.JSONFieldType,
	record.Any:       bigquery.JSONFieldType,
}

// protoTypes holds the types that do not travel as strings.
var protoTypes = map[bigquery.FieldType]descriptorpb.FieldDescriptorProto_Type{
	bigquery.IntegerFieldType:   descriptorpb.FieldDescriptorProto_TYPE_INT64,
	bigquery.TimestampFieldType: descriptorpb.FieldDescriptorProto_TYPE_INT64,
	bigquery.FloatFieldType:     descriptorpb.FieldDescriptorProto_TYPE_DOUBLE,
	bigquery.BooleanFieldType:   descriptorpb.FieldDescriptorProto_TYPE_BOOL,
	bigquery.BytesFieldType:     descriptorpb.FieldDescriptorProto_TYPE_BYTES,
}

// sqlTypes holds the types that SQL and the REST API spell differently.
var sqlTypes = map[bigquery.FieldType]string{
	bigquery.IntegerFieldType: "INT64", bigquery.FloatFieldType: "FLOAT64", bigquery.BooleanFieldType: "BOOL",
}

func sqlType(f *bigquery.FieldSchema) string {
	name := cmp.Or(sqlTypes[f.Type], string(f.Type))
	if f.Repeated {
		return "ARRAY<" + name + ">"
	}
	return name
}

const (
	maxClustering = 4
	// windowsLabel records whether a log holds sessions, which its view treats differently.
	windowsLabel = "mullion_windows"
)

var (
	windowFields  = fieldsFor(record.WindowColumns())
	versionFields = fieldsFor(record.VersionColumns())
	logFields     = bigquery.Schema{
		{Name: "_run", Type: bigquery.StringFieldType},
		{Name: "_backfill", Type: bigquery.BooleanFieldType},
		{Name: "_written", Type: bigquery.TimestampFieldType},
	}
)

func fieldsFor(columns []record.Column) bigquery.Schema {
	fields := make(bigquery.Schema, len(columns))
	for i, column := range columns {
		fields[i] = &bigquery.FieldSchema{Name: column.Name, Type: fieldTypes[column.Kind]}
	}
	return fields
}

// fields returns the stored columns. The keys lie between window_end and _events,
// which is how a later job knows them; measures come last, since that is where BigQuery adds columns.
func (t Table) fields(schema record.Schema) bigquery.Schema {
	fields := slices.Clone(windowFields)
	for _, key := range schema.Keys {
		if key.Kind == record.JSON { // BigQuery cannot group by JSON.
			key.Kind = record.String
		}
		fields = append(fields, &bigquery.FieldSchema{Name: key.Name, Type: fieldTypes[key.Kind]})
	}
	fields = append(fields, versionFields...)
	if !t.Direct {
		fields = append(fields, logFields...)
	}
	return append(fields, fieldsFor(schema.Measures)...)
}

func (t Table) layout(schema record.Schema) *bigquery.TableMetadata {
	layout := &bigquery.TableMetadata{
		Schema:     t.fields(schema),
		Clustering: &bigquery.Clustering{Fields: []string{record.WindowStartColumn}},
	}
	for _, key := range schema.Keys {
		if key.Kind != record.Float && len(layout.Clustering.Fields) < maxClustering {
			layout.Clustering.Fields = append(layout.Clustering.Fields, key.Name)
		}
	}
	if t.Direct {
		return layout
	}
	// Not by window: BigQuery refuses a streamed row whose partition is over 10 years old.
	layout.TimePartitioning = &bigquery.TimePartitioning{Type: bigquery.DayPartitioningType, Field: "_written"}
	layout.Labels = map[string]string{windowsLabel: "regular", traces.TracedLabel: traces.TracedValue}
	if schema.Sessions {
		layout.Labels[windowsLabel] = "session"
	}
	return layout
}

// rejectFields returns the stored columns of a reject.
func rejectFields() bigquery.Schema {
	var details []record.Column
	for _, detail := range (record.Reject{}).Details() {
		details = append(details, detail.Column)
	}
	return append(neededRejectFields(), fieldsFor(details)...)
}

// neededRejectFields returns the columns without which a table is not one of rejects. The others are added to it.
func neededRejectFields() bigquery.Schema {
	return bigquery.Schema{
		{Name: "cause", Type: bigquery.StringFieldType},
		{Name: "reason", Type: bigquery.StringFieldType},
		{Name: "origin", Type: bigquery.StringFieldType},
		{Name: "payload", Type: bigquery.StringFieldType},
		{Name: "payload_bytes", Type: bigquery.BytesFieldType},
		{Name: "part", Type: bigquery.IntegerFieldType},
		{Name: "parts", Type: bigquery.IntegerFieldType},
		{Name: "time", Type: bigquery.TimestampFieldType},
	}
}

func rejectLayout() *bigquery.TableMetadata {
	return &bigquery.TableMetadata{
		Schema:           rejectFields(),
		TimePartitioning: &bigquery.TimePartitioning{Type: bigquery.DayPartitioningType, Field: "time"},
	}
}

var (
	legalColumn  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	bannedColumn = regexp.MustCompile(`(?i)^(_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|` +
		`_CHANGE_(TYPE|SEQUENCE_NUMBER|TIMESTAMP)|_m_)`)
	legalTable = regexp.MustCompile(`^[\w.:-]+/\w+/[\w-]+$`)
)

// Check reports, with no network, a name or a type that BigQuery could not take.
func (t Table) Check(schema record.Schema) error {
	if !legalTable.MatchString(t.Project + "/" + t.Dataset + "/" + t.Name) {
		return fmt.Errorf("%q is not a BigQuery name; write PROJECT.DATASET.NAME, with letters, digits and _", t)
	}
	fields := t.fields(schema)
	for i, f := range fields {
		switch twin := findField(fields[:i], f.Name); {
		case !legalColumn.MatchString(f.Name) || len(f.Name) > 300:
			return fmt.Errorf("%q cannot name a BigQuery column; "+
				"rename it, with at most 300 letters, digits and _, and no digit first", f.Name)
		case bannedColumn.MatchString(f.Name):
			return fmt.Errorf("%q cannot name a BigQuery column, since %s is reserved; rename it",
				f.Name, bannedColumn.FindString(f.Name))
		case twin != nil:
			return fmt.Errorf("%q and %q would be one column in BigQuery, which ignores case; rename one",
				twin.Name, f.Name)
		case f.Type == "" || f.Type == bigquery.JSONFieldType && i < len(windowFields)+len(schema.Keys):
			return fmt.Errorf("the column %q needs one type to go into BigQuery; "+
				"declare its field under fields", f.Name)
		}
	}
	return nil
}

func findField(fields bigquery.Schema, name string) *bigquery.FieldSchema {
	for _, f := range fields {
		if strings.EqualFold(f.Name, name) {
			return f
		}
	}
	return nil
}

// DDL returns a statement that makes the table which Prepare would.
func (t Table) DDL(schema record.Schema) string { return createTableSQL(t.stored(), t.layout(schema)) }

// RejectsDDL returns a statement that makes the table which PrepareRejects would.
func (t Table) RejectsDDL() string { return createTableSQL(t, rejectLayout()) }

func createTableSQL(t Table, layout *bigquery.TableMetadata) string {
	var columns []string
	for _, f := range layout.Schema {
		columns = append(columns, "  "+bqlog.Quote(f.Name)+" "+sqlType(f))
	}
	ddl := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (\n%s\n)",
		bqlog.Quote(t.String()), strings.Join(columns, ",\n"))
	if by := layout.TimePartitioning; by != nil {
		ddl += "\nPARTITION BY DATE(" + bqlog.Quote(by.Field) + ")"
	}
	if by := layout.Clustering; by != nil {
		var names []string
		for _, name := range by.Fields {
			names = append(names, bqlog.Quote(name))
		}
		ddl += "\nCLUSTER BY " + strings.Join(names, ", ")
	}
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(layout.Labels)) {
		labels = append(labels, fmt.Sprintf("(%q, %q)", key, layout.Labels[key]))
	}
	if len(labels) > 0 {
		ddl += "\nOPTIONS (labels = [" + strings.Join(labels, ", ") + "])"
	}
	return ddl
}
