package emulate

import (
	"cmp"
	"database/sql"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/quagmt/udecimal"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/mullion/mullion/transforms/record"
)

var (
	// sqlToken matches what may hide a semicolon or a backtick, and a semicolon.
	sqlToken      = regexp.MustCompile("(?s)'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^]]*]|--[^\n]*|/\\*.*?\\*/|;")
	qualifiedName = regexp.MustCompile("^`.+\\.(\\w+\\.[^.]+)`$")
	dataStatement = regexp.MustCompile(`(?i)^(SELECT|WITH|INSERT|UPDATE|DELETE)\b`)
)

// translate turns each `PROJECT.DATASET.NAME` into `DATASET.NAME`. The rest must already be SQL that SQLite knows.
func translate(query string) (string, error) {
	query = strings.TrimRight(strings.TrimSpace(query), ";")
	single := true
	query = sqlToken.ReplaceAllStringFunc(query, func(token string) string {
		single = single && token != ";"
		return qualifiedName.ReplaceAllString(token, "`$1`")
	})
	if !single || !dataStatement.MatchString(query) {
		return "", invalid("The stand-in runs one SELECT, INSERT, UPDATE or DELETE at a time")
	}
	return query, nil
}

func queryError(err error) error {
	if _, name, missing := strings.Cut(err.Error(), "no such table: "); missing {
		return notFound(name)
	}
	return invalid("%v", err)
}

// result holds a query's rows as SQLite gave them, and the BigQuery type of each column.
type result struct {
	// fields gives a nested column as the JSON that it is stored as, and declared as what it is.
	fields, declared []*bq.TableFieldSchema
	rows             [][]any
}

func (s *store) query(query string, args ...any) (*result, error) {
	query, err := translate(query)
	if err != nil {
		return nil, err
	}
	return collect(s.db.Query(query, args...))
}

func collect(rows *sql.Rows, err error) (*result, error) {
	if err != nil {
		return nil, queryError(err)
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	found := new(result)
	for rows.Next() {
		row, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		found.rows = append(found.rows, row)
	}
	for i, column := range columns {
		field := &bq.TableFieldSchema{Name: column.Name(), Type: found.typeOf(i, column)}
		found.fields = append(found.fields, field)
		found.declared = append(found.declared, cmp.Or(nestedField(column.Name(), column.DatabaseTypeName()), field))
	}
	return found, rows.Err()
}

// typeOf returns a stored column's type, or the type of an expression's values.
func (r *result) typeOf(i int, column *sql.ColumnType) string {
	for name, declared := range sqliteTypes {
		if declared == column.DatabaseTypeName() {
			return name
		}
	}
	if strings.HasPrefix(column.DatabaseTypeName(), nestedType) {
		return "JSON"
	}
	if column.Name() == record.PartialColumn { // The view computes it, and SQLite's truth values are integers.
		return "BOOLEAN"
	}
	for _, row := range r.rows {
		switch row[i].(type) {
		case int64:
			return "INTEGER"
		case float64:
			return "FLOAT"
		}
	}
	return "STRING"
}

// Query runs SQLite SQL over the BigQuery tables and views, named "DATASET.NAME" or `PROJECT.DATASET.NAME`.
// It may call a table function with a time, as in `PROJECT.DATASET.NAME`('2026-03-02T10:00:00Z').
// A column keeps its kind, with BYTES as a String; an expression is an Int, a Float or a String.
func (s *Services) Query(query string) (columns []string, rows [][]record.Value, err error) {
	found, err := s.store.queryWithFunctions(query)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range found.fields {
		columns = append(columns, f.Name)
	}
	for _, cells := range found.rows {
		row := make([]record.Value, len(cells))
		for i, cell := range cells {
			row[i], err = toValue(cell, found.fields[i].Type)
			if err != nil {
				return nil, nil, err
			}
		}
		rows = append(rows, row)
	}
	return columns, rows, nil
}

func toValue(cell any, fieldType string) (record.Value, error) {
	switch v := cell.(type) {
	case int64:
		if fieldType == "BOOLEAN" {
			return record.BoolValue(v != 0), nil
		}
		return record.IntValue(v), nil
	case float64:
		return record.FloatValue(v), nil
	case []byte:
		return record.StringValue(string(v)), nil
	case string:
		switch fieldType {
		case "TIMESTAMP":
			t, err := time.Parse(time.RFC3339, v)
			return record.TimeValue(t), err
		case "NUMERIC":
			d, err := udecimal.Parse(v)
			return record.DecimalValue(d), err
		case "JSON":
			return record.JSONValue(v), nil
		}
		return record.StringValue(v), nil
	}
	return record.Value{}, nil
}

// runJob answers jobs.query, always at once and in one page.
func (s *store) runJob(request *bq.QueryRequest) (*bq.QueryResponse, error) {
	var args []any
	for _, parameter := range request.QueryParameters {
		value, err := parameterValue(parameter)
		if err != nil {
			return nil, invalid("Invalid query parameter: %v", err)
		}
		args = append(args, sql.Named(parameter.Name, value))
	}
	found, err := transact(s, func(tx transaction) (*result, error) { return tx.runStatement(request.Query, args) })
	if err != nil {
		return nil, err
	}
	response := &bq.QueryResponse{
		JobComplete: true, Schema: &bq.TableSchema{Fields: found.fields}, TotalRows: uint64(len(found.rows)),
	}
	for _, cells := range found.rows {
		row := new(bq.TableRow)
		for i, cell := range cells {
			row.F = append(row.F, &bq.TableCell{V: toREST(cell, found.fields[i].Type)})
		}
		response.Rows = append(response.Rows, row)
	}
	return response, nil
}

func parameterValue(parameter *bq.QueryParameter) (any, error) {
	if parameter == nil || parameter.ParameterType == nil || parameter.ParameterValue == nil {
		return nil, fmt.Errorf("it needs a type and a value")
	}
	text := parameter.ParameterValue.Value
	switch parameter.ParameterType.Type {
	case "STRING":
		return text, nil
	case "INT64":
		return strconv.ParseInt(text, 10, 64)
	case "TIMESTAMP":
		t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
		return t.UTC().Format(timeLayouts[microDigits]), err
	}
	return nil, fmt.Errorf("the stand-in takes STRING, INT64 and TIMESTAMP, not %s", parameter.ParameterType.Type)
}

// toREST returns a cell as the REST API spells it: nil or a string, with timestamps in microseconds.
func toREST(cell any, fieldType string) any {
	switch v := cell.(type) {
	case nil:
		return nil
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case int64:
		if fieldType == "BOOLEAN" {
			return strconv.FormatBool(v != 0)
		}
	case string:
		if t, err := time.Parse(time.RFC3339, v); err == nil && fieldType == "TIMESTAMP" {
			return strconv.FormatInt(t.UnixMicro(), 10)
		}
	}
	return fmt.Sprint(cell)
}
