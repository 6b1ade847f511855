package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

//go:embed flink.py
var flinkScript string

var (
	duckDBProgram = cmp.Or(os.Getenv("DUCKDB"), "duckdb")
	flinkPython   = cmp.Or(os.Getenv("FLINK_PYTHON"), "python3")
)

// peerSet says which peers take part.
type peerSet struct{ duckDB, flink bool }

// findPeers returns those that -peers asks for and that are installed, and prints their versions.
func findPeers() peerSet {
	const flinkVersion = "from pyflink.version import __version__; print(__version__)"
	return peerSet{
		duckDB: available("duckdb", exec.Command(duckDBProgram, "-version")),
		flink:  available("flink", exec.Command(flinkPython, "-c", flinkVersion)),
	}
}

func available(peer string, printVersion *exec.Cmd) bool {
	if !listed(*peers, peer) {
		return false
	}
	version, err := printVersion.Output()
	if err != nil {
		fmt.Printf("%s: not installed.\n", peer)
		return false
	}
	fmt.Printf("%s: %s.\n", peer, bytes.TrimSpace(version))
	return true
}

func sqlText(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func withPaths(sql, input, output string) string {
	return strings.NewReplacer("$input", sqlText(input), "$output", sqlText(output)).Replace(sql)
}

func duckDBSettings() string {
	const settings = `SET autoinstall_known_extensions = false;
SET threads = %d;
SET preserve_insertion_order = false;
`
	return fmt.Sprintf(settings, runtime.GOMAXPROCS(0))
}

func duckDBCopy(query, input, output string) string {
	return withPaths("COPY ("+query+"\n) TO $output (FORMAT json);\n", input, output)
}

func duckDBScript(query, input, output string) string {
	return duckDBSettings() + duckDBCopy(query, input, output)
}

func duckDBCommand(script string) *exec.Cmd {
	return exec.Command(duckDBProgram, "-bail", "-c", script)
}

func byDuckDB(name, query, input string) contender {
	return byProgram(name, func(output string) *exec.Cmd { return duckDBCommand(duckDBScript(query, input, output)) })
}

// flinkInput returns a folder with a file for each core, since Flink reads a JSON file on one.
func flinkInput(w workload) (string, error) {
	return w.input.folder(w.events(), runtime.GOMAXPROCS(0))
}

// byFlink times the job alone, without starting Java and planning.
func byFlink(w workload) contender {
	output := filepath.Join(scratch, "flink")
	run := func() (sample, error) {
		input, err := flinkInput(w)
		if err != nil {
			return sample{}, err
		}
		if err := os.RemoveAll(output); err != nil {
			return sample{}, err
		}
		command := exec.Command(flinkPython, "-c", flinkScript, strconv.Itoa(runtime.GOMAXPROCS(0)))
		for _, statement := range w.flink {
			command.Args = append(command.Args, withPaths(statement, input, output))
		}
		var printed bytes.Buffer
		command.Stdout = &printed
		if _, err := timed(command); err != nil {
			return sample{}, err
		}
		_, seconds, _ := strings.Cut(printed.String(), "job seconds:")
		var s sample
		_, err = fmt.Sscan(seconds, &s.seconds)
		return s, err
	}
	return contender{name: "flink", output: filepath.Join(output, "part-*"), run: run}
}
