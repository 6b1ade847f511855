package files

import (
	"context"
	"errors"
	"os"

	"github.com/mullion/mullion/internal/read"
)

// Lookahead returns one that opens the files of a job anew. q is what the job reads of them.
func Lookahead(ctx context.Context, q *read.Query) *read.Lookahead {
	return read.NewLookahead(func(name string, visit func(read.Source) error) error {
		info, err := os.Stat(name)
		if isPipe := err == nil && !info.Mode().IsRegular(); isPipe || name == "stdin" {
			return errors.New("a pipe can be read only once")
		}
		return visitEach(ctx, []string{name}, q, visit)
	})
}
