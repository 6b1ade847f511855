package emulate

import (
	"fmt"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"
)

// Timestamps are RFC 3339 text, which compares rightly only between texts of one width.
// So all those of a table have as many digits after the second as the finest needs: 0, 3 or 6.
// Bookkeeping columns, which begin with _, and query parameters always have 6.
const microDigits = 6

var timeLayouts = map[int]string{
	0:           time.RFC3339,
	3:           "2006-01-02T15:04:05.000Z",
	microDigits: "2006-01-02T15:04:05.000000Z",
}

func hasTableWidth(f *bq.TableFieldSchema) bool {
	return f.Type == "TIMESTAMP" && !isNested(f) && f.Name[0] != '_'
}

func digitsOf(t time.Time) int {
	switch {
	case t.Nanosecond() == 0:
		return 0
	case t.Nanosecond()%int(time.Millisecond) == 0:
		return 3
	}
	return microDigits
}

// formatTimes replaces each time.Time in rows by its text.
func (tx transaction) formatTimes(name string, fields []*bq.TableFieldSchema, rows [][]any) error {
	needed := 0
	for _, row := range rows {
		for i, value := range row {
			if t, ok := value.(time.Time); ok && hasTableWidth(fields[i]) {
				needed = max(needed, digitsOf(t))
			}
		}
	}
	digits, err := tx.widenTimes(name, needed)
	if err != nil {
		return err
	}
	for _, row := range rows {
		for i, value := range row {
			if t, ok := value.(time.Time); ok && hasTableWidth(fields[i]) {
				row[i] = t.Format(timeLayouts[digits])
			} else if ok {
				row[i] = t.Format(timeLayouts[microDigits])
			}
		}
	}
	return nil
}

// widenTimes pads a table's stored timestamps to at least needed digits, and returns how many they have.
func (tx transaction) widenTimes(name string, needed int) (digits int, err error) {
	err = tx.QueryRow(`SELECT time_digits FROM _catalog WHERE name = ?`, name).Scan(&digits)
	if err != nil || digits >= needed {
		return digits, err
	}
	t, err := load[bq.Table](tx, name)
	if err != nil {
		return 0, err
	}
	padding := strings.Repeat("0", needed-digits) + "Z"
	if digits == 0 {
		padding = "." + padding
	}
	for _, f := range t.Schema.Fields {
		if !hasTableWidth(f) {
			continue
		}
		pad := fmt.Sprintf("UPDATE %s SET %[2]s = rtrim(%[2]s, 'Z') || ?", quote(name), quote(f.Name))
		if _, err := tx.Exec(pad, padding); err != nil {
			return 0, err
		}
	}
	_, err = tx.Exec(`UPDATE _catalog SET time_digits = ? WHERE name = ?`, needed, name)
	return needed, err
}
