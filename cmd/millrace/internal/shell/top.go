package shell

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/sql/wait"
)

const (
	topInterval = time.Second
	// firstTopInterval is between the two readings that the first rates need.
	firstTopInterval = topInterval / 2
	// quitGrace lets a reading finish after a key has ended \top, since cancelling it would abort the user's transaction.
	quitGrace = time.Second
)

// top is \top. It follows the engine where there is a screen to draw on and a keyboard to end it, and otherwise prints once.
func (s *Shell) top(ctx context.Context, args []string) error {
	watched := &activity{shell: s}
	if len(args) > 0 {
		parts := nameParts(args[0], literally)
		watched.only = parts[len(parts)-1]
	}
	if err := watched.read(ctx); err != nil {
		return err
	}
	if s.resultsAreOnTerminal() && s.Screen.CanDraw() && terminal.HasKeyboard() {
		return s.followTop(ctx, watched)
	}
	if watched.hasRunningJob() {
		if err := wait.Sleep(ctx, firstTopInterval); err != nil {
			return err
		}
		if err := watched.read(ctx); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(s.results(), strings.Join(watched.lines(math.MaxInt32, math.MaxInt32), "\n"))
	return err
}

// followTop draws in place until a key ends it. The last frame stays on the screen.
func (s *Shell) followTop(ctx context.Context, watched *activity) (err error) {
	keys := s.keyboard
	if keys == nil {
		keys = s.openKeyboard()
	}
	release, err := s.Screen.TakeKeys()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	quit := make(chan struct{})
	go func() {
		keys.editor.AwaitQuit(ctx)
		close(quit)
		time.AfterFunc(quitGrace, cancel)
	}()
	var frame []string
	defer func() {
		cancel()
		<-quit
		s.Screen.Clear()
		fmt.Fprintln(s.stdout, strings.Join(frame, "\n"))
		err = cmp.Or(err, release())
	}()
	for delay := firstTopInterval; ; delay = topInterval {
		width, height := s.Screen.Size()
		frame = watched.lines(width-1, height-2) // the command and the status have a line each
		s.Screen.Draw(append(frame, "("+time.Now().Format(time.TimeOnly)+"; q ends)"))
		select {
		case <-quit:
			return nil
		case <-time.After(delay):
		}
		if err := watched.read(ctx); err != nil {
			return err
		}
	}
}
