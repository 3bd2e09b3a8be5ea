package shell

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
)

const endOfData = `\.`

// copyData reads text up to a line that holds only endOfData, or else to its end.
type copyData struct {
	ctx    context.Context
	cancel context.CancelFunc
	more   func(context.Context) (string, error)
	// mayBeBinary lets the first bytes tell that the input is not text, and so has no such line.
	mayBeBinary, isBinary bool
	// inStatementLine says that the line of the statement has yet to end. What else it has goes to sameLine.
	inStatementLine bool
	sameLine        string

	// mu is held by a read that the statement has given up on, too.
	mu sync.Mutex
	// text has been taken from the input, and its first ready bytes are known to be data.
	text       string
	ready      int
	lines      int
	midLine    bool
	inputEnded bool
	ended      bool
}

func (d *copyData) Read(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.ready == 0 {
		if d.ended {
			return 0, io.EOF
		}
		if d.scan(); d.ready == 0 && !d.ended {
			if err := d.fill(); err != nil {
				d.ended = true
				return 0, sqlerr.From(err)
			}
		}
	}
	n := copy(p, d.text[:d.ready])
	d.lines, d.midLine = d.lines+strings.Count(d.text[:n], "\n"), n > 0 && d.text[n-1] != '\n'
	d.text, d.ready = d.text[n:], d.ready-n
	return n, nil
}

func (d *copyData) fill() error {
	text, err := d.more(d.ctx)
	if d.inStatementLine {
		var rest string
		var found bool
		rest, text, found = strings.Cut(text, "\n")
		d.sameLine, d.inStatementLine = d.sameLine+rest, !found
	}
	if d.mayBeBinary && text != "" {
		d.mayBeBinary, d.isBinary = false, pipe.IsCompressed([]byte(text)) || strings.Contains(text, "\x00")
	}
	if d.text += text; errors.Is(err, io.EOF) {
		d.inputEnded = true
		return nil
	}
	return err
}

// scan finds how much of text is data, or that the data has ended.
func (d *copyData) scan() {
	if d.ended = d.text == "" && d.inputEnded; d.isBinary {
		d.ready = len(d.text)
		return
	}
	line, rest, whole := strings.Cut(d.text, "\n")
	switch {
	case d.midLine:
	case (whole || d.inputEnded) && strings.TrimSuffix(line, "\r") == endOfData:
		d.text, d.lines, d.ended = rest, d.lines+1, true
		return
	case !whole && !d.inputEnded && strings.HasPrefix(endOfData+"\r", line): //nolint:gocritic // it asks whether the line may yet become that
		return
	}
	// It stops before any later line that may turn out to be the last.
	if d.ready = strings.Index(d.text, "\n"+endOfData) + 1; d.ready == 0 {
		if d.ready = len(d.text); strings.HasSuffix(d.text, "\n\\") {
			d.ready--
		}
	}
}

// close ends all reading. With drains, it first reads to the end of the data.
func (d *copyData) close(drains bool) (err error) {
	if drains {
		_, err = io.Copy(io.Discard, d)
	}
	d.cancel()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ready, d.ended = 0, true
	return err
}
