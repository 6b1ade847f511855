package parquet

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

// A table in a lake is a folder of Parquet files, with a log that says which of them hold its rows.
// Files that it has replaced stay in the folder, so a glob would count their rows too.

// lakeLogs holds a glob for the log of each kind, from the folder that has the table's files or their folders.
var lakeLogs = []struct{ kind, glob string }{
	{"Delta", "_delta_log/*.json"},
	{"Iceberg", "metadata/[v0-9][0-9]*.metadata.json"},
	{"Hudi", ".hoodie/*.properties"},
}

var globMarks = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// RefuseLakeTables returns an error if some of the files that a glob matched are in such a table.
// matchesAny reports whether another glob matches a file.
func RefuseLakeTables(names []string, matchesAny func(glob string) bool) error {
	for _, folder := range possibleTables(names) {
		for _, log := range lakeLogs {
			if matchesAny(globMarks.Replace(folder) + log.glob) {
				return fmt.Errorf("%s is a table of %s, whose folder also has the rows that it has replaced "+
					"or deleted; export the table as plain Parquet, and read that", cmp.Or(folder, "./"), log.kind)
			}
		}
	}
	return nil
}

// possibleTables returns each folder above the Parquet files, with its slash. Each costs requests in a bucket,
// so there it leaves out those of partitions, such as day=2026-01-31 and 2026/01/31.
func possibleTables(names []string) (folders []string) {
	seen := map[string]bool{"gs:/": true, "gs://": true}
	for _, name := range names {
		if !strings.HasSuffix(name, ".parquet") {
			continue
		}
		folder, _ := path.Split(filepath.ToSlash(name))
		for !seen[folder] {
			seen[folder] = true
			parent, own := path.Split(strings.TrimSuffix(folder, "/"))
			if !strings.HasPrefix(name, "gs://") || !isPartition(own) {
				folders = append(folders, folder)
			}
			if folder == "/" || own == ".." {
				break
			}
			folder = parent
		}
	}
	return folders
}

func isPartition(folder string) bool {
	return strings.Contains(folder, "=") || folder != "" && strings.Trim(folder, "0123456789-") == ""
}
