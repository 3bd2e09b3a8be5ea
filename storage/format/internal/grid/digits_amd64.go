//go:build !purego

package grid

// shortIntegersAVX2 is shortIntegers for four cells at a time. It may leave up to three that it could have read.
//
//go:noescape
func shortIntegersAVX2(values []int64, data []byte, cells []Cell, width int) int
