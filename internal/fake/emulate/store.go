package emulate

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	_ "modernc.org/sqlite" // The driver.
)

// store keeps BigQuery's tables and views in SQLite as "DATASET.NAME", whatever their project.
// The table _catalog holds the REST resource of each, and of each dataset and table function.
type store struct {
	// db has one connection, so transactions take turns.
	db *sql.DB
}

func openStore(path string) (*store, error) {
	source := ":memory:"
	if path != "" {
		source = "file:" + url.PathEscape(filepath.ToSlash(path)) +
			"?_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)"
	}
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	const catalog = `CREATE TABLE IF NOT EXISTS _catalog
		(name TEXT PRIMARY KEY, resource TEXT, time_digits INTEGER DEFAULT 0)`
	if _, err := db.Exec(catalog); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &store{db}, nil
}

// transaction is one atomic use of the store.
type transaction struct{ *sql.Tx }

func transact[T any](s *store, work func(transaction) (T, error)) (result T, err error) {
	tx, err := s.db.Begin()
	if err != nil {
		return result, err
	}
	defer tx.Rollback() //nolint:errcheck // It does nothing after a commit.
	result, err = work(transaction{tx})
	if err != nil {
		return result, err
	}
	return result, tx.Commit()
}

// change is transact for work that has no result.
func (s *store) change(work func(transaction) error) error {
	_, err := transact(s, func(tx transaction) (struct{}, error) { return struct{}{}, work(tx) })
	return err
}

type catalogued interface {
	bq.Dataset | bq.Table | bq.Routine
}

// get is load in a transaction of its own.
func get[T catalogued](s *store, name string) (*T, error) {
	return transact(s, func(tx transaction) (*T, error) { return load[T](tx, name) })
}

func load[T catalogued](tx transaction, name string) (*T, error) {
	var text []byte
	err := tx.QueryRow(`SELECT resource FROM _catalog WHERE name = ?`, name).Scan(&text)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, notFound(name)
	} else if err != nil {
		return nil, err
	}
	resource := new(T)
	return resource, json.Unmarshal(text, resource)
}

func (tx transaction) save(name string, resource json.Marshaler) error {
	text, err := resource.MarshalJSON()
	if err != nil {
		return err
	}
	const upsert = `INSERT INTO _catalog (name, resource) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET resource = ?2`
	_, err = tx.Exec(upsert, name, string(text))
	return err
}

func (tx transaction) saveTable(name string, t *bq.Table) error {
	t.Etag = strconv.FormatInt(time.Now().UnixNano(), 36)
	return tx.save(name, t)
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func columnSQL(f *bq.TableFieldSchema) string { return quote(f.Name) + " " + declaredType(f) }

func (tx transaction) createDataset(d *bq.Dataset) error {
	if d.DatasetReference == nil || !datasetName.MatchString(d.DatasetReference.DatasetId) {
		return invalid("Invalid dataset ID")
	}
	name := d.DatasetReference.DatasetId
	if _, err := load[bq.Dataset](tx, name); err == nil {
		return exists(name)
	}
	return tx.save(name, d)
}

func (tx transaction) createTable(dataset string, t *bq.Table) error {
	if t.TableReference == nil || !tableName.MatchString(t.TableReference.TableId) {
		return invalid("Invalid table ID")
	}
	if _, err := load[bq.Dataset](tx, dataset); err != nil {
		return err
	}
	name := dataset + "." + t.TableReference.TableId
	if _, err := load[bq.Table](tx, name); err == nil {
		return exists(name)
	}
	if t.View != nil {
		return tx.defineView(name, t)
	}
	if err := checkFields(t.Schema); err != nil {
		return err
	}
	if err := checkLayout(t); err != nil {
		return err
	}
	var columns []string
	for _, f := range t.Schema.Fields {
		columns = append(columns, columnSQL(f))
	}
	if _, err := tx.Exec(fmt.Sprintf("CREATE TABLE %s (%s)", quote(name), strings.Join(columns, ", "))); err != nil {
		return queryError(err)
	}
	t.Type = "TABLE"
	return tx.saveTable(name, t)
}

func (tx transaction) defineView(name string, t *bq.Table) error {
	if t.View.UseLegacySql {
		return invalid("The stand-in has no legacy SQL")
	}
	query, err := translate(t.View.Query)
	if err != nil {
		return err
	}
	_, err = tx.Exec(fmt.Sprintf("DROP VIEW IF EXISTS %[1]s; CREATE VIEW %[1]s AS %[2]s\n", quote(name), query))
	if err != nil {
		return queryError(err)
	}
	// SQLite looks for the view's tables and columns only when the view is read.
	empty, err := collect(tx.Query("SELECT * FROM " + quote(name) + " LIMIT 0"))
	if err != nil {
		return err
	}
	t.Schema = &bq.TableSchema{Fields: empty.declared}
	t.Type = "VIEW"
	return tx.saveTable(name, t)
}

func (tx transaction) deleteTable(name string) error {
	t, err := load[bq.Table](tx, name)
	if err != nil {
		return err
	}
	_, err = tx.Exec("DROP "+t.Type+" "+quote(name)+"; DELETE FROM _catalog WHERE name = ?", name)
	return err
}

func (tx transaction) patchTable(name, etag string, patch *bq.Table) (*bq.Table, error) {
	t, err := load[bq.Table](tx, name)
	switch {
	case err != nil:
		return nil, err
	case etag != "" && etag != t.Etag:
		return nil, status.Error(codes.FailedPrecondition, "Precondition check failed")
	case patch.Labels != nil && patch.Schema == nil && patch.View == nil:
		return t, tx.patchLabels(name, t, patch.Labels)
	case t.View != nil && patch.View != nil:
		t.View = patch.View
		return t, tx.defineView(name, t)
	case t.View != nil || patch.View != nil:
		return nil, invalid("The stand-in changes only a view's query or a table's schema")
	}
	if err := checkFields(patch.Schema); err != nil {
		return nil, err
	}
	added, err := addedFields(t.Schema.Fields, patch.Schema.Fields)
	if err != nil {
		return nil, err
	}
	for _, f := range added {
		if _, err := tx.Exec("ALTER TABLE " + quote(name) + " ADD COLUMN " + columnSQL(f)); err != nil {
			return nil, queryError(err)
		}
	}
	t.Schema = patch.Schema
	return t, tx.saveTable(name, t)
}

// insert stores rows, which hold a value for each of fields.
func (tx transaction) insert(name string, fields []*bq.TableFieldSchema, rows [][]any) error {
	if err := tx.formatTimes(name, fields, rows); err != nil {
		return err
	}
	var columns []string
	for _, f := range fields {
		columns = append(columns, quote(f.Name))
	}
	statement, err := tx.Prepare(fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)",
		quote(name), strings.Join(columns, ", "), strings.Repeat(", ?", len(fields)-1)))
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, row := range rows {
		if _, err := statement.Exec(row...); err != nil {
			return err
		}
	}
	return nil
}
