package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/internal/memory/headstart"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

// runLocally is runAndReport with a summary.
func runLocally(ctx context.Context, j *job.Job, o pipelines.Options) error {
	ended, err := runAndReport(ctx, j, o)
	hasReadAll := err == nil || errors.Is(err, pipelines.ErrNothingCounted) ||
		errors.Is(err, pipelines.ErrBackfillRefused) || len(ended.Views) > 0
	if hasReadAll || ended.Kind == report.Stream && ended.Ledger.Read > 0 {
		say(slog.LevelInfo, ended.String(), reportAttr("run", ended))
	}
	return err
}

// runLocally is runAndReport with the report printed.
func (p *printer) runLocally(ctx context.Context, j *job.Job, o pipelines.Options) error {
	ended, err := runAndReport(ctx, j, o)
	if err != nil {
		sayError(err) // Now, so that the report is the last line.
		err = saidError{err, exitCode(err)}
	}
	return errors.Join(err, p.print(ended))
}

// runAndReport runs a job with signals, progress and a stream's status file.
func runAndReport(ctx context.Context, j *job.Job, o pipelines.Options) (report.Run, error) {
	const ample = 1 << 30
	isStream := j.Source().IsPubSub()
	memory.HoldToBudget()
	if !isStream && memory.Limit() >= ample {
		headstart.UseHugePages()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := make(chan struct{})
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	go stopOnSignal(ctx, signals, isStream, stop, cancel)

	var views []report.View
	o.Stop = stop
	o.Stdout = cmp.Or[io.Writer](o.Stdout, aboveStatus{os.Stdout})
	o.Backfilled = func(changes record.Changes) { views = append(views, report.View(changes)) }

	reports := newReporter(j, o.Monitor)
	endStatusFile := keepStatusFile(o.State, reports)
	hideProgress := showProgress(reports)
	_, err := pipelines.Run(ctx, j, o)
	ended := reports.ended(err)
	ended.Views = views
	endStatusFile(ended)
	hideProgress()
	return ended, err
}

// stopOnSignal lets a stream finish cleanly, unless that takes too long or a second signal comes.
func stopOnSignal(
	ctx context.Context, signals <-chan os.Signal, isStream bool, stop chan<- struct{}, cancel context.CancelCauseFunc,
) {
	const patience = 8 * time.Second // Under the 10 s that Docker allows.
	select {
	case <-ctx.Done():
		return
	case <-signals:
	}
	close(stop)
	if !isStream {
		cancel(errors.New("interrupted; output files are as they were"))
	}
	select {
	case <-ctx.Done():
	case <-signals:
	case <-time.After(patience):
	}
	cancel(errors.New("stopped before the sinks had every row; nothing is lost, and the next run writes them"))
}

// repeat calls step in the background, each time after the pause that it returned. Once stop returns, no call is made.
func repeat(firstPause time.Duration, step func() (pause time.Duration)) (stop func()) {
	done := make(chan struct{})
	go func() {
		timer := time.NewTimer(firstPause)
		defer timer.Stop()
		for {
			select {
			case <-done:
				return
			case <-timer.C:
				timer.Reset(step())
			}
		}
	}()
	return func() { done <- struct{}{} }
}
