package stdin

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/container"
)

const (
	// maxSampleBytes leaves the start of the input in the pipe's window, for the query.
	maxSampleBytes = pipe.WindowBytes * 3 / 4
	// sampleTime is how long after its first bytes a slow writer is waited for.
	sampleTime = 500 * time.Millisecond
)

// Infer implements connector.Inferrer. It waits for a first row, however long that takes.
func (s *source) Infer(ctx context.Context, sampleBytes int64) (connector.Inference, error) {
	p := s.pipes.At(s.path)
	if p == nil {
		return connector.Inference{}, errNoStdin()
	}
	cursor, err := p.Open(0)
	if err != nil {
		return connector.Inference{}, err
	}
	defer cursor.Close()
	var head []byte
	for size := int(min(sampleBytes, maxSampleBytes)); ; size = min(max(size, 2*len(head)), maxSampleBytes) {
		var whole bool
		if head, whole, err = gather(ctx, cursor, head, size); err != nil {
			return connector.Inference{}, err
		}
		name := s.formatOf(head, whole)
		if kind, isContainer := format.Container(name); isContainer {
			cursor.Close()
			return s.inferContainer(ctx, p, kind)
		}
		found, hasRow, err := s.sample(name, head, whole)
		switch {
		case err != nil:
			return found, sqlerr.From(err).Within("%s", p.Name)
		case whole || hasRow:
			return found, nil
		case len(head) >= maxSampleBytes:
			return found, sqlerr.New(sqlerr.ProgramLimitExceeded, "cannot infer the columns of %s: its first %d MB have no row", p.Name, maxSampleBytes>>20).
				WithHint("Declare them with CREATE SOURCE.")
		}
	}
}

// gather waits for more than head, and then adds what comes in time, up to size. It reports whether that is all the input.
func gather(ctx context.Context, cursor *pipe.Cursor, head []byte, size int) (_ []byte, whole bool, err error) {
	for had := len(head); len(head) == had && err == nil; {
		head, err = cursor.Append(ctx, head, size-had, time.Hour)
	}
	for deadline := time.Now().Add(sampleTime); err == nil && len(head) < size && time.Now().Before(deadline); {
		head, err = cursor.Append(ctx, head, size-len(head), time.Until(deadline))
	}
	if errors.Is(err, io.EOF) {
		return head, true, nil
	}
	return head, false, err
}

// sample returns the columns that head tells, and whether it has a whole row to tell them by.
func (s *source) sample(name format.Name, head []byte, whole bool) (_ connector.Inference, hasRow bool, err error) {
	limit := int64(len(head))
	if !whole {
		limit--
		// One line of CSV may be a header, which tells no types.
		lines := max(bytes.Count(head, []byte("\n")), bytes.Count(head, []byte("\r")))
		if name == "" || (name == format.CSV || name == format.TSV) && lines < 2 {
			return connector.Inference{}, false, nil
		}
	}
	sample := s.format.NewSample()
	if err := sample.AddStream(name, bytes.NewReader(head), limit); err != nil {
		return connector.Inference{}, false, err
	}
	// What cannot be read may be a first row that has not all come.
	if sample.IsEmpty() && !whole && (sample.Fault() == nil || len(head) < maxSampleBytes) {
		return connector.Inference{}, false, nil
	}
	found, err := sample.Inference()
	return found, true, err
}

func (s *source) inferContainer(ctx context.Context, p *pipe.Pipe, kind container.Format) (connector.Inference, error) {
	file, err := openContainer(ctx, p, kind)
	if err != nil {
		return connector.Inference{}, err
	}
	sample := s.format.NewSample()
	sample.AddFields(file.Fields())
	return sample.Inference()
}
