package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/secrets"
	"github.com/mullion/mullion/transforms/spec"
)

// Error lists what is wrong with a job file, in line order.
type Error struct {
	File     string
	Mistakes []Mistake
}

// Mistake is a [spec.Mistake] at a line of a job file.
type Mistake struct {
	// Line is zero for a flag, and for a file that could not be read.
	Line int
	// Path leads to the setting, as in "window.size", or is the flag that gave it.
	Path string
	// Message gives the cause and the remedy.
	Message string
}

func mistakeAt(line int, format string, args ...any) *Mistake {
	return &Mistake{Line: line, Message: fmt.Sprintf(format, args...)}
}

func newError(file string, found []Mistake) *Error {
	slices.SortStableFunc(found, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
	found = slices.Compact(found)
	for i := range found {
		found[i].Message = secrets.Hide(found[i].Message)
	}
	return &Error{file, found}
}

// Error gives a line for each mistake, as "file:line: path: cause; remedy".
func (e *Error) Error() string {
	const mostShown = 100
	var lines []string
	for _, m := range e.Mistakes[:min(len(e.Mistakes), mostShown)] {
		place := e.File
		if m.Line > 0 {
			place += fmt.Sprintf(":%d", m.Line)
		}
		if m.Path != "" {
			place += ": " + m.Path
		}
		lines = append(lines, strings.Map(printable, place+": "+m.Message))
	}
	if rest := len(e.Mistakes) - mostShown; rest > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more", e.File, rest))
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the mistakes without their lines, as [spec.Mistakes].
func (e *Error) Unwrap() error {
	var found mistake.List
	for _, m := range e.Mistakes {
		found.Add(m.Path, "%s", m.Message)
	}
	return found.Err()
}

// printable keeps a file's text from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

// Locate gives lines to mistakes that are found after loading, such as a field that
// no event of a sample has. It returns any other error, and nil, as it is.
func (j *Job) Locate(err error) error {
	if errors.As(err, new(*Error)) {
		return err
	}
	if found, ok := errors.AsType[spec.Mistakes](err); ok {
		return newError(cmp.Or(j.file, j.Name), j.locate(j.moveInherited(mistake.List(found))))
	}
	return err
}

func (j *Job) locate(found mistake.List) []Mistake {
	located := make([]Mistake, len(found))
	for i, m := range found {
		path := m.Path
		line, written := j.lines[path]
		for !written && path != "" {
			path = path[:max(strings.LastIndexByte(path, '.'), 0)]
			line, written = j.lines[path]
		}
		located[i] = Mistake{line, m.Path, m.Message}
		if slices.ContainsFunc(strings.Split(m.Path, "."), isExpressionKey) {
			located[i].Message = j.secretWords.Hide(secrets.Hide(m.Message))
		}
		if written && line == 0 {
			flag, _, _ := strings.Cut(m.Path, ".")
			located[i].Path = "--" + flag
		}
	}
	return located
}
