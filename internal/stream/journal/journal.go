// Package journal keeps numbered records on disk, each synced before Append returns. That is format 1,
// which package source writes and which a job's state is migrated from. It also locks and seals a job's folder.
//
// A record is a file that appears whole or not at all, so any record that fails
// its checksum is damage and never a cut-off write. A checkpoint stands for every record up to its number.
package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// Every file is the magic, the version, a gob and its CRC-32C.
const (
	magic   = "mullion"
	version = 1
)

const (
	stepKind       = ".step"
	checkpointKind = ".checkpoint"
	unfinished     = ".tmp"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Journal is a locked folder of steps of type S and checkpoints of type C.
type Journal[S, C any] struct {
	dir  string
	lock *flock.Flock
	// seal is open once Seal has been called.
	seal *os.File
}

// Open locks a journal, which it creates if need be.
func Open[S, C any](dir string) (*Journal[S, C], error) {
	j := &Journal[S, C]{dir: dir, lock: newLock(dir)}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, j.CannotWrite(err)
	}
	locked, err := j.lock.TryLock()
	if err != nil {
		return nil, j.CannotWrite(err)
	}
	if !locked {
		return nil, fmt.Errorf("another mullion process is using the state in %s; "+
			"stop it, or give this job its own --state", dir)
	}
	return j, nil
}

func newLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

// InUse reports whether a running job has a folder locked.
func InUse(dir string) bool {
	lock := newLock(dir)
	locked, err := lock.TryLock()
	return errors.Join(err, lock.Unlock()) == nil && !locked
}

// Close unlocks the journal.
func (j *Journal[S, C]) Close() (err error) {
	if j.seal != nil {
		err = j.seal.Close()
	}
	return errors.Join(err, j.lock.Unlock())
}

// Read returns the latest checkpoint, which is nil in a new journal, and the steps after it.
func (j *Journal[S, C]) Read() (checkpoint *C, steps []S, err error) {
	checkpoint, numbers, err := j.Index()
	if err != nil {
		return nil, nil, err
	}
	for _, number := range numbers {
		step, err := j.Step(number)
		if err != nil {
			return nil, nil, err
		}
		steps = append(steps, step)
	}
	return checkpoint, steps, nil
}

// Index is Read with the numbers of the steps, for a journal that may not fit in memory.
func (j *Journal[S, C]) Index() (checkpoint *C, steps []int64, err error) {
	checkpoints, err := j.list(checkpointKind)
	if err != nil {
		return nil, nil, err
	}
	numbers, err := j.list(stepKind)
	if err != nil || len(checkpoints)+len(numbers) == 0 {
		return nil, nil, err
	}
	if len(checkpoints) == 0 {
		return nil, nil, j.Damaged("its checkpoint is missing")
	}
	last := checkpoints[len(checkpoints)-1]
	checkpoint = new(C)
	if err := j.read(j.path(last, checkpointKind), gobInto(checkpoint)); err != nil {
		return nil, nil, err
	}
	for _, number := range numbers {
		if number <= last {
			continue
		}
		last++
		if number != last {
			return nil, nil, j.Damaged(filepath.Base(j.path(last, stepKind)) + " is missing")
		}
		steps = append(steps, number)
	}
	return checkpoint, steps, nil
}

// Step reads one step.
func (j *Journal[S, C]) Step(number int64) (step S, err error) {
	err = j.read(j.path(number, stepKind), gobInto(&step))
	return step, err
}

// Append stores the step after the last.
func (j *Journal[S, C]) Append(number int64, step *S) error {
	return j.write(j.path(number, stepKind), gobFrom(step))
}

// Checkpoint stores a checkpoint, and removes what it stands for.
func (j *Journal[S, C]) Checkpoint(number int64, checkpoint *C) error {
	if err := j.write(j.path(number, checkpointKind), gobFrom(checkpoint)); err != nil {
		return err
	}
	return j.removeUpTo(number)
}

// removeUpTo removes the steps up to a number, and the checkpoints before it.
func (j *Journal[S, C]) removeUpTo(number int64) (err error) {
	for kind, upTo := range map[string]int64{stepKind: number, checkpointKind: number - 1} {
		numbers, listErr := j.list(kind)
		for i := 0; i < len(numbers) && numbers[i] <= upTo; i++ {
			err = errors.Join(err, os.Remove(j.path(numbers[i], kind)))
		}
		err = errors.Join(err, listErr)
	}
	return j.CannotWrite(err)
}

func gobFrom[T any](value *T) func(*gob.Encoder) error {
	return func(e *gob.Encoder) error { return e.Encode(value) }
}

func gobInto[T any](value *T) func(*gob.Decoder) error {
	return func(d *gob.Decoder) error { return d.Decode(value) }
}

func (j *Journal[S, C]) path(number int64, kind string) string {
	return filepath.Join(j.dir, fmt.Sprintf("%012d%s", number, kind))
}

// list returns the numbers of the files of one kind, in order.
func (j *Journal[S, C]) list(kind string) (numbers []int64, err error) {
	entries, err := os.ReadDir(j.dir)
	for _, entry := range entries {
		if digits, ok := strings.CutSuffix(entry.Name(), kind); ok {
			if number, err := strconv.ParseInt(digits, 10, 64); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
	return numbers, err
}

func (j *Journal[S, C]) write(path string, encode func(*gob.Encoder) error) error {
	file := bytes.NewBuffer(header(version))
	if err := encode(gob.NewEncoder(file)); err != nil {
		return err
	}
	return j.writeWhole(path, appendChecksum(file.Bytes()))
}

func header(version byte) []byte { return append([]byte(magic), version) }

func appendChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

func isWhole(data []byte) bool {
	end := len(data) - crc32.Size
	if end <= len(magic) || !bytes.HasPrefix(data, []byte(magic)) {
		return false
	}
	return binary.BigEndian.Uint32(data[end:]) == crc32.Checksum(data[:end], castagnoli)
}

func (j *Journal[S, C]) writeWhole(path string, data []byte) error {
	temporary := filepath.Join(j.dir, filepath.Ext(path)[1:]+unfinished)
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return j.CannotWrite(err)
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Sync(), file.Close())
	if err != nil {
		_ = os.Remove(temporary) // It would hold space that is short.
		return j.CannotWrite(err)
	}
	if err := os.Rename(temporary, path); err != nil {
		return j.CannotWrite(err)
	}
	return j.CannotWrite(syncFolder(j.dir))
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" { // It cannot, and need not.
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// readFrame returns a file's version and body.
func (j *Journal[S, C]) readFrame(path string) (byte, []byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	if !isWhole(data) {
		return 0, nil, j.Damaged(filepath.Base(path) + " fails its checksum")
	}
	found := data[len(magic)]
	if found > sealedVersion {
		return 0, nil, fmt.Errorf("the journal in %s has format %d, and this Mullion reads up to format %d; "+
			"upgrade Mullion", j.dir, found, sealedVersion)
	}
	return found, data[len(magic)+1 : len(data)-crc32.Size], nil
}

func (j *Journal[S, C]) read(path string, decode func(*gob.Decoder) error) error {
	found, body, err := j.readFrame(path)
	if err != nil {
		return err
	}
	if found != version || decode(gob.NewDecoder(bytes.NewReader(body))) != nil {
		return fmt.Errorf("%s holds another kind of journal; give this job its own folder", j.dir)
	}
	return nil
}

// Damaged returns the error for a folder that cannot be trusted.
func (j *Journal[S, C]) Damaged(how string) error {
	return fmt.Errorf("the journal in %s is damaged: %s. Nothing in it was changed. "+
		"Restore the folder from a copy, or move it aside and seek the subscription back to before the open windows", j.dir, how)
}

// CannotWrite explains a failure to write, if there was one.
func (j *Journal[S, C]) CannotWrite(err error) error {
	if err == nil {
		return nil
	}
	remedy := "mend that, or choose another --state,"
	if errors.Is(err, syscall.ENOSPC) {
		remedy = "the disk is full, so free some space"
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write the journal in %s: %w; %s and run the job again. "+
		"Messages that were not stored were not acked", j.dir, err, remedy)
}
