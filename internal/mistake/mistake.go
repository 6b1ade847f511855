// Package mistake collects what is wrong with a job, so that a user sees all of it at once.
package mistake

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Mistake is one thing wrong with a job.
type Mistake struct {
	// Path leads to the setting, as in "window.size" or "measures.total".
	Path string
	// Message gives the cause and the remedy.
	Message string
}

// List is an error made of mistakes.
type List []Mistake

// Add records a mistake at path.
func (l *List) Add(path, format string, args ...any) {
	*l = append(*l, Mistake{path, fmt.Sprintf(format, args...)})
}

// Check records err at path, unless it is nil. A List keeps its own paths.
func (l *List) Check(path string, err error) {
	if inner, ok := errors.AsType[List](err); ok {
		*l = append(*l, inner...)
	} else if err != nil {
		l.Add(path, "%v", err)
	}
}

// InAggregation gives the mistakes of an aggregation their paths in its job, unless it has no name.
func (l List) InAggregation(name string) List {
	if name == "" {
		return l
	}
	for i := range l {
		l[i].Path = strings.TrimSuffix("aggregations."+name+"."+l[i].Path, ".")
	}
	return l
}

// Err returns l, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, m := range l {
		lines[i] = m.Path + ": " + m.Message
	}
	return strings.Join(lines, "\n")
}

// Suggest names the choice nearest to a misspelt word or, if none is near, lists the choices.
func Suggest(word string, choices []string) string {
	const mostListed, longestWord = 30, 200
	word = strings.ToLower(word[:min(len(word), longestWord)])
	nearest, least := "", max(2, len(word)/3)+1
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		distance := levenshtein.ComputeDistance(word, lower)
		if strings.HasSuffix(lower, "."+word) {
			distance = 1
		}
		if distance < least {
			nearest, least = choice, distance
		}
	}
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(choices) > mostListed {
		choices = append(choices[:mostListed:mostListed], "…")
	}
	return "choose from " + strings.Join(choices, ", ")
}
