package stream

import (
	"io/fs"
	"path/filepath"
)

// FolderSize returns the bytes in a state folder, which may be in use. Files that go meanwhile count for nothing.
func FolderSize(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
