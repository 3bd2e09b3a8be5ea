//go:build !linux

package engine

import "context"

// Confined runs a task as it is, since only Linux can keep a process to some CPUs.
func Confined(ctx context.Context, e Engine, t Task) (Result, error) { return e.Run(ctx, t) }
