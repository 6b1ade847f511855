package memory

import (
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/pbnjay/memory"
)

// Limit is the least of the machine's memory, its container's and GOMEMLIMIT.
// It has the collector work harder near there.
var Limit = sync.OnceValue(func() uint64 {
	limit := min(uint64(debug.SetMemoryLimit(-1)), memory.TotalMemory()-1) // An unknown total wraps round to no limit.
	container, _ := os.ReadFile("/sys/fs/cgroup/memory.max")               // Absent outside a container.
	if bytes, err := strconv.ParseUint(strings.TrimSpace(string(container)), 10, 64); err == nil {
		limit = min(limit, bytes)
	}
	debug.SetMemoryLimit(int64(limit / 10 * 8))
	return limit
})

// Afford returns the size of a buffer or cache: all that is wanted, or a share of it under a low memory limit.
func Afford(wanted int) int {
	const ample = 512 << 20
	limit := min(debug.SetMemoryLimit(-1), ample)
	return max(int(int64(wanted)*limit/ample), wanted/16)
}
