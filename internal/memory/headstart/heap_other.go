//go:build !linux

package headstart

func mapFirstHeap() {}

// UseHugePages does nothing, except on Linux.
func UseHugePages() {}
