package terminal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/rivo/uniseg"
)

// pager holds text back until it has ended or outgrown the screen, and then prints it or starts the user's pager.
type pager struct {
	screen        *Screen
	direct        io.Writer
	command       string
	width, height int
	held          []byte
	process       io.WriteCloser
}

// Page returns a writer that sends a short text to direct, and a long one to the user's pager.
// It returns nil if there is no pager, or the size of the screen is not known.
func (s *Screen) Page(direct io.Writer) io.WriteCloser {
	width, height, known := sizeOf(s.out)
	command := pagerCommand()
	if !known || !s.CanDraw() || command == "" {
		return nil
	}
	return &pager{screen: s, direct: direct, command: command, width: width, height: height}
}

func pagerCommand() string {
	for _, name := range []string{"MILLRACE_PAGER", "PAGER"} {
		if command, isSet := os.LookupEnv(name); isSet {
			return strings.TrimSpace(command)
		}
	}
	if _, err := exec.LookPath("less"); err != nil {
		return ""
	}
	return "less"
}

func (p *pager) Write(text []byte) (int, error) {
	if p.process != nil {
		return p.process.Write(text)
	}
	if p.held = append(p.held, text...); p.fits() {
		return len(text), nil
	}
	cmd := Command(p.command)
	if _, isSet := os.LookupEnv("LESS"); !isSet {
		cmd.Env = append(os.Environ(), "LESS=FRSX")
	}
	p.screen.yield()
	process, err := Feed(cmd)
	if err != nil {
		return 0, err
	}
	p.process = process
	_, err = process.Write(p.held)
	return len(text), err
}

// fits reports whether the held text leaves a row for the prompt.
func (p *pager) fits() bool {
	rows := 0
	for line := range bytes.Lines(p.held) {
		if rows += max(1, (uniseg.StringWidth(string(line))+p.width-1)/p.width); rows >= p.height {
			return false
		}
	}
	return true
}

// commandNotFound is the status with which a shell says so.
const commandNotFound = 127

func (p *pager) Close() error {
	if p.process == nil {
		_, err := p.direct.Write(p.held)
		return err
	}
	// Any other status tells only how the user left the pager.
	if exit, ok := errors.AsType[*exec.ExitError](p.process.Close()); ok && exit.ExitCode() == commandNotFound {
		return fmt.Errorf("pager %q was not found", p.command)
	}
	return nil
}
