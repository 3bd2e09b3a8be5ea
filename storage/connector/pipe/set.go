// Package pipe lets several readers share a stream that can be read only once: standard input, or a named pipe.
//
// A Pipe keeps the latest bytes of its stream, decompressed, in a window. So inference can sample it, two
// jobs can read it side by side, and a short stream can be read any number of times. The fastest Cursor
// waits for the slowest before a byte leaves the window, and nothing is read far ahead of the fastest.
package pipe

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
)

// StdinName is the name of the pipe that is standard input.
const StdinName = "stdin"

// Set is the pipes that an engine has read. It is safe for concurrent use.
type Set struct {
	// Stdin is nil if standard input is not the engine's to read.
	Stdin *Pipe

	mu    sync.Mutex
	named map[string]*Pipe
}

// NewSet returns a set that reads nothing yet. stdin may be nil.
func NewSet(stdin io.Reader) *Set {
	s := &Set{named: map[string]*Pipe{}}
	if stdin != nil {
		s.Stdin = Of(StdinName, stdin)
	}
	return s
}

// IsStdin reports whether a path stands for standard input.
func IsStdin(path string) bool {
	return slices.Contains([]string{"-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"}, path)
}

// Is reports whether a path stands for standard input or leads to a pipe.
func Is(path string) bool {
	if IsStdin(path) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// At returns the pipe at a path, or nil for a standard input that the set lacks. Once a query has read
// a named pipe to its end, the next waits for a new writer. One that a shell made for <(...) can have none.
func (s *Set) At(path string) *Pipe {
	if IsStdin(path) {
		return s.Stdin
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	inherited := strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
	if p := s.named[path]; p == nil || !inherited && p.isSpent() {
		s.named[path] = newPipe(path, func() (io.ReadCloser, error) { return os.Open(path) })
	}
	return s.named[path]
}
