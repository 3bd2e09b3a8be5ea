// Package terminal is what the shell knows of the screen: its size, its colors, a pager, and lines that are drawn over and over.
//
// Nothing here asks the terminal a question, so one that never answers works as well as any.
package terminal

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// The size of a terminal that does not tell its own.
const defaultWidth, defaultHeight = 80, 24

// EraseBelow clears the screen from the cursor on.
const EraseBelow = "\x1b[J"

// Screen is standard output and standard error, of which either, both or neither may be a terminal.
// It can show an overlay: lines below the output, which make way for whatever else is written.
type Screen struct {
	// Stdout and Stderr are to be used for all output, so that the overlay is not written over.
	Stdout, Stderr io.Writer

	out, errs *os.File // each is nil unless it is a terminal
	outIsFile bool

	mu sync.Mutex
	// overlaid is where the overlay is, if there is one. The cursor rests at its start.
	overlaid *os.File
	midLine  bool
	isRaw    bool
	// yielded says that output has come since the last Clear, which another process may be showing.
	yielded bool
}

// NewScreen returns the screen of the given streams.
func NewScreen(stdout, stderr io.Writer) *Screen {
	s := &Screen{Stdout: stdout, Stderr: stderr, out: asTerminal(stdout), errs: asTerminal(stderr)}
	if s.out == nil && s.errs == nil {
		return s
	}
	if file, ok := stdout.(*os.File); ok {
		info, err := file.Stat()
		s.outIsFile = err == nil && info.Mode().IsRegular()
	}
	if !s.outIsFile {
		s.Stdout = &stream{screen: s, w: stdout, isTerminal: s.out != nil, yields: true}
	}
	if s.errs != nil {
		s.Stderr = &stream{screen: s, w: stderr, isTerminal: true}
	}
	return s
}

func asTerminal(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// takesEscapes reports whether the process's terminal can move its cursor.
func takesEscapes() bool {
	name := os.Getenv("TERM")
	return name != "dumb" && (name != "" || runtime.GOOS != "windows")
}

// IsTerminal reports whether standard output is a terminal.
func (s *Screen) IsTerminal() bool { return s.out != nil }

// CanDraw reports whether standard output is a terminal that can move its cursor.
func (s *Screen) CanDraw() bool { return s.out != nil && takesEscapes() }

// CanShowProgress is CanDraw for standard error.
func (s *Screen) CanShowProgress() bool { return s.errs != nil && takesEscapes() }

// HasColor reports whether standard output may be colored.
func (s *Screen) HasColor() bool { return s.CanDraw() && os.Getenv("NO_COLOR") == "" }

// Size returns the columns and rows of standard output.
func (s *Screen) Size() (width, height int) {
	width, height, _ = sizeOf(s.out)
	return width, height
}

func sizeOf(file *os.File) (width, height int, known bool) {
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width < 2 || height < 2 {
		return defaultWidth, defaultHeight, false
	}
	return width, height, true
}

// Draw makes lines, which hold no control characters, the overlay on standard output. What does not fit is cut off.
func (s *Screen) Draw(lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draw(s.out, lines)
}

// ShowProgress makes line the overlay on standard error, unless output has begun to appear.
func (s *Screen) ShowProgress(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.yielded {
		s.draw(s.errs, []string{line})
	}
}

func (s *Screen) draw(on *os.File, lines []string) {
	if s.midLine {
		return
	}
	width, height, _ := sizeOf(on)
	lines = lines[:min(len(lines), height)]
	// Each line is written over the old one, as clearing them all first would flicker.
	frame := []byte("\r")
	for i, line := range lines {
		if i > 0 {
			frame = append(frame, "\x1b[K\n"...)
		}
		frame = append(frame, Clip(line, width-1)...)
	}
	if frame = append(frame, EraseBelow+"\r"...); len(lines) > 1 {
		frame = fmt.Appendf(frame, "\x1b[%dA", len(lines)-1)
	}
	_, _ = on.Write(s.withReturns(frame)) // a terminal that has gone fails the next real output
	s.overlaid = on
}

// Clear removes the overlay, and lets progress be shown again.
func (s *Screen) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.yielded = false
}

// yield gives the terminal to another process until the next Clear.
func (s *Screen) yield() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.yielded = true
}

func (s *Screen) erase() {
	if s.overlaid != nil {
		fmt.Fprint(s.overlaid, "\r"+EraseBelow)
		s.overlaid = nil
	}
}

// EndLine ends the last line of output, if that is still open.
func (s *Screen) EndLine() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		fmt.Fprintln(s.out)
		s.midLine = false
	}
}

// stream writes under the overlay.
type stream struct {
	screen             *Screen
	w                  io.Writer
	isTerminal, yields bool
}

func (o *stream) Write(p []byte) (int, error) {
	s := o.screen
	if !o.isTerminal {
		s.yield()
		return o.w.Write(p) // a full pipe must not hold up the terminal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	if len(p) > 0 {
		s.midLine, s.yielded = p[len(p)-1] != '\n', s.yielded || o.yields
	}
	n, err := o.w.Write(s.withReturns(p))
	return min(n, len(p)), err
}

// Clip returns text if it takes at most width cells, and otherwise as much of it as fits before an ellipsis.
func Clip(text string, width int) string {
	fitting, used := 0, 0
	for rest, state := text, -1; rest != ""; {
		var cells int
		_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if used += cells; used > width {
			return strings.TrimRight(text[:fitting], " ") + "…"
		} else if used < width {
			fitting = len(text) - len(rest)
		}
	}
	return text
}
