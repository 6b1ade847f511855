package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// several races one job of five aggregations against five jobs and against DuckDB, and then measures lookups.
func several() error {
	if !wanted("five") && !wanted("lookup") {
		return nil
	}
	input, err := shopEvents.path(*events)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(jobsFolder(), 0o750); err != nil {
		return err
	}
	if wanted("five") {
		if err := fiveAggregations(input); err != nil {
			return err
		}
	}
	if wanted("lookup") {
		return lookups(input)
	}
	return nil
}

func fiveAggregations(input string) error {
	together, err := togetherByMullion(input)
	if err != nil {
		return err
	}
	contenders := []contender{together}
	for _, q := range shopQuestions {
		contenders = append(contenders, byMullion(q.name, *mullion, "prism", q.job, input))
	}
	hasDuckDB := available("duckdb", exec.Command(duckDBProgram, "-version"))
	if hasDuckDB {
		contenders = append(contenders, togetherByDuckDB(input))
	}
	medians, err := race(contenders...)
	if err != nil {
		return err
	}

	var apart sample
	for i, q := range shopQuestions {
		alone := contenders[1+i]
		if err := q.checkAnswers(alone, hasDuckDB); err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		apart.seconds += medians[q.name].seconds
	}
	const caption = "Five aggregations over %s events of a shop, whole process, median of %d. DuckDB reads the file " +
		"once into a table. All rows were compared, and those of Mullion byte for byte."
	table(fmt.Sprintf(caption, count(*events), *runs),
		"Workload", "One job", "Peak RSS", "Five jobs", "Ratio", "DuckDB", "Its peak RSS", "Ratio")
	one := medians["together"]
	duckDB := medians["duckdb"]
	row("five", one.time(), one.memory(), apart.time(), times(apart.seconds, one.seconds),
		duckDB.time(), duckDB.memory(), times(duckDB.seconds, one.seconds))
	return nil
}

// answerOf stands for the rows that one who answers all the questions gave for this one.
func (w workload) answerOf(who string) contender {
	return contender{name: who, output: filepath.Join(scratch, who+"."+w.name+".jsonl")}
}

func (w workload) checkAnswers(alone contender, hasDuckDB bool) error {
	err := checkBytes(w.answerOf("together"), alone)
	if err != nil || !hasDuckDB {
		return err
	}
	want, err := w.readRows(alone)
	if err != nil {
		return err
	}
	return w.checkRows(w.answerOf("duckdb"), want)
}

// answeringAll returns a contender that writes a file for each question.
func answeringAll(who string, command func() *exec.Cmd) contender {
	run := func() (sample, error) {
		for _, q := range shopQuestions {
			if err := os.RemoveAll(q.answerOf(who).output); err != nil {
				return sample{}, err
			}
		}
		s, err := timed(command())
		return s, errors.Join(err, noRejects(who))
	}
	return contender{name: who, run: run}
}

func togetherByMullion(input string) (contender, error) {
	file := severalFile{Input: input, Aggregations: map[string]jobFile{}, Rejected: rejectsFile("together")}
	for _, q := range shopQuestions {
		file.Aggregations[q.name] = newJobFile(q.job, "", q.answerOf("together").output)
	}
	path := filepath.Join(jobsFolder(), "five.yaml")
	command := func() *exec.Cmd { return exec.Command(*mullion, "run", path) }
	return answeringAll("together", command), writeYAML(path, file)
}

func togetherByDuckDB(input string) contender {
	statements := []string{duckDBSettings(), withPaths(shopTableSQL, input, "")}
	for _, q := range shopQuestions {
		statements = append(statements, duckDBCopy(q.duckDB, input, q.answerOf("duckdb").output))
	}
	return answeringAll("duckdb", func() *exec.Cmd { return duckDBCommand(strings.Join(statements, "\n")) })
}
