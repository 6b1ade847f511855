// Package traces tells a stream whether another has read its subscription, and so has taken events that it lacks.
//
// Before it acks anything, a stream leaves a trace on each of its job's places that outlives its state: its run id,
// under a key for its subscription. A trace of another run is then the sign of an earlier stream, or of a rival.
package traces

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mullion/mullion/internal/gcp"
)

const (
	keyPrefix = "mullion_reader_"
	// unnamed is the key of a stream that left no trace of its own, as release 1 did not. Its subscription is unknown.
	unnamed = keyPrefix + "unnamed"
	// callTimeout ends the clients' retries, which have no limit of their own.
	callTimeout = 15 * time.Second
)

// Key returns the name of the label that holds the run which read a subscription last.
func Key(subscription string) string {
	return fmt.Sprintf("%s%.8x", keyPrefix, sha256.Sum256([]byte(subscription)))
}

// dataflowMark ends the trace of a job on Dataflow. That watches no label, so a local stream must give way to it.
const dataflowMark = "-dataflow"

// OfDataflow returns the trace of a run on Dataflow.
func OfDataflow(run string) string { return run + dataflowMark }

// readers holds a place's traces: a run id for each key.
type readers map[string]string

func readersIn(labels map[string]string) readers {
	found := readers{}
	for key, run := range labels {
		if strings.HasPrefix(key, keyPrefix) {
			found[key] = run
		}
	}
	return found
}

const unknownRun = "unknown"

func unnamedReader() readers { return readers{unnamed: unknownRun} }

// Place is a table, a file or a subscription.
type Place interface {
	fmt.Stringer
	// read returns the traces, of which a missing place has none. If key is not among them, it may find an unnamed one.
	read(ctx context.Context, key string) (readers, error)
	write(ctx context.Context, key, run string) error
}

// Trail is the traces of one job.
type Trail struct {
	key, subscription string
	// ownsSubscription says that the job's input is a topic.
	ownsSubscription bool
	places           []*visit
}

// visit is a place as it was before the run.
type visit struct {
	Place
	found readers
	// isClaimed says that the place has had this run's trace.
	isClaimed bool
}

// Find reads the traces at a job's places, and changes nothing. Call it before any of them is made.
// A place that cannot be read may have had a stream, and counts as one that had.
func Find(ctx context.Context, subscription string, ownsSubscription bool, places []Place) *Trail {
	t := &Trail{key: Key(subscription), subscription: subscription, ownsSubscription: ownsSubscription}
	for _, place := range places {
		t.places = append(t.places, &visit{Place: place})
	}
	t.atEach(ctx, func(ctx context.Context, v *visit) {
		found, err := v.read(ctx, t.key)
		if err != nil {
			found = unnamedReader()
		}
		v.found = found
	})
	return t
}

func (t *Trail) atEach(ctx context.Context, do func(context.Context, *visit)) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var group sync.WaitGroup
	for _, v := range t.places {
		group.Go(func() { do(ctx, v) })
	}
	group.Wait()
}

// Earlier names a place which shows that a stream without state lacks events, or returns "" for a true first run.
//
// A stream of another subscription took nothing from this one. But where the input is a topic, it is likely this job
// under an earlier name, and this job's own subscription has nothing from before it was made.
func (t *Trail) Earlier() (place string) {
	return t.first(func(found readers) bool {
		return found[t.key] != "" || found[unnamed] != "" || t.ownsSubscription && len(found) > 0
	})
}

// Since names a place which shows that another stream has read the subscription since a run last did, or returns "".
func (t *Trail) Since(run string) (place string) {
	return t.first(func(found readers) bool { return found[t.key] != "" && found[t.key] != run })
}

// HasUnnamed reports whether a place shows a stream that left no trace of its own.
func (t *Trail) HasUnnamed() bool {
	return t.first(func(found readers) bool { return found[unnamed] != "" }) != ""
}

func (t *Trail) first(shows func(readers) bool) string {
	at := slices.IndexFunc(t.places, func(v *visit) bool { return shows(v.found) })
	if at < 0 {
		return ""
	}
	return t.places[at].String()
}

// Leave puts a run's trace on every place, which must exist by now. A failure is only a warning.
func (t *Trail) Leave(ctx context.Context, run string) {
	t.atEach(ctx, func(ctx context.Context, v *visit) {
		var err error
		if v.found[t.key] != run {
			err = v.write(ctx, t.key, run)
		}
		v.isClaimed = err == nil
		if err != nil && !isOptional(v.Place, err) {
			slog.Warn(fmt.Sprintf("cannot note on %s that this job reads %s: %s; "+
				"if its state is lost, the next run may not know to mark its first rows partial",
				v, t.subscription, gcp.Reason(err)))
		}
	})
}
