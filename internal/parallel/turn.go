package parallel

import (
	"runtime"
	"sync"
)

// Queue hands out turns, by which goroutines do some parts of their work in order. Calls to Join must not overlap.
type Queue struct{ last []chan struct{} }

// Turn is a place in a Queue. A nil Turn waits for nothing.
type Turn struct {
	// These have a channel for each round that is left. The first turn has no previous ones.
	previous, done []chan struct{}
}

// Join returns the next turn, with as many rounds as the others. In each, later turns wait until it is taken or left.
func (q *Queue) Join(rounds int) *Turn {
	turn := &Turn{previous: q.last}
	for range rounds {
		turn.done = append(turn.done, make(chan struct{}))
	}
	q.last = turn.done
	return turn
}

// Take does the work of the next round, once every earlier turn has had that round.
func (t *Turn) Take(work func()) {
	if t == nil {
		work()
		return
	}
	defer close(t.done[0])
	t.done = t.done[1:]
	if len(t.previous) > 0 {
		await(t.previous[0])
		t.previous = t.previous[1:]
	}
	work()
}

// Leave gives up the rounds that were not taken.
func (t *Turn) Leave() {
	for t != nil && len(t.done) > 0 {
		t.Take(func() {})
	}
}

func await(done chan struct{}) {
	isDone := func() bool {
		select {
		case <-done:
			return true
		default:
			return false
		}
	}
	if !poll(isDone) {
		<-done
	}
}

// Lock locks a mutex that is held only briefly.
func Lock(m *sync.Mutex) {
	if !poll(m.TryLock) {
		m.Lock()
	}
}

// poll tries something for a while. That is better than sleeping, since waking a thread takes longer than most waits.
func poll(try func() bool) bool {
	const tries = 2000
	for range tries {
		if try() {
			return true
		}
		runtime.Gosched()
	}
	return false
}
