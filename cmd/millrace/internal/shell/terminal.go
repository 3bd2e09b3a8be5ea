package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/millrace-sql/millrace/sql/parser"
)

// Interact reads from the process's terminal until Ctrl-D, \q, or the end of ctx.
// Ctrl-C cancels the running statement, or discards the one being typed.
func (s *Shell) Interact(ctx context.Context, banner string) error {
	// This keeps Ctrl-C from ending the process between one turn and the next.
	between := make(chan os.Signal, 1)
	signal.Notify(between, os.Interrupt)
	defer signal.Stop(between)

	if !s.Quiet {
		fmt.Fprint(s.stdout, banner)
	}
	s.keyboard = s.openKeyboard()
	defer s.endEntry()
	splitter := parser.NewSplitter("", s.variable)
	s.script = script{splitter: splitter, more: func(ctx context.Context) (string, error) { return s.keyboard.read(ctx, dataLanguage{}) }}
	for ctx.Err() == nil {
		switch err := s.turn(ctx, splitter); {
		case errors.Is(err, errQuit):
			return nil
		case errors.Is(err, context.Canceled), errors.Is(err, ErrStopped):
			splitter.Reset()
		case err != nil:
			return err
		}
	}
	return nil
}

func (s *Shell) endEntry() {
	if err := s.keyboard.endEntry(); err != nil {
		fmt.Fprintln(s.stderr, "WARNING:  could not save the history:", err)
	}
}

// plainCommand returns the line that an entry of one word stands for, as in psql, or "".
func plainCommand(entry string) string {
	switch strings.ToLower(strings.TrimRight(entry, "; \t\n")) {
	case "help":
		return "\\?\n"
	case "quit", "exit":
		return "\\q\n"
	}
	return ""
}

// turn reads one entry, and runs what it completes.
func (s *Shell) turn(ctx context.Context, splitter *parser.Splitter) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	if splitter.Prompt() == '=' {
		s.endEntry()
	}
	s.Screen.EndLine()
	text, err := s.keyboard.read(ctx, s.newLanguage(ctx, splitter.Unfinished()))
	if errors.Is(err, io.EOF) {
		fmt.Fprintln(s.stdout, `\q`)
		return errQuit
	} else if err != nil {
		return err
	}
	if splitter.Prompt() == '=' {
		text = cmp.Or(plainCommand(text), text)
	}
	if strings.TrimSpace(text) != `\q` {
		s.keyboard.entry += text
	}
	splitter.Feed(text)
	if err = s.runPieces(ctx, splitter); errors.Is(err, context.Canceled) {
		s.keyboard.discardTypedAhead()
		fmt.Fprintln(s.stderr)
		s.Report(err)
	}
	return err
}
