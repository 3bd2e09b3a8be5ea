package filesink

import (
	"context"
	"os"
	"slices"
	"sort"
	"time"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/format/container"
)

const (
	// writeBytes is how much a file gathers for one write, and maxBufferedBytes how much all of them do.
	writeBytes       = 128 << 10
	maxBufferedBytes = 16 << 20
	// maxGrowingFiles bounds the files that a checkpoint leaves incomplete, which the next one records again.
	maxGrowingFiles = 1000
)

// writer opens a file only for the length of one write, so that any number of partitions need one descriptor.
type writer struct {
	*sink
	request connector.SinkRequest
	stamp   int64
	// parts are the files that no checkpoint has as complete, in the order of their stamps.
	parts []*part
	// open holds those that still grow, by partition.
	open     map[string]*part
	buffered int
	// held counts the bytes that the streams of the parts hold back.
	held int
	// rolledAt is when the open files were last completed, and rollAt when they next are.
	rolledAt, rollAt time.Time
}

// part is a file that is being written. Its Size includes its buffer.
type part struct {
	entry
	buffer []byte
	// prepared is the size that the last checkpoint has.
	prepared int64
	// stream writes a file that is compressed or is a container, until it is complete.
	stream container.Writer
	// hasTrailer says that Trailer is up to date.
	hasTrailer bool
}

func (w *writer) NewEncoder() connector.Encoder {
	d := divider{writer: w, known: map[string]*group{}}
	if w.output.Rows == nil {
		return &streamEncoder{divider: d}
	}
	return &encoder{divider: d}
}

func (w *writer) manifest() manifest {
	return manifest{Dir: w.dir, Owner: w.request.Owner, Extension: w.output.Extension, Stamp: w.stamp}
}

// add appends the rows of text that begin at start and end at ends to the files of a partition.
func (w *writer) add(partition string, text []byte, start int, ends []int) error {
	for len(ends) > 0 {
		p, least := w.open[partition], 0
		if p == nil {
			p, least = w.begin(partition), 1
		}
		fit := max(least, sort.Search(len(ends), func(i int) bool { return p.Size+int64(ends[i]-start) > w.rollSize }))
		if fit > 0 {
			if err := w.append(p, text[start:ends[fit-1]]); err != nil {
				return err
			}
			start, ends = ends[fit-1], ends[fit:]
		}
		if len(ends) > 0 || p.Size >= w.rollSize {
			if err := w.complete(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// complete ends a file that was growing.
func (w *writer) complete(p *part) error {
	delete(w.open, p.Partition)
	stream := p.stream
	p.Complete, p.Trailer, p.stream = true, nil, nil
	if stream == nil {
		return nil
	}
	w.held -= stream.Buffered()
	return stream.Close()
}

func (w *writer) begin(partition string) *part {
	now := time.Now()
	switch {
	case len(w.open) > 0:
	case w.rollInterval > 0:
		w.rollAt = now.Add(w.rollInterval)
	default:
		w.rollAt = w.rolledAt.Add(defaultRollSpacing)
	}
	w.stamp = max(w.stamp+1, now.UnixMicro())
	var header []byte
	if w.output.Rows != nil {
		header = w.output.Header()
	}
	p := &part{entry: entry{Partition: partition, Stamp: w.stamp, Size: int64(len(header))}, buffer: slices.Clone(header)}
	w.parts, w.open[partition], w.buffered = append(w.parts, p), p, w.buffered+len(header)
	return p
}

func (w *writer) append(p *part, text []byte) error {
	if len(p.buffer)+len(text) >= writeBytes {
		return w.write(p, text)
	}
	p.buffer, p.Size = append(p.buffer, text...), p.Size+int64(len(text))
	if w.buffered += len(text); w.buffered > maxBufferedBytes {
		return w.writeAll()
	}
	return nil
}

// write empties the buffer of p into its file, followed by more.
func (w *writer) write(p *part, more []byte) error {
	// Only a new file is created, so one that has been removed is noticed.
	flag := os.O_WRONLY | os.O_APPEND
	if p.Size == int64(len(p.buffer)) {
		flag |= os.O_CREATE | os.O_EXCL
	}
	m, buffer := w.manifest(), p.buffer
	p.buffer, p.Size, w.buffered = nil, p.Size+int64(len(more)), w.buffered-len(buffer)
	return use(w.request.Files, m.stagedPath(p.entry), flag, func(file disk.File) (err error) {
		for _, text := range [][]byte{buffer, more} {
			if len(text) > 0 && err == nil {
				_, err = file.Write(text)
			}
		}
		return err
	})
}

func (w *writer) writeAll() error {
	for _, p := range w.parts {
		if len(p.buffer) > 0 {
			if err := w.write(p, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// rollIfDue completes the growing files, or else makes them ready for a checkpoint.
func (w *writer) rollIfDue(flush bool) error {
	now := time.Now()
	if len(w.open) == 0 {
		return nil
	}
	if !flush && now.Before(w.rollAt) && len(w.open) <= maxGrowingFiles {
		if fit, err := w.takeTrailers(); fit || err != nil {
			return err
		}
	}
	w.rolledAt = now
	for _, p := range w.open {
		if err := w.complete(p); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) Prepare(_ context.Context, flush bool) (connector.Prepared, error) {
	err := w.rollIfDue(flush)
	if err == nil {
		err = w.writeAll()
	}
	if err != nil {
		return nil, writeError(w.dir, err)
	}
	c := &checkpoint{manifest: w.manifest(), request: w.request}
	for _, p := range w.parts {
		c.Files = append(c.Files, p.entry)
		if durable := w.request.Durable; durable && p.Size > p.prepared || !durable && p.Complete {
			c.unsynced = append(c.unsynced, c.stagedPath(p.entry))
		}
		c.hasNewNames = c.hasNewNames || p.prepared == 0 && w.request.Durable
		p.prepared = p.Size
	}
	w.parts = slices.DeleteFunc(w.parts, func(p *part) bool { return p.Complete })
	return c, nil
}

func (w *writer) Holding() bool { return len(w.parts) > 0 }

func (*writer) Close() error { return nil }
