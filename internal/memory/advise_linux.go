package memory

import "syscall"

func adviseHuge(memory []byte) {
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // It is only advice.
}
