package terminal

import (
	"bytes"
	"os"

	"golang.org/x/term"
)

// HasKeyboard reports whether standard input is a terminal.
func HasKeyboard() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// TakeKeys makes each key, Ctrl-C too, arrive on standard input at once and without an echo, until release is called.
func (s *Screen) TakeKeys() (release func() error, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	s.isRaw = err == nil
	return func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.isRaw = false
		return term.Restore(fd, before)
	}, err
}

// withReturns adds the carriage returns that a terminal in raw mode does not.
func (s *Screen) withReturns(text []byte) []byte {
	if !s.isRaw {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
}
