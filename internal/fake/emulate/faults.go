package emulate

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Faults describes how the stand-ins misbehave. The zero value is good behaviour.
type Faults struct {
	// Seed seeds the random faults.
	Seed uint64
	// Fail answers every call of a method with a code, such as PermissionDenied or Unavailable. A method is an
	// RPC, such as Pull or AppendRows, or one of the REST API's, such as tables.insert or jobs.query.
	Fail map[string]codes.Code
	// FailNext answers the next few calls of a method with a code.
	FailNext map[string]Failure

	// EmptyPulls answers every pull with no message, whatever the backlog. Pub/Sub may do so at any time.
	EmptyPulls bool
	// AckIDBytes pads ack ids to this length. Pub/Sub's have passed 210 bytes.
	AckIDBytes int
	// Shuffle delivers a backlog in random order. It needs Options.Lean; pstest always does so.
	Shuffle bool
	// Repeat is the share of acked messages that are delivered again. It needs Options.Lean.
	Repeat float64

	// Down answers every append with Unavailable.
	Down bool
	// FailBefore and FailAfter answer that many appends with Unavailable, before or after storing their rows.
	FailBefore, FailAfter int
	// Flaky is the share of appends that fail in one of those two ways.
	Flaky float64
	// NewTable and NotFound hide a table from that many Storage Write calls, in the two ways in which BigQuery
	// hides a new one: with PermissionDenied, "or it may not exist", and with NotFound.
	NewTable, NotFound int
	// StaleSchema refuses that many connections for their extra fields, as happens after a column is added.
	StaleSchema int
	// TextOnly leaves the StorageError out of that refusal, so that only its text tells the cause.
	TextOnly bool
	// Refuse, unless empty, refuses each row in which a STRING column has just this value.
	Refuse string
}

// Failure is a fault that passes.
type Failure struct {
	Code  codes.Code
	Calls int
}

// Inject replaces the faults in force.
func (s *Services) Inject(faults Faults) { s.faults.set(faults) }

// Calls returns how many calls of a method, named as in Faults.Fail, have come. Failed ones count too.
func (s *Services) Calls(method string) int {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return s.faults.calls[method]
}

type injector struct {
	mu     sync.Mutex
	faults Faults
	random *rand.Rand
	calls  map[string]int
}

func (in *injector) set(faults Faults) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.faults = faults
	in.faults.FailNext = maps.Clone(faults.FailNext) // It is counted down.
	in.random = rand.New(rand.NewPCG(faults.Seed, 0))
}

func (in *injector) current() Faults {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.faults
}

// draw returns the faults in force, and a source of chance for the caller alone.
func (in *injector) draw() (Faults, *rand.Rand) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.faults, rand.New(rand.NewPCG(in.random.Uint64(), 0))
}

// spend uses up one of a counted fault, which is a field of in.faults, and reports whether any was left.
func (in *injector) spend(count *int) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if *count <= 0 {
		return false
	}
	*count--
	return true
}

// failure counts a call, and returns the error with which to answer it, if any.
func (in *injector) failure(method string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.calls[method]++
	code := in.faults.Fail[method]
	if next := in.faults.FailNext[method]; next.Calls > 0 {
		code = next.Code
		next.Calls--
		in.faults.FailNext[method] = next
	}
	if code == codes.OK {
		return nil
	}
	if code == codes.PermissionDenied && slices.Contains(writeMethods, method) {
		return deniedOrMissing("the table")
	}
	return status.Errorf(code, "%s on %s", code, method)
}

// appendFailure says whether the next append fails before its rows are stored, or after.
func (in *injector) appendFailure() (before, after bool) {
	faults, random := in.draw()
	if random.Float64() < faults.Flaky {
		before = random.IntN(2) == 0
		return before, !before
	}
	before = faults.Down || in.spend(&in.faults.FailBefore)
	return before, !before && in.spend(&in.faults.FailAfter)
}
