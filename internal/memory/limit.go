package memory

import "runtime/debug"

// Afford returns the size of a buffer or cache: all that is wanted, or a share of it under a low memory limit.
func Afford(wanted int) int {
	const ample = 512 << 20
	limit := min(debug.SetMemoryLimit(-1), ample)
	return max(int(int64(wanted)*limit/ample), wanted/16)
}
