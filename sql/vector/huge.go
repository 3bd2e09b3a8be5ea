package vector

import "unsafe"

// HugePage is the size of a huge page of memory on most systems.
const HugePage = 2 << 20

// Allocate is make for what may be large, and read in no order. In small pages, most such reads would also miss the processor's cache of addresses.
func Allocate[T any](n int) []T {
	s := make([]T, n)
	if bytes := n * int(unsafe.Sizeof(s[0])); bytes >= 2*HugePage {
		preferHugePages(unsafe.Pointer(&s[0]), bytes)
	}
	return s
}

// Extend returns s with zero values added up to a length of n. It doubles the capacity when that runs out.
func Extend[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(Allocate[T](max(n, 2*cap(s)))[:0], s...)
	}
	return s[:max(n, len(s))]
}
