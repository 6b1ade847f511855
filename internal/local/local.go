// Package local lets a DoFn on a local runner reach an object of the process
// that launched it, such as an open journal. Prism passes DoFns through JSON,
// so they hold a number in place of a pointer. Nothing on Dataflow uses it.
package local

import (
	"sync"
	"sync/atomic"
)

// Handle stands for a shared object. The zero Handle stands for none.
type Handle int64

var (
	objects sync.Map
	last    atomic.Int64
)

// Share returns a handle for object, valid until Release.
func Share[T any](object T) Handle {
	h := Handle(last.Add(1))
	objects.Store(h, object)
	return h
}

// Find returns the object that h stands for, if this process has it.
func Find[T any](h Handle) (T, bool) {
	object, _ := objects.Load(h)
	typed, ok := object.(T)
	return typed, ok
}

// Release forgets the object.
func (h Handle) Release() { objects.Delete(h) }
