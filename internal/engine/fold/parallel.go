package fold

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel calls work for each number below n, on all cores if it is worthwhile.
// The local runners give a step one core, so the step finds the others itself.
func inParallel(n int, worthwhile bool, work func(i int)) {
	if !worthwhile || n < 2 {
		for i := range n {
			work(i)
		}
		return
	}
	var next atomic.Int64
	OnCores(min(n, runtime.GOMAXPROCS(0)), func() {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			work(int(i))
		}
	})
}

// OnCores runs work n times at once. A panic, as from a user's combiner, is raised again in the caller, where it can be reported.
func OnCores(n int, work func()) {
	var running sync.WaitGroup
	var panicked atomic.Pointer[any]
	for range n {
		running.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
				}
			}()
			work()
		})
	}
	if running.Wait(); panicked.Load() != nil {
		panic(*panicked.Load())
	}
}
