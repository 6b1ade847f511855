package headstart

import (
	"runtime/debug"
	"syscall"
	"unsafe"
)

// firstHeapBytes is about what a run over a few million events uses.
const firstHeapBytes = 128 << 20

// firstHeap is where those begin. It is no pointer, since the memory is Go's to hand out.
var firstHeap uintptr

// mapFirstHeap has Go map the start of its heap in one piece, which costs nothing while the heap is empty.
// Go would otherwise map it little by little, and advice holds only for what is mapped.
func mapFirstHeap() {
	firstHeap = uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, firstHeapBytes))))
	debug.FreeOSMemory()
}

// UseHugePages asks for huge pages for the start of the heap. Faulting in small ones takes a tenth of a short
// run's time. Memory is then given back less readily, so it is not for a process that stays or has little.
func UseHugePages() {
	if firstHeap != 0 {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, firstHeap, firstHeapBytes, syscall.MADV_HUGEPAGE) // Only advice.
	}
}
