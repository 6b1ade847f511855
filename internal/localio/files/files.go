// Package files finds and opens a job's input: paths, globs, gs:// patterns, BigQuery tables and standard input.
package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mullion/mullion/internal/read/parquet"
	"github.com/mullion/mullion/internal/remote"
)

const standardInput = "-"

// List returns the files that patterns match, in order and each once. A pattern that matches none is an error.
func List(ctx context.Context, patterns ...string) (names []string, err error) {
	var cloud cloudStorage
	defer cloud.close()
	listed := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := match(ctx, &cloud, pattern)
		if err != nil {
			return nil, err
		}
		slices.Sort(matches)
		for _, name := range matches {
			if !listed[name] {
				listed[name] = true
				names = append(names, name)
			}
		}
	}
	return names, nil
}

func match(ctx context.Context, cloud *cloudStorage, pattern string) (names []string, err error) {
	switch {
	case remote.IsTable(pattern):
		return []string{pattern}, remote.CheckTable(ctx, pattern)
	case remote.IsObject(pattern):
		names, err = cloud.match(ctx, pattern)
	default:
		names, err = matchLocal(pattern)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot list %s: %w", pattern, err)
	case len(names) == 0:
		return nil, fmt.Errorf("no file matches %s; check the path", pattern)
	case names[0] == pattern:
		return names, nil
	}
	return names, parquet.RefuseLakeTables(names, func(glob string) bool {
		logs, _ := match(ctx, cloud, glob) // A folder that may not be listed is taken to have none.
		return len(logs) > 0
	})
}

func matchLocal(pattern string) ([]string, error) {
	switch info, err := os.Stat(pattern); {
	case pattern == standardInput || err == nil && !info.IsDir():
		return []string{pattern}, nil
	case err == nil:
		return nil, folderError(pattern)
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	}
	names, err := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	return slices.DeleteFunc(names, func(name string) bool { return isPassedOver(pattern, name) }), err
}

func folderError(folder string) error {
	return fmt.Errorf("it is a folder; name its files, as in %s/*.jsonl", strings.TrimSuffix(folder, "/"))
}

// Matches reports whether a local glob would read the file at path.
func Matches(pattern, path string) bool {
	matched, _ := doublestar.PathMatch(pattern, path) // List reports a bad pattern.
	return matched && !isPassedOver(pattern, path)
}

// passedOver holds the names of what lies beside events and is none: the rejects
// of an earlier run, and the markers, checksums and summaries of Spark and Hadoop.
var passedOver = []string{
	"*.rejected.jsonl",
	"_SUCCESS", "*.crc", "_metadata", "_common_metadata", "_started_*", "_committed_*", "*_$folder$",
}

// passedOverFolders hold Spark's unfinished files, and its log of the finished ones.
var passedOverFolders = []string{"_temporary/", "_spark_metadata/"}

// isPassedOver reports whether a glob leaves out a file that it matches.
func isPassedOver(pattern, path string) bool {
	for _, name := range passedOver {
		if doublestar.MatchUnvalidated(name, filepath.Base(path)) {
			return true
		}
	}
	for _, folder := range passedOverFolders {
		isNamed := strings.Contains(filepath.ToSlash(pattern), folder)
		if !isNamed && strings.Contains("/"+filepath.ToSlash(path), "/"+folder) {
			return true
		}
	}
	return false
}
