package icebergsink

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
)

// stream writes the rows of one partition, and starts another file whenever one reaches the table's target size.
type stream struct {
	stage *stage
	kind  fileKind
	// values are those of the partition.
	values [][]byte
	// prefix and suffix surround the number in the location of a file.
	prefix, suffix string

	// records is nil until the first. Once done is closed, err and written are final.
	records chan arrow.RecordBatch
	done    chan struct{}
	err     error
	written []dataFile
}

func (s *stage) newStream(kind fileKind, of *partition, label string) *stream {
	prefix := s.layout.directory + "/" + of.directory + s.commit.Ticket.FilePrefix()
	return &stream{stage: s, kind: kind, values: of.values, prefix: prefix, suffix: label + ".parquet"}
}

func (s *stream) write(b vector.Batch) error {
	record, err := s.kind.records.Record(b)
	if err != nil {
		return err
	}
	if w := s.stage.writer; s.records == nil {
		s.records, s.done = make(chan arrow.RecordBatch), make(chan struct{})
		w.tasks.Go(func() {
			defer close(s.done)
			if err := s.run(w.ctx); err != nil {
				s.err = w.table.Explain(err)
			}
		})
	}
	select {
	case s.records <- record:
		return nil
	case <-s.done:
		return s.err
	}
}

// close follows at least one write.
func (s *stream) close() error {
	close(s.records)
	<-s.done
	return s.err
}

func (s *stream) run(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	files, err := s.stage.layout.of.FS(ctx)
	if err != nil {
		return err
	}
	renamed := &renamingFiles{WriteFileIO: files.(io.WriteFileIO), stream: s}
	standIn := table.New(nil, s.kind.metadata, "", func(context.Context) (io.IO, error) { return renamed, nil }, nil)
	records := func(yield func(arrow.RecordBatch, error) bool) {
		for {
			select {
			case record, ok := <-s.records:
				if !ok || !yield(record, nil) {
					return
				}
			case <-ctx.Done():
				yield(nil, ctx.Err())
				return
			}
		}
	}
	for file, err := range table.WriteRecords(ctx, standIn, s.kind.records.Schema(), records, table.WithRecordBatchBufferSize(1)) {
		if err != nil {
			return err
		}
		s.written = append(s.written, describeFile(file, renamed.location(file.FilePath()), s.values))
	}
	return nil
}

// renamingFiles puts the files that the library writes under names that carry the commit's ticket.
type renamingFiles struct {
	io.WriteFileIO
	stream    *stream
	locations sync.Map
}

func (r *renamingFiles) Create(name string) (io.FileWriter, error) {
	location, err := r.stream.stage.journal.add(r.stream.prefix, r.stream.suffix)
	if err != nil {
		return nil, err
	}
	r.locations.Store(name, location)
	return r.WriteFileIO.Create(location)
}

func (r *renamingFiles) Remove(name string) error { return r.WriteFileIO.Remove(r.location(name)) }

func (r *renamingFiles) location(name string) string {
	location, _ := r.locations.Load(name)
	return location.(string)
}
