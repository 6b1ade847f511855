package journal

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
)

// A seal says that the folder has format 2, whose state is in an embedded store, and how many commits that
// store must have at least. It has the name of the last possible checkpoint, so that a release which
// knows only format 1 asks for an upgrade and does not start afresh.
const (
	sealedVersion = 2
	sealNumber    = 999_999_999_999
)

// Sealed returns the number in the folder's seal, or zero if it has none.
func (j *Journal[S, C]) Sealed() (commits uint64, err error) {
	found, body, err := j.readFrame(j.path(sealNumber, checkpointKind))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if found != sealedVersion || len(body) != 8 {
		return 0, j.Damaged("its seal is unreadable")
	}
	return binary.BigEndian.Uint64(body), nil
}

// Seal notes a commit that has been synced. The first call also removes every record of format 1.
// Later ones do not sync, since an older number is still true.
func (j *Journal[S, C]) Seal(commits uint64) error {
	data := appendChecksum(binary.BigEndian.AppendUint64(header(sealedVersion), commits))
	if j.seal != nil {
		_, err := j.seal.WriteAt(data, 0)
		return j.CannotWrite(err)
	}
	path := j.path(sealNumber, checkpointKind)
	if err := j.writeWhole(path, data); err != nil {
		return err
	}
	seal, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return j.CannotWrite(err)
	}
	j.seal = seal
	return j.removeUpTo(sealNumber)
}
