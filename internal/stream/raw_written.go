package stream

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/mullion/mullion/transforms/record"
)

// The names of a Written's records are a stored form. Each begins with its kind and a number by which it expires.
const (
	// rowKind has the window's end, the table and the row's id. It holds the row's latest version, with no measures.
	rowKind = "row"
	// replacedKind has the same, and holds nothing. It says that the row has had a replacement.
	replacedKind = "replaced"
	// rejectKind has the journal's step at the time, the table and a hash of the reject. It holds a count.
	rejectKind = "reject"
)

var errWrittenClosed = errors.New("the source has been closed")

// Written remembers what the sinks have written, for as long as the journal could make them write it again.
// A later run then leaves out the rejects that a table has, and amends the rows that it does not match.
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
	tables  map[string]*writtenTable
}

func newWritten(dir string, history History) *Written {
	return &Written{
		dir:     dir,
		history: history,
		expired: map[string]int64{rowKind: -record.Forever, replacedKind: -record.Forever, rejectKind: 0},
		rejects: map[string]uint64{},
		tables:  map[string]*writtenTable{},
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
	limits := map[string]int64{rowKind: now.Settled + 1, replacedKind: now.Settled + 1, rejectKind: now.trimmed + 1}
	for kind, below := range limits {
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
