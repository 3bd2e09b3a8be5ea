// Package stdin reads standard input, or a named pipe, as a source of one partition.
//
// Rows are passed on as they arrive, and the input ends when its writer closes it. A position
// means something only to the process that took it: in another, the source starts on what that one is given.
package stdin

import (
	"cmp"
	"context"
	"encoding/binary"
	"path/filepath"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
	"github.com/millrace-sql/millrace/storage/format"
)

type source struct {
	pipes  *pipe.Set
	path   string
	format *format.Format
}

// New returns the source of standard input.
func New(d connector.Definition) (connector.Source, error) { return newSource(d, "-") }

// NewPipe returns the source of the pipe that the option path names.
func NewPipe(d connector.Definition) (connector.Source, error) {
	d.Options.Bool("follow", false) // a pipe is followed in any case
	return newSource(d, d.Options.String("path", ""))
}

func newSource(d connector.Definition, path string) (_ connector.Source, err error) {
	s := &source{pipes: d.Pipes, path: path}
	s.format, err = format.New(d.Columns, d.Options, format.OfFile(filepath.Base(path)))
	return s, err
}

func (s *source) Describe() string {
	text := "stdin"
	if !pipe.IsStdin(s.path) {
		text = "pipe " + s.path
	}
	if name := s.format.Name(); name != "" {
		text += ", format " + string(name)
	}
	return text
}

// Format implements format.Holder.
func (s *source) Format() *format.Format { return s.format }

// SetOptional implements connector.Growing.
func (s *source) SetOptional(n int) { s.format.SetOptional(n) }

// Metadata implements connector.Annotated.
func (*source) Metadata() []connector.MetadataKind {
	return []connector.MetadataKind{connector.File, connector.Line}
}

func errNoStdin() error {
	return sqlerr.New(sqlerr.ObjectInUse, "standard input cannot be read as data, because the statements come from it").
		WithHint("Give the statements with -c or -f, or to millrace run.")
}

// formatOf returns the format of a stream that starts with head, or "" if it needs a longer one.
func (s *source) formatOf(head []byte, final bool) format.Name {
	return cmp.Or(s.format.Name(), s.format.OfContent(head, final))
}

// position is a place between two rows of one pipe. It is stored as the two numbers, in 8 big-endian bytes each, and the ID.
type position struct {
	offset, lines int64
	pipeID        string
}

func (p position) encode() []byte {
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(p.offset)), uint64(p.lines)), p.pipeID...)
}

// positionIn returns the stored position, if that is one in p, and otherwise the start of p.
func positionIn(p *pipe.Pipe, stored []byte) position {
	const numberBytes = 16
	if len(stored) < numberBytes || string(stored[numberBytes:]) != p.ID {
		return position{pipeID: p.ID}
	}
	return position{int64(binary.BigEndian.Uint64(stored)), int64(binary.BigEndian.Uint64(stored[8:])), p.ID}
}

func (s *source) Open(_ context.Context, request connector.Request) (connector.Reader, error) {
	p, resumes := s.pipes.At(s.path), len(request.Unfinished) > 0
	if p == nil && !resumes {
		return nil, errNoStdin()
	} else if p == nil {
		p = pipe.Empty()
	}
	return newReader(s, request, p, resumes)
}

// CheckReplay implements connector.Replayer.
func (s *source) CheckReplay(_ context.Context, positions map[string][]byte) error {
	for name, stored := range positions {
		p := s.pipes.At(s.path)
		if p == nil || positionIn(p, stored).offset == 0 {
			return sqlerr.New(sqlerr.ObjectNotInRequiredState, "what an earlier process read from %s cannot be read again", name)
		}
		cursor, err := p.Open(0)
		if err != nil {
			return err
		}
		cursor.Close()
	}
	return nil
}
