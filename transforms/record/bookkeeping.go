package record

// The names of the bookkeeping columns, which a row has beside its keys and measures.
const (
	WindowStartColumn = "window_start"
	WindowEndColumn   = "window_end"
	EventsColumn      = "_events"
	PartialColumn     = "_partial"
	DeletedColumn     = "_deleted"
)

// WindowColumns returns the bookkeeping columns that bound a row's window.
func WindowColumns() []Column {
	return []Column{{WindowStartColumn, Timestamp}, {WindowEndColumn, Timestamp}}
}

// VersionColumns returns the bookkeeping columns that tell a row from its revisions.
func VersionColumns() []Column {
	return []Column{{EventsColumn, Int}, {PartialColumn, Bool}, {DeletedColumn, Bool}}
}

// AppendBookkeeping appends r's values for WindowColumns, and then for VersionColumns.
func (r *Row) AppendBookkeeping(dst []Value) []Value {
	start, end := r.Bounds()
	return append(dst, start, end, IntValue(r.Events), BoolValue(r.Partial), BoolValue(r.Deleted))
}

// Names returns the name of each column.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
