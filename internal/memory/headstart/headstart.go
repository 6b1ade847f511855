// Package headstart readies the heap of a program that imports it for a short run, unless GOGC is set.
//
// Go would collect at 4 MB, at 8 MB and so on, and each time mark the type tables of Beam and Google's clients again.
// That takes a twentieth of a short job's time, so the first collection is put off.
// Since this package imports so little, it is initialised before those.
package headstart

import (
	"os"
	"runtime"
	"runtime/debug"
)

// The first collection comes at 4 MB for each 100.
const firstPercent = 2400

func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(-1)
	mapFirstHeap()
	debug.SetGCPercent(firstPercent)
	garbage := new([32]byte)
	runtime.AddCleanup(garbage, func(percent int) { debug.SetGCPercent(percent) }, usual)
}
