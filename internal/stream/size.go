package stream

import (
	"io/fs"
	"path/filepath"
	"strings"
)

// FolderSize returns the bytes in a state folder, which may be in use. Files that go meanwhile count for nothing.
func FolderSize(dir string) int64 { return sizeOfFiles(dir, "") }

// LogSize returns those of the bytes that are in the store's write-ahead log.
func LogSize(dir string) int64 { return sizeOfFiles(filepath.Join(dir, "pages"), ".log") }

func sizeOfFiles(dir, suffix string) (bytes int64) {
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(entry.Name(), suffix) {
			bytes += sizeOf(entry)
		}
		return nil
	})
	return bytes
}

func sizeOf(file fs.DirEntry) int64 {
	info, err := file.Info()
	if err != nil {
		return 0
	}
	return info.Size()
}
