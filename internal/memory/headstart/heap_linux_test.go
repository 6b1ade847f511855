package headstart

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"unsafe"
)

// It would break in silence if Go mapped its heap anew, or began it elsewhere.
func TestNewMemoryComesFromWhereHugePagesWereAskedFor(t *testing.T) {
	if _, err := os.Stat("/sys/kernel/mm/transparent_hugepage"); err != nil || firstHeap == 0 {
		t.Skip("this system has no huge pages, or GOGC is set")
	}
	const size = 16 << 20
	UseHugePages()
	runtime.GC()
	address := uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, size)))) + size/2
	mappings, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	if flags := flagsAt(string(mappings), address); !strings.Contains(flags, " hg") {
		t.Errorf("the memory at %x has %q", address, flags)
	}
}

func flagsAt(mappings string, address uintptr) string {
	isInside := false
	for line := range strings.Lines(mappings) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil {
			isInside = start <= address && address < end
		}
		if isInside && strings.HasPrefix(line, "VmFlags:") {
			return line
		}
	}
	return ""
}
