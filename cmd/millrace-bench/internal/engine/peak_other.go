//go:build !unix

package engine

import "os"

// peakBytes returns zero: these systems keep no such figure of a process that has ended.
func peakBytes(*os.ProcessState) int64 { return 0 }
