// Package output writes rows and rejected events to local files and to standard output.
package output

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// format turns rows into text.
type format struct {
	header []byte
	// newEncoder returns a function, for one goroutine, that appends a row without its newline.
	newEncoder func() func([]byte, *record.Row) []byte
}

// formatFor goes by the file's ending. Only a stream's CSV has columns for _partial and _deleted.
func formatFor(path string, schema record.Schema, stream bool) format {
	separator := map[string]byte{".csv": ',', ".tsv": '\t'}[strings.ToLower(filepath.Ext(path))]
	if separator == 0 {
		return format{newEncoder: schema.JSONEncoder}
	}
	encode := func(dst []byte, r *record.Row) []byte {
		start, end := r.Bounds()
		dst = end.AppendText(append(start.AppendText(dst), separator))
		for _, v := range r.Values {
			dst = appendCell(append(dst, separator), v, separator)
		}
		if dst = strconv.AppendInt(append(dst, separator), r.Events, 10); stream {
			dst = strconv.AppendBool(append(strconv.AppendBool(append(dst, separator), r.Partial), separator), r.Deleted)
		}
		return dst
	}
	names := columnNames(schema)
	if stream {
		names = append(names, record.Names(record.VersionColumns())...)
	} else {
		names = append(names, record.EventsColumn)
	}
	return format{[]byte(strings.Join(names, string(separator)) + "\n"), func() func([]byte, *record.Row) []byte { return encode }}
}

func columnNames(schema record.Schema) []string {
	return record.Names(append(record.WindowColumns(), schema.Columns()...))
}

var signedNumber = regexp.MustCompile(`^[-+]?[\d.]*$`)

// appendCell writes NULL as nothing and the empty string as "". Text that a spreadsheet would run as a formula gets an apostrophe.
func appendCell(dst []byte, v record.Value, separator byte) []byte {
	if v.Kind() != record.String && v.Kind() != record.JSON {
		return v.AppendText(dst)
	}
	text := v.Text()
	if text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0 && !signedNumber.MatchString(text) {
		text = "'" + text
	}
	if text != "" && strings.IndexByte(text, separator) < 0 && !strings.ContainsAny(text, "\";\r\n") && text[0] != ' ' && text[len(text)-1] != ' ' {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
