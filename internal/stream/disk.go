package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/internal/stream/pages"
)

// Store holds all that a stream remembers. It is a *Disk, except in a simulation.
type Store interface {
	pages.LongStore
	// DeletePrefix removes the pages whose names begin with a prefix.
	DeletePrefix(prefix string)
	// Err returns the store's failure, after which nothing that was read from it can be trusted.
	Err() error
	// Commit makes the changes since the last one durable, all of them or none.
	Commit() error
}

// commitsPage counts commits. The folder's seal has the count too, so a log that has lost its end is found out.
const commitsPage = "commits"

// Disk is a Store in a locked folder, on Pebble.
type Disk struct {
	dir     string
	journal *journal.Journal[stepV1, checkpointV1]
	db      *pebble.DB
	batch   *pebble.Batch
	commits uint64
	// released is what a journal of format 1 holds, if the folder still has one.
	released *journalV1

	failOnce sync.Once
	failed   chan struct{}
	err      error
}

// OpenDisk locks a folder, which it makes if need be.
func OpenDisk(dir string) (*Disk, error) {
	j, err := journal.Open[stepV1, checkpointV1](dir)
	if err != nil {
		return nil, err
	}
	d := &Disk{dir: dir, journal: j, failed: make(chan struct{})}
	if err := d.open(); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return d, nil
}

func (d *Disk) open() error {
	sealed, err := d.journal.Sealed()
	if err != nil {
		return err
	}
	if sealed > 0 {
		err = d.verify(sealed)
	} else {
		err = d.readReleased()
	}
	if err != nil {
		return err
	}
	if err := os.MkdirAll(d.pebbleDir(), 0o700); err != nil { // Pebble's own would be open to everyone.
		return d.journal.CannotWrite(err)
	}
	err = d.guard(func() (err error) {
		d.db, err = pebble.Open(d.pebbleDir(), d.options())
		return err
	})
	if err != nil {
		return err
	}
	d.batch = d.db.NewIndexedBatch()
	d.commits, _ = binary.Uvarint(d.Get(commitsPage))
	return nil
}

func (d *Disk) pebbleDir() string { return filepath.Join(d.dir, "pages") }

// verify looks, without changing anything, whether the store has every commit that was made.
func (d *Disk) verify(sealed uint64) error {
	options := d.options()
	options.ReadOnly = true
	db, err := pebble.Open(d.pebbleDir(), options)
	if err != nil {
		return d.journal.Damaged(err.Error())
	}
	defer db.Close()
	stored, err := get(db, commitsPage)
	if err != nil {
		return d.journal.Damaged(err.Error())
	}
	if commits, _ := binary.Uvarint(stored); commits < sealed {
		return d.journal.Damaged(
			fmt.Sprintf("the .log files in pages lack the last %d of %d commits", sealed-commits, sealed),
		)
	}
	return nil
}

func (d *Disk) readReleased() error {
	last, steps, err := d.journal.Read()
	if err != nil || last == nil {
		return err
	}
	d.released = &journalV1{*last, steps}
	return d.journal.CannotWrite(os.RemoveAll(d.pebbleDir())) // An earlier migration was cut short.
}

func (d *Disk) options() *pebble.Options {
	options := &pebble.Options{
		FormatMajorVersion: pebble.FormatTableFormatV6,
		MemTableSize:       uint64(memory.Afford(16 << 20)),
		CacheSize:          int64(memory.Afford(64 << 20)), // The memtables count against it.
		Merger:             &pebble.Merger{Name: "mullion.append", Merge: newAppended},
		FS:                 vfs.OnDiskFull(vfs.Default, func() { d.halt(syscall.ENOSPC) }),
		Logger:             pebbleLogger{d},
		EventListener: &pebble.EventListener{
			BackgroundError: d.fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { d.fail(info.Details) },
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // The other levels follow the first.
	// Pages are short-lived and mostly hashes, so compression would cost more than it saves.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	return options
}

// fail records the first failure. Pebble calls it from its own goroutines.
func (d *Disk) fail(err error) {
	if err == nil {
		return
	}
	d.failOnce.Do(func() {
		d.err = d.journal.CannotWrite(err)
		if pebble.IsCorruptionError(err) {
			d.err = d.journal.Damaged(err.Error())
		}
		close(d.failed)
	})
}

// halt records a failure and never returns, for one that Pebble would end the process over.
// The run can then say what happened.
func (d *Disk) halt(err error) {
	d.fail(err)
	select {}
}

// Err returns the first failure.
func (d *Disk) Err() error {
	select {
	case <-d.failed:
		return d.err
	default:
		return nil
	}
}

// guard runs a call that writes. After a failure it may panic, or never return.
func (d *Disk) guard(write func() error) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case error:
				d.fail(cause)
			default:
				d.fail(fmt.Errorf("%v", cause))
			}
		}()
		d.fail(write())
	}()
	select {
	case <-done:
	case <-d.failed:
	}
	return d.Err()
}

type pebbleLogger struct{ disk *Disk }

func (pebbleLogger) Infof(string, ...any)  {}
func (pebbleLogger) Errorf(string, ...any) {}

func (l pebbleLogger) Fatalf(format string, args ...any) {
	cause := fmt.Errorf(format, args...)
	for _, arg := range args {
		if err, ok := arg.(error); ok {
			cause = err
		}
	}
	l.disk.halt(cause)
}

func get(from pebble.Reader, name string) ([]byte, error) {
	value, closer, err := from.Get([]byte(name))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	page := bytes.Clone(value)
	return page, closer.Close()
}

// Get returns a page, with the changes that are not yet committed.
func (d *Disk) Get(name string) []byte {
	if d.Err() != nil {
		return nil
	}
	page, err := get(d.batch, name)
	d.fail(err)
	return page
}

// Has reports whether a page exists, without copying it.
func (d *Disk) Has(name string) bool {
	if d.Err() != nil {
		return false
	}
	_, closer, err := d.batch.Get([]byte(name))
	if errors.Is(err, pebble.ErrNotFound) {
		return false
	}
	if err != nil {
		d.fail(err)
		return false
	}
	d.fail(closer.Close())
	return true
}

// Put replaces a page.
func (d *Disk) Put(name string, page []byte) { d.fail(d.batch.Set([]byte(name), page, nil)) }

// Append adds to a page without reading it.
func (d *Disk) Append(name string, more []byte) { d.fail(d.batch.Merge([]byte(name), more, nil)) }

// Delete removes a page.
func (d *Disk) Delete(name string) { d.fail(d.batch.Delete([]byte(name), nil)) }

// DeletePrefix removes the pages whose names begin with a prefix. No name has the byte 0xff.
func (d *Disk) DeletePrefix(prefix string) {
	d.fail(d.batch.DeleteRange([]byte(prefix), []byte(prefix+"\xff"), nil))
}

// Commit syncs the changes.
func (d *Disk) Commit() error {
	if err := d.Err(); err != nil {
		return err
	}
	d.commits++
	d.Put(commitsPage, binary.AppendUvarint(nil, d.commits))
	batch := d.batch
	if err := d.guard(func() error { return batch.Commit(pebble.Sync) }); err != nil {
		return err
	}
	batch.Reset()
	return d.journal.Seal(d.commits)
}

// Close drops what was not committed, and unlocks the folder.
func (d *Disk) Close() (err error) {
	if d.Err() == nil { // After a failure Pebble may never return.
		err = d.guard(d.db.Close)
	}
	return errors.Join(err, d.journal.Close())
}
