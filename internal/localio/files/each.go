package files

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/mullion/mullion/internal/read"
)

// Each opens the files that patterns match, one after another, until visit returns an error.
func Each(ctx context.Context, patterns []string, q *read.Query, visit func(read.Source) error) error {
	names, err := List(ctx, patterns...)
	if err != nil {
		return err
	}
	return visitEach(ctx, names, q, visit)
}

func visitEach(ctx context.Context, names []string, q *read.Query, visit func(read.Source) error) error {
	o := opener{query: q, count: new(atomic.Int64), pieces: 1}
	defer o.cloud.close()
	for _, name := range names {
		in, err := o.open(ctx, name)
		if err != nil {
			return err
		}
		if err := in.visit(visit); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) visit(visit func(read.Source) error) (err error) {
	for i := 0; i < len(in.pieces) && err == nil; i++ {
		err = visit(in.pieces[i])
	}
	lateFailure := in.close()
	return cmp.Or(err, lateFailure)
}
