//go:build unix

package terminal

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Suspend does what Ctrl-Z does outside raw mode, and returns when the process has been continued.
func Suspend() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if syscall.Kill(0, syscall.SIGTSTP) != nil {
		return
	}
	select {
	case <-continued:
	case <-time.After(time.Second / 4): // without job control, the signal is ignored
	}
}
