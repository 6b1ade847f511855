package stream

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/mullion/mullion/transforms/record"
)

// The names of a Written's records are a stored form. Each begins with its kind and a number by which it expires.
const (
	// rowKind has the window's end, the table and the row's id. It holds the row's latest version, with no measures.
	rowKind = "row"
	// rejectKind has the journal's step at the time, the table and a hash of the reject. It holds a count.
	rejectKind = "reject"
)

var errWrittenClosed = errors.New("the source has been closed")

// Written remembers what the sinks have written, for as long as the journal could make them write it again.
// A later run then leaves out the rejects that a table has, and withdraws the rows that it does not give again.
type Written struct {
	dir string
	// history is as of the start.
	history History
	// step is the journal's current one. No message that the pipeline has had is in a later one.
	step atomic.Int64

	lock sync.Mutex
	// disk is nil until a sink needs it.
	disk     *Disk
	isClosed bool
	// expired holds, for each kind, the number below which the records have been deleted.
	expired map[string]int64
	// rejects counts, by table and hash, those of earlier runs that this one has not yet had.
	rejects map[string]uint64
	// rows holds those of earlier runs that this one has not yet given, by table.
	rows map[string]earlierWindows
}

// earlierWindows is what a table has from earlier runs, by the start and end of the window.
type earlierWindows map[[2]int64]*earlierWindow

type earlierWindow struct {
	// rows holds each by its id.
	rows map[string][]byte
	// hasFired says that this run has given a row of the window, and firedBefore that it had at the last look.
	hasFired, firedBefore bool
}

func newWritten(dir string, history History) *Written {
	return &Written{
		dir:     dir,
		history: history,
		expired: map[string]int64{rowKind: -record.Forever, rejectKind: 0},
		rejects: map[string]uint64{},
		rows:    map[string]earlierWindows{},
	}
}

// numbered returns the start of a name, which sorts by the number.
func numbered(kind string, number int64) string {
	return string(binary.BigEndian.AppendUint64([]byte(kind), uint64(number+record.Forever)))
}

// use calls work with the disk open and the lock held.
func (w *Written) use(work func() error) error {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.isClosed {
		return errWrittenClosed
	}
	if w.disk == nil {
		if err := w.open(); err != nil {
			return err
		}
	}
	return work()
}

func (w *Written) open() (err error) {
	w.disk, err = OpenDisk(w.dir)
	if err != nil {
		return err
	}
	return w.scan(rejectKind, w.history.trimmed+1, func(name string, value []byte) {
		count, _ := binary.Uvarint(value)
		w.rejects[name] += count
	})
}

// scan visits the records of a kind from a number on, with the rest of their names.
func (w *Written) scan(kind string, from int64, visit func(name string, value []byte)) error {
	first := numbered(kind, from)
	records, err := w.disk.db.NewIter(&pebble.IterOptions{LowerBound: []byte(first), UpperBound: []byte(kind + "\xff")})
	if err != nil {
		return err
	}
	for records.First(); records.Valid(); records.Next() {
		visit(string(records.Key()[len(first):]), slices.Clone(records.Value()))
	}
	w.disk.fail(records.Close())
	return w.disk.Err()
}

// expire forgets what no restart can give again.
func (w *Written) expire(now History) error {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.disk == nil || w.isClosed || now.trimmed < w.expired[rejectKind] {
		return nil
	}
	for kind, below := range map[string]int64{rowKind: now.Settled + 1, rejectKind: now.trimmed + 1} {
		from := numbered(kind, w.expired[kind])
		w.disk.fail(w.disk.batch.DeleteRange([]byte(from), []byte(numbered(kind, below)), nil))
		w.expired[kind] = below
	}
	return w.disk.Commit()
}

func (w *Written) close() error {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.isClosed = true
	if w.disk == nil {
		return nil
	}
	return w.disk.Close()
}

func rejectName(table string, r record.Reject) string {
	about := fmt.Appendf(nil, "%q %q %q %d %d ", r.Cause, r.Reason, r.Origin, r.Published, r.Item)
	hash := sha256.Sum256(append(about, r.Payload...))
	return table + string(hash[:16])
}

// NewRejects returns those that no earlier run wrote to a table.
func (w *Written) NewRejects(table string, rejects []record.Reject) (fresh []record.Reject, err error) {
	err = w.use(func() error {
		for _, reject := range rejects {
			name := rejectName(table, reject)
			if w.rejects[name] > 0 {
				w.rejects[name]--
			} else {
				fresh = append(fresh, reject)
			}
		}
		return nil
	})
	return fresh, err
}

// NoteRejects is called once they are written.
func (w *Written) NoteRejects(table string, rejects []record.Reject) error {
	return w.use(func() error {
		prefix := numbered(rejectKind, w.step.Load())
		for _, reject := range rejects {
			name := prefix + rejectName(table, reject)
			count, _ := binary.Uvarint(w.disk.Get(name))
			w.disk.Put(name, binary.AppendUvarint(nil, count+1))
		}
		return w.disk.Commit()
	})
}

// tableName has the keys in it, since a table may be dropped and made again with others.
func tableName(table string, keys []record.Column) string { return fmt.Sprintln(table, keys) }

// earlierRows must be called before this run notes any row of the table.
func (w *Written) earlierRows(table string, keys record.Schema) (earlierWindows, error) {
	if windows, isLoaded := w.rows[table]; isLoaded {
		return windows, nil
	}
	windows := earlierWindows{}
	w.rows[table] = windows
	return windows, w.scan(rowKind, w.history.Settled+1, func(name string, value []byte) {
		id, isInTable := strings.CutPrefix(name, table)
		if !isInTable {
			return
		}
		for row := range keys.Rows(value) {
			bounds := [2]int64{row.Start, row.End}
			if windows[bounds] == nil {
				windows[bounds] = &earlierWindow{rows: map[string][]byte{}}
			}
			windows[bounds].rows[id] = value
		}
	})
}

// NoteRows is called before some batches are written. It returns how many of their final rows the view will not show,
// since an earlier run wrote them with more events.
func (w *Written) NoteRows(table string, schema record.Schema, batches []record.Batch) (hidden int, err error) {
	table = tableName(table, schema.Keys)
	keys := record.Schema{Keys: schema.Keys}
	err = w.use(func() error {
		earlier, err := w.earlierRows(table, keys)
		if err != nil {
			return err
		}
		for _, batch := range batches {
			for row := range schema.Rows(batch.Rows) {
				id := string(keys.AppendID(nil, row))
				isRepeat := earlier.take(row, id)
				isShown := w.noteRow(numbered(rowKind, row.End)+table+id, keys, *row)
				if isRepeat && !isShown && !row.Partial {
					hidden++
				}
			}
		}
		return w.disk.Commit()
	})
	return hidden, err
}

// noteRow keeps the version of a row that the view prefers, and reports whether that is this one.
func (w *Written) noteRow(name string, keys record.Schema, row record.Row) bool {
	for noted := range keys.Rows(w.disk.Get(name)) {
		if noted.Events > row.Events || noted.Events == row.Events && row.Partial && !noted.Partial {
			return false
		}
	}
	row.Values = row.Values[:len(keys.Keys)]
	w.disk.Put(name, keys.AppendRow(nil, &row))
	return true
}

// take notes that this run has given a row, and reports whether it was one of an earlier run's.
func (e earlierWindows) take(row *record.Row, id string) bool {
	window := e[[2]int64{row.Start, row.End}]
	if window == nil {
		return false
	}
	_, found := window.rows[id]
	delete(window.rows, id)
	window.hasFired = true
	return found
}

// Withdrawals returns a tombstone for each row of an earlier run that this one has had its turn to give, and has not:
// its window ends by written, or gave early rows before the last call. It spares the windows that start before cut.
// A tombstone has the version of its row, so the row shows again if it does come.
func (w *Written) Withdrawals(table string, schema record.Schema, cut, written int64) (rows []byte, err error) {
	keys := record.Schema{Keys: schema.Keys}
	noMeasures := make([]record.Value, len(schema.Measures))
	err = w.use(func() error {
		earlier, err := w.earlierRows(tableName(table, schema.Keys), keys)
		for bounds, window := range earlier {
			if bounds[1] > written && !window.firedBefore {
				window.firedBefore = window.hasFired
				continue
			}
			delete(earlier, bounds)
			if bounds[0] < cut {
				continue
			}
			for _, noted := range window.rows {
				for row := range keys.Rows(noted) {
					tombstone := *row
					tombstone.Values = slices.Concat(row.Values, noMeasures)
					tombstone.Deleted = true
					rows = schema.AppendRow(rows, &tombstone)
				}
			}
		}
		return err
	})
	return rows, err
}
