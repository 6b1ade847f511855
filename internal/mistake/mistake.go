// Package mistake collects what is wrong with a job, so that a user sees all of it at once.
package mistake

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/mullion/mullion/transforms/spec"
)

// List collects mistakes. Err makes an error of them.
type List []spec.Mistake

// Add records a mistake at path.
func (l *List) Add(path, format string, args ...any) {
	*l = append(*l, spec.Mistake{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Check records err at path, unless it is nil. The mistakes in an error keep their own paths.
func (l *List) Check(path string, err error) {
	if inner, ok := errors.AsType[spec.Mistakes](err); ok {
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

// Err returns l as spec.Mistakes, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return spec.Mistakes(l)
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

// Quote shortens a user's value for a message.
func Quote(text string) string { return fmt.Sprintf("%.60q", text) }
