package shell

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/sql/ast"
)

// drawsInPlace reports whether a live result is shown as one table that changes.
func (s *Shell) drawsInPlace(style output.Style) bool {
	return style.InPlace && style.Format == output.Aligned && !style.Expanded && !style.TuplesOnly && s.resultsAreOnTerminal() && s.Screen.CanDraw()
}

// liveView is the table of a live query, which one goroutine fills and another draws.
type liveView struct {
	shell *Shell
	rate  *meter

	mu       sync.Mutex
	table    *output.Live
	received int64
	// drawn is the table as it was in drawnIn, and shown counts its rows.
	drawn   []string
	drawnIn frameState
	shown   int
}

// frameState is what the look of a table depends on.
type frameState struct {
	received      int64
	width, height int
}

// drawLive shows a live result in place. When it ends its rows stay on the screen: all of them if they are complete.
func (s *Shell) drawLive(style output.Style, query *ast.QueryStatement, result *Result) error {
	changes, shown := query.Emit == ast.EmitChanges, result.Columns
	if changes {
		shown = shown[1:]
	}
	table := output.NewLive(style, result.Columns, s.session.Zone(), changes, sortKeys(query.Query, shown))
	view := &liveView{shell: s, rate: newMeter(time.Now()), table: table}
	stop := s.repeat(frameInterval, func() { s.Screen.Draw(view.frame()) })
	err := view.fill(result.Rows)
	stop()
	if errors.Is(err, io.EOF) {
		lines, count := table.All()
		_, err = fmt.Fprintf(s.stdout, "%s\n(%s)\n\n", strings.Join(lines, "\n"), describeCount(count, table.Len()))
	} else if view.received > 0 {
		fmt.Fprintln(s.stdout, strings.Join(view.frame(), "\n"))
	}
	return err
}

func (v *liveView) fill(rows Rows) error {
	for {
		batch, err := rows.Next()
		if err != nil {
			return err
		}
		v.mu.Lock()
		v.table.Write(batch)
		v.received += int64(batch.Len)
		v.mu.Unlock()
	}
}

// linesAroundRows are those of the statement, the header, the status, and the error and the prompt that follow Ctrl-C.
const linesAroundRows = 7

func (v *liveView) frame() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	width, height := v.shell.Screen.Size()
	if state := (frameState{v.received, width, height}); state != v.drawnIn {
		v.drawn, v.shown = v.table.Lines(max(1, height-linesAroundRows), width-1)
		v.drawnIn = state
	}
	// Only this process knows what its queries have read. Of a server's, the rows that have come are counted.
	rows, watermark := v.received, ""
	if session, ok := v.shell.session.(measured); ok {
		progress := session.Progress()
		if rows, watermark = progress.Rows, ", no watermark"; !progress.Watermark.IsZero() {
			watermark = ", watermark " + progress.Watermark.UTC().Format("2006-01-02 15:04:05.999")
		}
	}
	status := fmt.Sprintf("(%s, %s%s)", describeCount(v.shown, v.table.Len()), v.rate.rate(time.Now(), rows), watermark)
	return append(slices.Clip(v.drawn), status)
}

func describeCount(shown int, total int64) string {
	if int64(shown) == total {
		return countRows(total)
	}
	return fmt.Sprintf("%d of %s", shown, countRows(total))
}
