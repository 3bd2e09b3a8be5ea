//go:build !unix

package toolchain

import (
	"context"
	"os/exec"
	"time"
)

// limitedCommand runs a program that ends with ctx. This system has no limits for a child to inherit.
func limitedCommand(ctx context.Context, _ time.Duration, program string, args []string) *exec.Cmd {
	return exec.CommandContext(ctx, program, args...)
}
