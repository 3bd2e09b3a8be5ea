package file

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
)

// leastSampleBytes is the share of a sample below which a file is not worth opening.
const leastSampleBytes = 64 << 10

// Infer implements connector.Inferrer. It shares the sample among the starts of
// files from the first to the last, since columns come and go over time.
func (s *source) Infer(ctx context.Context, sampleBytes int64) (connector.Inference, error) {
	q, files, err := s.newQuery(ctx, connector.Request{})
	if err != nil {
		return connector.Inference{}, err
	}
	if len(files) == 0 && !s.follow {
		return connector.Inference{}, s.noMatch()
	}
	sample, fault := s.format.NewSample(), error(nil)
	count := int(min(int64(len(files)), max(1, sampleBytes/leastSampleBytes)))
	for i, taken := 0, 0; i < len(files); i++ {
		// Until a file has rows, none is passed over.
		if due := taken * (len(files) - 1) / max(1, count-1); i < due && !sample.IsEmpty() {
			continue
		}
		if taken == count {
			break
		}
		c := newCursor(q, files[i].path, files[i])
		read, err := c.addTo(ctx, sample, max(1, sampleBytes/int64(count-taken)))
		if errors.Is(err, errChanged) {
			continue // reading will tell whether that matters
		} else if err != nil {
			return connector.Inference{}, err
		}
		if !sample.IsEmpty() {
			taken, sampleBytes = taken+1, sampleBytes-min(read, sampleBytes/int64(count-taken))
		} else if err := sample.Fault(); err != nil && fault == nil {
			fault = sqlerr.From(err).Within("file %q", c.path)
		}
	}
	if sample.IsEmpty() && fault != nil {
		return connector.Inference{}, fault
	}
	s.addPathColumns(sample, files)
	return sample.Inference()
}

// addTo adds the start of the cursor's file to a sample, and returns how many bytes of content that took.
func (c *cursor) addTo(ctx context.Context, sample *format.Sample, limit int64) (int64, error) {
	defer c.close()
	name, err := c.query.formatOf(c.path)
	if err != nil {
		return 0, err
	}
	if c.isContainer() {
		fields, err := c.containerFields()
		if c.query.mayGrow() && errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, nil
		} else if err == nil {
			sample.AddFields(fields)
		}
		return 0, err
	}
	if c.query.mayGrow() && c.codec == plain {
		limit = max(0, min(limit, c.size-1)) // the last line may be half written
	}
	if err := c.open(); err != nil {
		return 0, err
	}
	expectOnly(c.file, limit)
	in := &content{ctx: ctx, cursor: c, buffer: newBuffer()}
	defer in.buffer.release()
	if err = sample.AddStream(name, in, limit); in.err != nil {
		return 0, in.err
	} else if err != nil {
		return 0, sqlerr.From(err).Within("file %q", c.path)
	}
	return in.offset, nil
}

// content reads a cursor's file from its start, decompressed.
type content struct {
	ctx    context.Context
	cursor *cursor
	buffer *buffer
	offset int64
	err    error
}

func (in *content) Read(p []byte) (int, error) {
	if in.err = in.ctx.Err(); in.err != nil {
		return 0, in.err
	}
	data, _, err := in.cursor.read(in.buffer, in.offset, len(p))
	if in.err = err; err == nil && len(data) == 0 {
		err = io.EOF
	}
	in.offset += int64(len(data))
	return copy(p, data), err
}
