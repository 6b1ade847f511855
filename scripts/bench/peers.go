package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/mullion/mullion/transforms/spec"
)

//go:embed flink.py
var flinkScript string

var (
	duckdb = cmp.Or(os.Getenv("DUCKDB"), "duckdb")
	python = cmp.Or(os.Getenv("FLINK_PYTHON"), "python3")
)

// available reports whether a peer is asked for, and its probe succeeds.
func available(peer string, probe ...string) bool {
	if !listed(*peers, peer) {
		return false
	}
	version, err := exec.Command(probe[0], probe[1:]...).Output()
	if err != nil {
		version = []byte("not installed")
	}
	fmt.Printf("%s: %s.\n", peer, bytes.TrimSpace(version))
	return err == nil
}

func byMullion(name, runner string, a spec.Aggregation, input string) contender {
	output := filepath.Join(scratch, name+".jsonl")
	return contender{name, output, func() (sample, error) {
		job, err := writeJob(name, a, input, output)
		if err = errors.Join(err, os.RemoveAll(output)); err != nil {
			return sample{}, err
		}
		return timed(exec.Command(*mullion, "run", job, "--runner", runner))
	}}
}

func byProgram(name string, command func(output string) *exec.Cmd) contender {
	output := filepath.Join(scratch, name+".jsonl")
	return contender{name, output, func() (sample, error) {
		if err := os.RemoveAll(output); err != nil {
			return sample{}, err
		}
		return timed(command(output))
	}}
}

// itself returns a command that runs this program again.
func itself(args ...string) *exec.Cmd {
	path, _ := os.Executable() // Without a path, the command fails.
	return exec.Command(path, args...)
}

func byStock(runner string, w workload, input string) contender {
	return byProgram("stock-"+runner, func(output string) *exec.Cmd {
		command := itself("run-stock", runner, w.name, input, output)
		command.Env = append(os.Environ(), "TMPDIR="+scratch) // Beam leaves files there.
		return command
	})
}

func sqlText(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// The sketches' two measures in DuckDB.
const (
	duckSketches = ", approx_count_distinct(u) users, approx_quantile(v, 0.95) p95"
	duckExact    = ", count(DISTINCT u) users, quantile_cont(v, 0.95) p95"
)

func byDuckDB(name string, w workload, input, sketches string) contender {
	return byProgram(name, func(output string) *exec.Cmd {
		return exec.Command(duckdb, "-bail", "-c", fmt.Sprintf(
			"SET autoinstall_known_extensions = false; SET threads = %d; SET preserve_insertion_order = false; COPY (%s) TO %s (FORMAT json)",
			runtime.GOMAXPROCS(0), w.duckQuery(input, sketches), sqlText(output)))
	})
}

// duckEvents reads only the fields in use, with their types given, which is DuckDB's fastest way.
func (w workload) duckEvents(input string) string {
	columns, fields, filter := "ts: 'TIMESTAMP'", "epoch_ms(ts) t", ""
	add := func(path, kind, alias string) {
		names := strings.Split(path, ".")
		for i := len(names) - 1; i > 0; i-- {
			kind = fmt.Sprintf("STRUCT(%q %s)", names[i], kind)
		}
		columns += fmt.Sprintf(", %q: '%s'", names[0], kind)
		fields += fmt.Sprintf(`, "%s" %s`, strings.Join(names, `"."`), alias)
	}
	add(w.key, "VARCHAR", "k")
	add(w.value, "DOUBLE", "v")
	switch {
	case w.key2 != "":
		add(w.key2, "VARCHAR", "k2")
	case w.sketches:
		add("user", "VARCHAR", "u")
	case w.filtered:
		columns, filter = columns+", ok: 'BOOLEAN', country: 'VARCHAR'", "WHERE ok AND country = 'US'"
	}
	reader := "read_ndjson(%s, columns = {%s})"
	if w.header != "" {
		reader = "read_csv(%s, header = true, types = {%s})"
	}
	return fmt.Sprintf("SELECT %s FROM %s %s", fields, fmt.Sprintf(reader, sqlText(input), columns), filter)
}

func (w workload) duckQuery(input, sketches string) string {
	keys, measures := "k", "count(*) n, avg(v) mean, min(v) lo, max(v) hi"
	if w.key2 != "" {
		keys += ", k2"
	}
	if w.sketches {
		measures += sketches
	}
	query := `SELECT epoch_ms(t - t % $size) window_start, epoch_ms(t - t % $size + $size) window_end, $keys, $measures FROM ($events) GROUP BY ALL`
	if w.gap > 0 {
		query = `SELECT epoch_ms(min(t)) window_start, epoch_ms(max(t) + $gap) window_end, k, $measures FROM (
			SELECT k, t, v, count(*) FILTER (t - before >= $gap) OVER (PARTITION BY k ORDER BY t) visit FROM (
				SELECT k, t, v, lag(t) OVER (PARTITION BY k ORDER BY t) "before" FROM ($events))) GROUP BY k, visit`
	} else if w.size != w.every { // Each event is added once, to a slice.
		query = `SELECT epoch_ms(slice - back) window_start, epoch_ms(slice - back + $size) window_end, k,
				sum(n) n, sum(total) / sum(n) mean, min(lo) lo, max(hi) hi
			FROM (SELECT t - t % $every slice, k, count(*) n, sum(v) total, min(v) lo, max(v) hi FROM ($events) GROUP BY ALL)
			CROSS JOIN range(0, $size, $every) steps(back) GROUP BY ALL`
	}
	return strings.NewReplacer("$keys", keys, "$measures", measures, "$events", w.duckEvents(input),
		"$size", fmt.Sprint(w.size.Milliseconds()), "$every", fmt.Sprint(w.every.Milliseconds()), "$gap", fmt.Sprint(w.gap.Milliseconds())).Replace(query)
}

// byFlink gives Flink a file for each core, since it reads a JSON file on one. Its time leaves out starting Java and planning.
func byFlink(w workload, n int) contender {
	output, cores := filepath.Join(scratch, "flink"), runtime.GOMAXPROCS(0)
	return contender{"flink", filepath.Join(output, "part-*"), func() (sample, error) {
		input, err := w.input(n, cores)
		if err = errors.Join(err, os.RemoveAll(output)); err != nil {
			return sample{}, err
		}
		var printed bytes.Buffer
		command := exec.Command(python, append([]string{"-c", flinkScript, strconv.Itoa(cores)}, w.flinkStatements(input, output)...)...)
		command.Stdout = &printed
		if _, err := timed(command); err != nil {
			return sample{}, err
		}
		_, last, _ := strings.Cut(printed.String(), "job seconds:")
		var s sample
		_, err = fmt.Sscan(last, &s.seconds)
		return s, err
	}}
}

func (w workload) flinkStatements(input, output string) []string {
	interval := func(seconds float64) string { return fmt.Sprintf("INTERVAL '%.0f' SECOND(4)", seconds) }
	window := "TUMBLE(TABLE events, DESCRIPTOR(ts), " + interval(w.size.Seconds())
	if w.gap > 0 {
		window = "SESSION(TABLE events PARTITION BY `" + w.key + "`, DESCRIPTOR(ts), " + interval(w.gap.Seconds())
	} else if w.size != w.every {
		window = "HOP(TABLE events, DESCRIPTOR(ts), " + interval(w.every.Seconds()) + ", " + interval(w.size.Seconds())
	}
	const inFolder = " WITH ('connector' = 'filesystem', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601', 'path' = %s)"
	return []string{
		fmt.Sprintf("CREATE TABLE events (ts TIMESTAMP_LTZ(3), `%s` STRING, `%s` DOUBLE, WATERMARK FOR ts AS ts - INTERVAL '3' SECOND)"+inFolder,
			w.key, w.value, sqlText(input)),
		fmt.Sprintf("CREATE TABLE results (window_start TIMESTAMP(3), window_end TIMESTAMP(3), k STRING, n BIGINT, mean DOUBLE, lo DOUBLE, hi DOUBLE)"+inFolder,
			sqlText(output)),
		fmt.Sprintf("INSERT INTO results SELECT window_start, window_end, `%[1]s`, COUNT(*), AVG(`%[2]s`), MIN(`%[2]s`), MAX(`%[2]s`) "+
			"FROM TABLE(%[3]s)) GROUP BY `%[1]s`, window_start, window_end", w.key, w.value, window),
	}
}
