package pipelines

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // Deprecated upstream, but users ask for it.
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
)

// The local runners.
const (
	Prism  = "prism"
	Direct = "direct"
)

// startWorkers starts the pool that Prism runs DoFns in. Beam's own loopback mode is the same, but leaves a file behind on every run.
var startWorkers = sync.OnceValue(func() error {
	pool, err := extworker.StartLoopback(context.Background(), 0)
	if err != nil {
		return fmt.Errorf("cannot start Prism on loopback: %w", err)
	}
	return errors.Join(
		flag.Set("environment_type", "external"), flag.Set("environment_config", pool.EnvironmentConfig(context.Background())),
		flag.Set("worker_binary", os.DevNull),
		flag.Set("experiments", "prism_disable_sdf_split"), // A split would put one step's batches out of order.
	)
})

// execute runs a pipeline until it ends or ctx does.
func execute(ctx context.Context, runner string, p *beam.Pipeline) error {
	if !beam.Initialized() {
		beam.Init()
	}
	run := direct.Execute
	if runner != Direct {
		if err := startWorkers(); err != nil {
			return err
		}
		run = prism.Execute
	}
	done := make(chan error, 1)
	go func() {
		_, err := run(ctx, p)
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return rootCause(err)
		}
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

var (
	wrapping  = regexp.MustCompile(`(?s)^.*(caused by:|\] failed:)\n`)
	panicLine = regexp.MustCompile(`panic: (.*?)( goroutine \d+ .*)?\n`)
)

// rootCause cuts Beam's wrapping and stack trace from a DoFn's error, which Prism passes on as text.
func rootCause(err error) error {
	if err == nil || os.Getenv("MULLION_DEBUG") != "" {
		return err
	}
	text := wrapping.ReplaceAllString(err.Error(), "")
	if m := panicLine.FindStringSubmatch(text + "\n"); m != nil {
		text = "a combiner or Mullion itself failed: " + m[1] + "; set MULLION_DEBUG=1 to see where"
	}
	return errors.New(strings.TrimSpace(text))
}
