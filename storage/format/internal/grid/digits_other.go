//go:build !amd64 || purego

package grid

func shortIntegersAVX2([]int64, []byte, []Cell, int) int { return 0 }
