package vector

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for them behind the whole ones that lie within the bytes at start.
func preferHugePages(start unsafe.Pointer, bytes int) {
	skipped := int(-uintptr(start) % HugePage)
	whole := unsafe.Slice((*byte)(start), bytes)[skipped:]
	_ = unix.Madvise(whole[:len(whole)&^(HugePage-1)], unix.MADV_HUGEPAGE) // it is only advice
}
