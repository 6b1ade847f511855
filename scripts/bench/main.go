// Command bench measures Mullion, beside its peers where they are installed, and prints Markdown tables.
// It reads memory and CPU time from /proc, so those figures need Linux.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const usage = `usage: go run ./scripts/bench [COMMAND] [FLAGS]

  files       files of many shapes, beside DuckDB and Flink SQL
  several     five aggregations in one job, beside five jobs and DuckDB; lookups
  stream      Pub/Sub to BigQuery on stand-ins, beside a bare client
  messages    the CPU of a stream of JSON, of Avro and of Protobuf
  console     what an open console costs a stream
  interfaces  each feature by job file and library, from a file and Pub/Sub, on each local runner
  stock       the main workloads, beside a stock Beam pipeline
  scaling     more overlap, and more events
  features    each combiner and kind of window, against the plain workloads
  state       millions of open sessions, and an hour of closed windows
  soak        memory and state over a long run, then idle CPU
  latency     the delay from a window's closing to its row
  elements    CPU and shuffled bytes for each event on Dataflow's path, beside a stock pipeline
  prepare     write the inputs of files, and measure nothing

With no command, it runs files, several, stream and messages.
Both files and prepare leave jobs/NAME.yaml and jobs/NAME.sql in -dir, to be run alone.
DuckDB is $DUCKDB or duckdb. Flink is the pyflink of $FLINK_PYTHON or python3.
`

var (
	// Beam takes the program's own flags for itself.
	flags    = flag.NewFlagSet("bench", flag.ExitOnError)
	mullion  = flags.String("mullion", "bin/mullion", "the binary to measure")
	baseline = flags.String("baseline", "", "files: another mullion `binary`, which must write the same bytes")
	dir      = flags.String("dir", defaultDir(), "a folder on disk for state and inputs, 13 GB at the default size")
	events   = flags.Int("events", 0, "events in a full input (default 5,000,000; stream 2,000,000; "+
		"messages and state 1,000,000; interfaces 200,000; elements 50,000)")
	runs    = flags.Int("runs", 0, "runs of each measurement, of which the median is shown (default 3; interfaces 1; console 61)")
	only    = flags.String("only", "", "measure only the rows with these `names`, separated by commas")
	peers   = flags.String("peers", "duckdb,flink", "files: the peers to run")
	minutes = flags.Float64("minutes", 15, "soak: how long to publish")
	rate    = flags.Int("rate", 3000, "soak and latency: events a second")
	closes  = flags.Int("windows", 300, "latency: how many windows to time")

	// scratch holds job files, rows and state for one call.
	scratch string
)

// fullSize is the number of events in the main workloads.
const fullSize = 5_000_000

type benchmark struct {
	run                        func() error
	defaultEvents, defaultRuns int
}

var benchmarks = map[string]benchmark{
	"files":      {files, fullSize, 3},
	"several":    {several, fullSize, 3},
	"stream":     {stream, 2_000_000, 3},
	"messages":   {messages, 1_000_000, 3},
	"console":    {console, 2_000_000, 61},
	"interfaces": {interfaces, 200_000, 1},
	"stock":      {stock, fullSize, 3},
	"scaling":    {scaling, fullSize, 3},
	"features":   {features, fullSize, 3},
	"state":      {run: largeState, defaultEvents: 1_000_000},
	"soak":       {run: soak},
	"latency":    {run: latency},
	"elements":   {elements, 50_000, 3},
	"prepare":    {run: prepare, defaultEvents: fullSize},
}

// defaultDir avoids the temporary folder, which may be in memory, where a journal's syncs would cost nothing.
func defaultDir() string {
	cache, _ := os.UserCacheDir() // Empty if there is none.
	return filepath.Join(cmp.Or(cache, os.TempDir()), "mullion-bench")
}

func main() {
	log.SetFlags(0)
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	// Nothing here needs credentials, so no client may look for a metadata server.
	if err := os.Setenv("GCE_METADATA_HOST", "127.0.0.1:1"); err != nil {
		return err
	}
	names := []string{"files", "several", "stream", "messages"}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		names = args[:1]
		args = args[1:]
	}
	switch { // The peers that are this program in a process of their own.
	case names[0] == "run-stock" && len(args) == 4:
		return runStock(args[0], args[1], args[2], args[3])
	case names[0] == "run-library" && len(args) == 4:
		return runLibrary(args[0], args[1], args[2], args[3])
	case names[0] == "run-bare":
		return pullAndAck()
	}

	flags.Usage = func() {
		log.Print(usage, "\n")
		flags.PrintDefaults()
	}
	_ = flags.Parse(args) // It exits on a mistake.
	_, known := benchmarks[names[0]]
	if !known || flags.NArg() > 0 || min(*events, *runs) < 0 || *minutes <= 0 || min(*rate, *closes) < 1 {
		flags.Usage()
		os.Exit(2)
	}
	if err := makeScratch(); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // What is left is in a cache.
	return runBenchmarks(names, args)
}

func makeScratch() error {
	absolute, err := filepath.Abs(*dir)
	if err != nil {
		return err
	}
	*dir = absolute
	if err := os.MkdirAll(*dir, 0o750); err != nil {
		return err
	}
	scratch, err = os.MkdirTemp(*dir, "run-")
	return err
}

func runBenchmarks(names, args []string) error {
	givenEvents := *events
	givenRuns := *runs
	for i, name := range names {
		if i > 0 {
			fmt.Println()
		}
		commandLine := strings.Join(append([]string{name}, args...), " ")
		fmt.Printf("`bench %s` on %s/%s, %d cores.\n", commandLine, runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
		*events = cmp.Or(givenEvents, benchmarks[name].defaultEvents)
		*runs = cmp.Or(givenRuns, benchmarks[name].defaultRuns)
		if err := benchmarks[name].run(); err != nil {
			return err
		}
	}
	if rowsPrinted == 0 {
		return fmt.Errorf("-only %s names no row of %s", *only, strings.Join(names, " or "))
	}
	return nil
}

func listed(list, name string) bool { return slices.Contains(strings.Split(list, ","), name) }

func wanted(name string) bool { return *only == "" || listed(*only, name) }
