//go:build !unix

package engine

import "syscall"

// handOver leaves the files as they are, since PostgreSQL runs as the current user.
func handOver(...string) (*syscall.SysProcAttr, error) { return nil, nil }
