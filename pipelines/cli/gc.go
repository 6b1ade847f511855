package cli

import (
	"os"
	"runtime/debug"
)

// tuneCollector leaves the user's own setting alone.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100)
	}
}
