//go:build unix

package engine

import (
	"os"
	"runtime"
	"syscall"
)

// peakBytes returns the most memory that a process had resident.
func peakBytes(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" { // the one system that counts in bytes
		peak *= 1024
	}
	return peak
}
