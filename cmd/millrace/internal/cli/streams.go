package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// streams are standard output and standard error, which the shell, the log and sinks all write to.
// One write ends before the next begins, even where a pipe takes it in pieces.
type streams struct {
	out, errs io.Writer
	// read ends when the reader of standard output has gone away. Nothing is printed after that.
	read context.Context
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func newStreams(stdout, stderr io.Writer) streams {
	outTurn, errsTurn := new(sync.Mutex), new(sync.Mutex)
	if os.SameFile(fileInfo(stdout), fileInfo(stderr)) {
		errsTurn = outTurn
	}
	read, closed := context.WithCancelCause(context.Background())
	out := func(p []byte) (int, error) {
		outTurn.Lock()
		defer outTurn.Unlock()
		n, err := stdout.Write(p)
		if errors.Is(err, syscall.EPIPE) {
			closed(context.Canceled)
		}
		return n, err
	}
	errs := func(p []byte) (int, error) {
		errsTurn.Lock()
		defer errsTurn.Unlock()
		if read.Err() != nil {
			return len(p), nil
		}
		return stderr.Write(p)
	}
	return streams{writerFunc(out), writerFunc(errs), read}
}

// inTurns lets several goroutines write to w.
func inTurns(w io.Writer) io.Writer {
	var turn sync.Mutex
	return writerFunc(func(p []byte) (int, error) {
		turn.Lock()
		defer turn.Unlock()
		return w.Write(p)
	})
}

// fileInfo returns nil unless w is an open file.
func fileInfo(w io.Writer) (info os.FileInfo) {
	if file, ok := w.(*os.File); ok {
		info, _ = file.Stat()
	}
	return info
}
