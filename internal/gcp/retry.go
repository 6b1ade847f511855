package gcp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	firstWarning = 5 * time.Second
	warnEvery    = time.Minute
)

// NoRetry turns a client's own retries off, so that the caller sees every failure. Retry can then
// take over, which does not give up and says that it is waiting.
var NoRetry = gax.WithRetry(func() gax.Retryer { return nil })

// Retry calls attempt until it succeeds, fails in a way that is not worth another try, or ctx ends.
// It warns now and then that it is still waiting for what.
func Retry(ctx context.Context, what string, worthRetry func(error) bool, attempt func() error) error {
	// The first pause is short, because services close idle connections as a matter of course.
	backoff := gax.Backoff{Initial: 10 * time.Millisecond, Max: 10 * time.Second, Multiplier: 2}
	for warnAt := time.Now().Add(firstWarning); ; {
		err := attempt()
		switch {
		case err == nil:
			return nil
		case !worthRetry(err):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Now().After(warnAt):
			slog.Warn("still trying to reach "+what, "cause", Reason(err))
			warnAt = time.Now().Add(warnEvery)
		}
		if err := gax.Sleep(ctx, backoff.Pause()); err != nil {
			return err
		}
	}
}

// Transient reports whether a gRPC call failed because the service is down, busy or slow.
func Transient(err error) bool {
	switch status.Code(err) {
	case codes.Aborted, codes.Canceled, codes.DeadlineExceeded, codes.Internal,
		codes.ResourceExhausted, codes.Unavailable:
		return true
	}
	return errors.Is(err, io.EOF) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// TransientInPubSub is Transient for Pub/Sub, which also answers UNKNOWN when it stumbles.
func TransientInPubSub(err error) bool {
	// An error that no service sent has the code Unknown too, but no status.
	answer, fromService := status.FromError(err)
	return Transient(err) || (fromService && answer.Code() == codes.Unknown)
}

// Reason returns what a service said, on one line and without its client's wrapping.
func Reason(err error) string {
	text := err.Error()
	var rpc interface{ GRPCStatus() *status.Status }
	if rest, ok := errors.AsType[*googleapi.Error](err); ok && rest.Message != "" {
		text = rest.Message
	} else if errors.As(err, &rpc) {
		text = rpc.GRPCStatus().Message()
	}
	return strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ".")
}
