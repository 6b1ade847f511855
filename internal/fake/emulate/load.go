package emulate

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"
)

// Load makes the table DATASET.NAME, and its dataset if need be, with a row for each event.
// Columns are as in CREATE TABLE:
//
//	at TIMESTAMP, ship STRUCT<city STRING>, items ARRAY<STRUCT<sku STRING, qty INT64>>
//
// An event is a JSON object, as for `bq load`: a TIMESTAMP is RFC 3339, BYTES are base64, and JSON is any value.
func (s *Services) Load(name, columns string, events ...string) error {
	fields, err := parseColumns(columns)
	if err != nil {
		return err
	}
	if err := s.create(name, &bq.Table{Schema: &bq.TableSchema{Fields: fields}}); err != nil {
		return err
	}
	rows := make([][]any, len(events))
	for i, event := range events {
		rows[i], err = loadRow(fields, event)
		if err != nil {
			return fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	return s.store.change(func(tx transaction) error { return tx.insert(name, fields, rows) })
}

// CreateView makes the view DATASET.NAME, and its dataset if need be.
func (s *Services) CreateView(name, query string) error {
	return s.create(name, &bq.Table{View: &bq.ViewDefinition{Query: query}})
}

func (s *Services) create(name string, t *bq.Table) error {
	dataset, id, _ := strings.Cut(name, ".")
	t.TableReference = &bq.TableReference{DatasetId: dataset, TableId: id}
	return s.store.change(func(tx transaction) error {
		if _, err := load[bq.Dataset](tx, dataset); err != nil {
			reference := &bq.DatasetReference{DatasetId: dataset}
			if err := tx.createDataset(&bq.Dataset{DatasetReference: reference}); err != nil {
				return err
			}
		}
		return tx.createTable(dataset, t)
	})
}

func parseColumns(text string) (fields []*bq.TableFieldSchema, err error) {
	depth, start := 0, 0
	for i, c := range text + "," {
		switch {
		case c == '<':
			depth++
		case c == '>':
			depth--
		case c == ',' && depth == 0:
			f, err := parseColumn(text[start:i])
			if err != nil {
				return nil, err
			}
			fields = append(fields, f)
			start = i + 1
		}
	}
	if depth != 0 {
		return nil, fmt.Errorf("the < and > of %q do not match", text)
	}
	return fields, nil
}

func parseColumn(text string) (f *bq.TableFieldSchema, err error) {
	f = new(bq.TableFieldSchema)
	f.Name, f.Type, _ = strings.Cut(strings.TrimSpace(text), " ")
	if item, isArray := strings.CutPrefix(f.Type, "ARRAY<"); isArray {
		f.Mode = "REPEATED"
		f.Type = strings.TrimSuffix(item, ">")
	}
	if members, isStruct := strings.CutPrefix(f.Type, "STRUCT<"); isStruct {
		f.Type = "RECORD"
		f.Fields, err = parseColumns(strings.TrimSuffix(members, ">"))
	}
	return f, err
}

func loadRow(fields []*bq.TableFieldSchema, event string) ([]any, error) {
	members, err := loadRecord(fields, []byte(event))
	if err != nil {
		return nil, err
	}
	row := make([]any, len(fields))
	for i, f := range fields {
		row[i] = members[f.Name]
		if row[i] != nil && isNested(f) {
			text, err := json.Marshal(row[i])
			if err != nil {
				return nil, err
			}
			row[i] = string(text)
		}
	}
	return row, nil
}

func loadRecord(fields []*bq.TableFieldSchema, object []byte) (map[string]any, error) {
	var texts map[string]json.RawMessage
	err := json.Unmarshal(object, &texts)
	if err != nil {
		return nil, err
	}
	members := map[string]any{}
	for name, text := range texts {
		f := findField(fields, name)
		switch {
		case f == nil:
			return nil, fmt.Errorf("no such field: %s", name)
		case string(text) == "null":
		case f.Mode == "REPEATED":
			members[f.Name], err = loadList(f, text)
		default:
			members[f.Name], err = loadValue(f, text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return members, nil
}

func loadList(f *bq.TableFieldSchema, list []byte) ([]any, error) {
	texts, err := decodeAs[[]json.RawMessage](list)
	items := make([]any, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		if string(texts[i]) == "null" {
			return nil, fmt.Errorf("item %d is NULL, which an array cannot hold", i+1)
		}
		items[i], err = loadValue(f, texts[i])
	}
	return items, err
}

func loadValue(f *bq.TableFieldSchema, text []byte) (any, error) {
	switch f.Type {
	case "RECORD":
		return loadRecord(f.Fields, text)
	case "JSON":
		return string(text), nil
	case "INTEGER":
		return decodeAs[int64](text)
	case "FLOAT":
		return decodeAs[float64](text)
	case "BOOLEAN":
		return decodeAs[bool](text)
	case "BYTES":
		return decodeAs[[]byte](text)
	case "NUMERIC", "BIGNUMERIC":
		number, err := decodeAs[json.Number](text)
		return number.String(), err
	case "TIMESTAMP":
		at, err := decodeAs[time.Time](text)
		return at.UTC().Truncate(time.Microsecond), err
	}
	return decodeAs[string](text)
}

func decodeAs[T any](text []byte) (value T, err error) {
	err = json.Unmarshal(text, &value)
	return value, err
}
