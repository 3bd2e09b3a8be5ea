package terminal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// Command returns a process that runs line in the system's shell, on this process's output. The arguments stay words, whatever they hold.
func Command(line string, args ...string) *exec.Cmd {
	if len(args) > 0 && runtime.GOOS != "windows" {
		line += ` "$@"`
	}
	words := []string{"/bin/sh", "-c", line, "sh"}
	if runtime.GOOS == "windows" {
		words = append([]string{"cmd", "/c"}, strings.Fields(line)...)
	}
	cmd := exec.Command(words[0], append(words[1:], args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

// ErrReaderLeft says that a process has stopped reading what is written to it, as a pager does when it is quit.
var ErrReaderLeft = errors.New("the command has stopped reading")

// feed is the input of a running process.
type feed struct {
	cmd *exec.Cmd
	in  io.WriteCloser
}

// Feed starts cmd, and returns its input. Closing that waits for the process to end.
func Feed(cmd *exec.Cmd) (io.WriteCloser, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &feed{cmd, in}, cmd.Start()
}

func (f *feed) Write(p []byte) (int, error) {
	n, err := f.in.Write(p)
	if err != nil {
		return n, fmt.Errorf("%w: %w", ErrReaderLeft, err)
	}
	return n, nil
}

func (f *feed) Close() error {
	f.in.Close()
	return f.cmd.Wait()
}
