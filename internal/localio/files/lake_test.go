package files

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAGlobOverATableInALakeIsRefused(t *testing.T) {
	bucket := startStorage(t)
	local := t.TempDir()
	for _, name := range []string{
		"delta/_delta_log/00000000000000000000.json", "delta/day=2026-01-31/a.parquet",
		"iceberg/metadata/v1.metadata.json", "iceberg/data/a.parquet",
		"2026/_delta_log/00000000000000000000.json", "2026/a.parquet",
		"hudi/.hoodie/hoodie.properties", "hudi/2026/01/a.parquet",
		"plain/metadata/notes.metadata.json", "plain/data/a.parquet",
	} {
		bucket.Put("gs://b/"+name, nil)
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(local, name)), 0o700))
		writeFile(t, filepath.Join(local, name), nil)
	}
	_, err := List(t.Context(), local+"/2026/*")
	wantError(t, err, "/2026/ is a table of Delta")
	for _, root := range []string{local, "gs://b"} {
		for glob, want := range map[string]string{
			"/delta/**":               "/delta/ is a table of Delta",
			"/delta/day=2026-01-31/*": "/delta/ is a table of Delta",
			"/iceberg/data/*.parquet": "/iceberg/ is a table of Iceberg",
			"/h*/**/*.parquet":        "/hudi/ is a table of Hudi",
		} {
			_, err := List(t.Context(), root+glob)
			wantError(t, err, root+want)
		}
		names, err := List(t.Context(), root+"/plain/**/*.parquet", root+"/iceberg/data/a.parquet")
		if err != nil || len(names) != 2 {
			t.Errorf("got %q and %v", names, err)
		}
	}
}
