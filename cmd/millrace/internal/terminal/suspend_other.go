//go:build !unix

package terminal

// Suspend returns at once, as the system has no job control.
func Suspend() {}
