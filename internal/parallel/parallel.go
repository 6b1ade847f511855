// Package parallel spreads work over the cores. The local runners give a step one core, so it finds the others itself.
package parallel

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work for each number below n, on all cores.
func Each(n int, work func(i int)) {
	Share(n, func(share iter.Seq[int]) {
		for i := range share {
			work(i)
		}
	})
}

// Share calls work once on each core. Each of the numbers below n goes to whichever call is the first to be free.
func Share(n int, work func(share iter.Seq[int])) {
	var taken atomic.Int64
	share := func(yield func(int) bool) {
		for {
			i := int(taken.Add(1)) - 1
			if i >= n || !yield(i) {
				return
			}
		}
	}
	if n == 1 {
		work(share)
		return
	}
	Run(min(n, runtime.GOMAXPROCS(0)), func() { work(share) })
}

// Run runs work n times at once. A panic, as from a user's combiner, is raised again in the caller, who can report it.
func Run(n int, work func()) {
	var running sync.WaitGroup
	var raise atomic.Pointer[func()]
	for range n {
		running.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					raise.Store(new(func() { panic(cause) }))
				}
			}()
			work()
		})
	}
	running.Wait()
	if raised := raise.Load(); raised != nil {
		(*raised)()
	}
}
