// Package writing follows the writes that this process has under way, so that a slow or failed output can be named.
package writing

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// A write is slow after Patience. A warning then comes every warnEvery.
const Patience, warnEvery = 5 * time.Second, time.Minute

// Output is a place, as a job file spells it, and the aggregation that writes there if that has a name.
type Output struct{ Place, Aggregation string }

func (o Output) String() string {
	if o.Aggregation == "" {
		return "the output " + o.Place
	}
	return "the output " + o.Place + " of " + o.Aggregation
}

// Named puts the aggregation's name, if it has one, before an error.
func (o Output) Named(err error) error {
	if err == nil || o.Aggregation == "" {
		return err
	}
	return fmt.Errorf("the output of %s: %w", o.Aggregation, err)
}

var (
	lock sync.Mutex
	// underWay has the oldest first.
	underWay []*Output
)

// To calls write. It warns while that is slow, and puts the aggregation's name before its error.
func To(output Output, write func() error) error {
	lock.Lock()
	underWay = append(underWay, &output)
	lock.Unlock()
	done := make(chan struct{})
	warning := time.AfterFunc(Patience, func() { warnUntil(done, output) })
	defer func() {
		warning.Stop()
		close(done)
		lock.Lock()
		defer lock.Unlock()
		underWay = slices.DeleteFunc(underWay, func(other *Output) bool { return other == &output })
	}()
	return output.Named(write())
}

func warnUntil(done <-chan struct{}, output Output) {
	for waited := Patience; ; waited += warnEvery {
		slog.Warn(fmt.Sprintf("the job has waited %s for %s", waited, output))
		select {
		case <-done:
			return
		case <-time.After(warnEvery):
		}
	}
}

// Oldest returns the output of the write that has been under way for longest, if there is one.
func Oldest() (output Output, found bool) {
	lock.Lock()
	defer lock.Unlock()
	if len(underWay) == 0 {
		return Output{}, false
	}
	return *underWay[0], true
}
