// Package journal keeps numbered records on disk, each synced before Append returns.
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
}

// Open locks a journal, which it creates if need be.
func Open[S, C any](dir string) (*Journal[S, C], error) {
	j := &Journal[S, C]{dir, flock.New(filepath.Join(dir, "lock"))}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, j.cannotWrite(err)
	}
	if locked, err := j.lock.TryLock(); err != nil {
		return nil, j.cannotWrite(err)
	} else if !locked {
		return nil, fmt.Errorf("another mullion process is using the state in %s; stop it, or give this job its own --state", dir)
	}
	return j, nil
}

// Close unlocks the journal.
func (j *Journal[S, C]) Close() error { return j.lock.Unlock() }

// Read returns the latest checkpoint, which is nil in a new journal, and the steps after it.
func (j *Journal[S, C]) Read() (checkpoint *C, steps []S, err error) {
	checkpoints, err := j.list(checkpointKind)
	if err != nil {
		return nil, nil, err
	}
	numbers, err := j.list(stepKind)
	if err != nil || len(checkpoints)+len(numbers) == 0 {
		return nil, nil, err
	} else if len(checkpoints) == 0 {
		return nil, nil, j.damaged("its checkpoint is missing")
	}
	last := checkpoints[len(checkpoints)-1]
	checkpoint = new(C)
	if err := j.read(j.path(last, checkpointKind), gobInto(checkpoint)); err != nil {
		return nil, nil, err
	}
	for _, number := range numbers {
		if number <= last {
			continue
		} else if last++; number != last {
			return nil, nil, j.damaged(filepath.Base(j.path(last, stepKind)) + " is missing")
		}
		steps = append(steps, *new(S))
		if err := j.read(j.path(number, stepKind), gobInto(&steps[len(steps)-1])); err != nil {
			return nil, nil, err
		}
	}
	return checkpoint, steps, nil
}

// Append stores the step after the last, and returns its size.
func (j *Journal[S, C]) Append(number int64, step *S) (int, error) {
	return j.write(j.path(number, stepKind), gobFrom(step))
}

// Checkpoint stores a checkpoint, removes what it stands for, and returns its size.
func (j *Journal[S, C]) Checkpoint(number int64, checkpoint *C) (int, error) {
	size, err := j.write(j.path(number, checkpointKind), gobFrom(checkpoint))
	if err != nil {
		return 0, err
	}
	for kind, upTo := range map[string]int64{stepKind: number, checkpointKind: number - 1} {
		numbers, listErr := j.list(kind)
		for i := 0; i < len(numbers) && numbers[i] <= upTo; i++ {
			err = errors.Join(err, os.Remove(j.path(numbers[i], kind)))
		}
		err = errors.Join(err, listErr)
	}
	return size, j.cannotWrite(err)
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

func (j *Journal[S, C]) write(path string, encode func(*gob.Encoder) error) (int, error) {
	buffer := bytes.NewBuffer(append([]byte(magic), version))
	if err := encode(gob.NewEncoder(buffer)); err != nil {
		return 0, err
	}
	data := binary.BigEndian.AppendUint32(buffer.Bytes(), crc32.Checksum(buffer.Bytes(), castagnoli))
	temporary := filepath.Join(j.dir, filepath.Ext(path)[1:]+unfinished)
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, j.cannotWrite(err)
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(temporary) // It would hold space that is short.
		return 0, j.cannotWrite(err)
	}
	if err = os.Rename(temporary, path); err == nil {
		err = syncFolder(j.dir)
	}
	return len(data), j.cannotWrite(err)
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

func (j *Journal[S, C]) read(path string, decode func(*gob.Decoder) error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read the journal: %w", err)
	}
	end := len(data) - crc32.Size
	if end <= len(magic) || !bytes.HasPrefix(data, []byte(magic)) || binary.BigEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli) {
		return j.damaged(filepath.Base(path) + " fails its checksum")
	}
	if data[len(magic)] != version {
		return fmt.Errorf("the journal in %s has format %d, and this Mullion reads format %d; upgrade Mullion", j.dir, data[len(magic)], version)
	}
	if err := decode(gob.NewDecoder(bytes.NewReader(data[len(magic)+1 : end]))); err != nil {
		return fmt.Errorf("%s holds another kind of journal; give this job its own folder", j.dir)
	}
	return nil
}

func (j *Journal[S, C]) damaged(how string) error {
	return fmt.Errorf("the journal in %s is damaged: %s. Nothing in it was changed. Restore the folder from a copy, or move it "+
		"aside and seek the subscription back to before the open windows", j.dir, how)
}

func (j *Journal[S, C]) cannotWrite(err error) error {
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
	return fmt.Errorf("cannot write the journal in %s: %w; %s and run the job again. Messages that were not stored were not acked", j.dir, err, remedy)
}
