//go:build unix

package toolchain

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

const shell = "/bin/sh"

// limitedCommand runs a program in a process group that ends with ctx. Go cannot set a
// child's limits before it starts, so a shell does. A limit that is already lower stays.
// The one on processor time ends a compiler that has outlived this process.
func limitedCommand(ctx context.Context, timeout time.Duration, program string, args []string) *exec.Cmd {
	script := fmt.Sprintf(`{ ulimit -c 0; ulimit -d %d; ulimit -f %d; ulimit -t %d; } 2>/dev/null; exec "$@"`,
		maxMemoryBytes>>10, maxFileBytes>>9, 4*int(timeout.Seconds()+1))
	cmd := exec.CommandContext(ctx, shell, append([]string{"-c", script, "sh", program}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}
