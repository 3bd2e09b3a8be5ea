package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// results returns where results go: to the file of \o, or else to standard output.
func (s *Shell) results() io.Writer {
	if s.redirected != nil {
		return s.redirected
	}
	return s.stdout
}

// resultsAreOnTerminal reports whether results go straight to a terminal.
func (s *Shell) resultsAreOnTerminal() bool { return s.redirected == nil && s.Screen.IsTerminal() }

// openOutput returns where one result goes. finish takes the outcome of writing it, and returns that of it all.
func (s *Shell) openOutput(mayPage bool) (_ io.Writer, finish func(error) error) {
	out, end := s.results(), func() error { return nil }
	if s.resultsAreOnTerminal() {
		if mayPage && s.keyboard != nil {
			if pager := s.Screen.Page(out); pager != nil {
				out, end = pager, pager.Close
			}
		}
		out = &output.Escaping{W: out}
	}
	return out, func(err error) error {
		if errors.Is(err, terminal.ErrReaderLeft) {
			err = nil
		}
		return cmp.Or(err, outputError(end()))
	}
}

// redirect is \o.
func (s *Shell) redirect(_ context.Context, args []string) error {
	next, err := openTarget(args)
	if err != nil {
		return err
	}
	err = s.endRedirection()
	s.redirected = next
	return err
}

func (s *Shell) endRedirection() error {
	ending := s.redirected
	if s.redirected = nil; ending == nil {
		return nil
	}
	return ending.Close()
}

// target is a file or a command that takes results.
type target struct {
	checkedWriter
	closer io.Closer
}

// openTarget opens the file that args name, or starts the command that follows a "|". Without args it returns nil.
func openTarget(args []string) (*target, error) {
	var opened io.WriteCloser
	var err error
	switch command, isCommand := strings.CutPrefix(strings.Join(args, " "), "|"); {
	case len(args) == 0:
		return nil, nil
	case isCommand:
		opened, err = terminal.Feed(terminal.Command(command))
	default:
		opened, err = os.Create(expandHome(args[0]))
	}
	if err != nil {
		return nil, outputError(err)
	}
	return &target{checkedWriter{w: opened}, opened}, nil
}

// Close also reports a write that has failed, as that of a command tag is not checked.
func (t *target) Close() error {
	err := outputError(t.closer.Close())
	if errors.Is(t.err, terminal.ErrReaderLeft) {
		return err
	}
	return cmp.Or(t.err, err)
}

func outputError(err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.New(sqlerr.IOError, "could not write output: %w", err)
}
