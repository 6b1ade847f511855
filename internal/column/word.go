//go:build (amd64 || arm64) && !race && !checked

package column

import "unsafe"

// Word returns the eight bytes from data[i] on, with the first of them lowest.
//
// It trusts the padding, since checking bounds here would add a fifth to a job's time.
// The race detector's builds and the fuzzers, which use the tag "checked", do check them.
func Word(data []byte, i int) uint64 {
	return *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), i))
}

// Byte returns data[i], and trusts the padding as Word does.
func Byte(data []byte, i int) byte {
	return *(*byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), i))
}
