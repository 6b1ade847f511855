package parallel

import (
	"runtime"
	"sync"
)

// Queue hands out turns, by which goroutines do one part of their work in order. Calls to Join must not overlap.
type Queue struct{ last chan struct{} }

// Turn is a place in a Queue. A nil Turn waits for nothing.
type Turn struct {
	previous, done chan struct{}
	isTaken        bool
}

// Join returns the next turn. Every later one waits until it is taken or left.
func (q *Queue) Join() *Turn {
	turn := &Turn{previous: q.last, done: make(chan struct{})}
	q.last = turn.done
	return turn
}

// Take does some work once every earlier turn is over.
func (t *Turn) Take(work func()) {
	if t == nil {
		work()
		return
	}
	t.isTaken = true
	defer close(t.done)
	if t.previous != nil && !poll(t.hasCome) {
		<-t.previous
	}
	work()
}

// Leave gives up the turn, if it was not taken.
func (t *Turn) Leave() {
	if t != nil && !t.isTaken {
		t.Take(func() {})
	}
}

func (t *Turn) hasCome() bool {
	select {
	case <-t.previous:
		return true
	default:
		return false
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
