package icebergsink

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	// maxOpenFiles is how many partitions keep their file open for more rows.
	maxOpenFiles = 16
	// recordRows is the most rows that the library is given at once.
	recordRows = 8192
	// vectorBytes and rowBytes are about the memory that a vector and a row take while they wait, beyond their values.
	vectorBytes, rowBytes = 400, 16
	// streamingShare is the part of the buffer that rows use which need no sorting.
	streamingShare = 8
)

// stage is the rows of one commit. They gather in a buffer, which is written out in the background whenever it is full.
type stage struct {
	writer *writer
	// key has the indexes of the key's columns.
	key     []int
	layout  *layout
	journal *journal

	buffer      []vector.Batch
	size, limit int

	// spilled, unless it is nil, has the outcome of writing the last buffer. The rest belongs to that until then.
	spilled chan error
	// open has the files that stay open, by partition.
	open   map[string]*stream
	commit commit
}

func newStage(w *writer) *stage {
	s := &stage{writer: w, key: w.key, layout: w.layout, limit: w.bufferBytes, open: map[string]*stream{}}
	t := s.layout.of.Metadata()
	s.commit = commit{Table: w.ref.Name(), UUID: t.TableUUID(), Ticket: w.ticket, Spec: t.DefaultPartitionSpec()}
	s.journal = newJournal(w.request, s.commit.UUID, w.ticket)
	for _, column := range s.key {
		s.commit.Key = append(s.commit.Key, s.layout.rows.records.Field(column).ID)
	}
	if len(s.key) == 0 && len(s.layout.partitions) == 0 {
		s.limit /= streamingShare
	}
	return s
}

func sizeOf(b vector.Batch) int { return b.Size() + len(b.Columns)*vectorBytes + b.Len*rowBytes }

func (s *stage) add(b vector.Batch) error {
	if s.buffer, s.size = append(s.buffer, b), s.size+sizeOf(b); s.size < s.limit {
		return nil
	}
	if s.keepLastOfEachKey(); s.size < s.limit/2 {
		return nil
	}
	return s.spill(false)
}

// keepLastOfEachKey drops the rows of the buffer that later ones replace, since a commit's deletes do not apply to its own rows.
func (s *stage) keepLastOfEachKey() {
	if len(s.key) == 0 {
		return
	}
	rows := 0
	for _, b := range s.buffer {
		rows += b.Len
	}
	seen, orders := make(map[string]struct{}, rows), make([]codec.Order, len(s.key))
	var kept []vector.Ref
	for source, b := range slices.Backward(s.buffer) {
		var keys codec.Encoded
		keys.AddKeys(b.Pick(s.key).Columns, orders, b.Len)
		for row := b.Len - 1; row >= 0; row-- {
			if seen[vector.View(keys.At(row))] = struct{}{}; len(seen) > len(kept) {
				kept = append(kept, vector.Ref{Source: int32(source), Row: int32(row)})
			}
		}
	}
	slices.Reverse(kept)
	all := s.buffer
	s.buffer, s.size = nil, 0
	for refs := range slices.Chunk(kept, recordRows) {
		b := vector.InterleaveBatches(all, refs)
		b.Weights = make(vector.Weights, len(refs))
		for i, ref := range refs {
			b.Weights[i] = all[ref.Source].Weights.At(int(ref.Row))
		}
		s.buffer, s.size = append(s.buffer, b), s.size+sizeOf(b)
	}
}

// finish returns when all the rows are in files, which are closed and listed in the commit.
func (s *stage) finish() error {
	s.keepLastOfEachKey()
	if err := s.spill(true); err != nil {
		return err
	}
	return <-s.spilled
}

// spill starts to write the buffer, once the one before it has been written.
func (s *stage) spill(isLast bool) error {
	if s.spilled != nil {
		if err := <-s.spilled; err != nil {
			return err
		}
	}
	batches, outcome := s.buffer, make(chan error, 1)
	s.buffer, s.size, s.spilled = nil, 0, outcome
	s.writer.tasks.Go(func() {
		var err error
		defer func() { outcome <- err }()
		defer sqlerr.Recover(&err)
		err = s.write(batches, isLast)
	})
	return nil
}

// write adds rows to the commit. Those of a sink with a key make a snapshot of their own, as they may replace earlier ones.
func (s *stage) write(batches []vector.Batch, isLast bool) error {
	isKeyed := len(s.key) > 0
	if isKeyed && len(batches) == 0 {
		return nil
	}
	if isKeyed || len(s.commit.Snapshots) == 0 {
		s.commit.Snapshots = append(s.commit.Snapshots, snapshot{})
	}
	partitions, err := s.layout.partitions.split(batches)
	if err != nil {
		return err
	}
	// The files that have no more rows coming are closed, so that others can stay open: first those with the most rows.
	slices.SortStableFunc(partitions, func(a, b *partition) int { return len(b.rows) - len(a.rows) })
	var work errgroup.Group
	work.SetLimit(max(maxOpenFiles, runtime.GOMAXPROCS(0))) // small files mostly wait for their syncs
	var closed []*stream
	earlier := s.open
	s.open = map[string]*stream{}
	for _, p := range partitions {
		if file := earlier[p.key]; file != nil {
			s.open[p.key] = file
			delete(earlier, p.key)
		}
	}
	for _, file := range earlier {
		closed = append(closed, file)
		work.Go(file.close)
	}
	for _, p := range partitions {
		file := s.open[p.key]
		if file == nil {
			file = s.newStream(s.layout.rows, p, "")
		}
		staysOpen := !isLast && !isKeyed && (s.open[p.key] != nil || len(s.open) < maxOpenFiles)
		if staysOpen {
			s.open[p.key] = file
		} else {
			closed = append(closed, file)
		}
		work.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			for refs := range slices.Chunk(p.rows, recordRows) {
				if err := file.write(vector.InterleaveBatches(batches, refs)); err != nil {
					return err
				}
			}
			if staysOpen {
				return nil
			}
			return file.close()
		})
	}
	into := &s.commit.Snapshots[len(s.commit.Snapshots)-1]
	if isKeyed {
		work.Go(func() (err error) {
			into.Deletes, err = s.writeDeletes(batches)
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return err
	}
	for _, file := range closed {
		into.Data = append(into.Data, file.written...)
	}
	return nil
}

func (s *stage) writeDeletes(batches []vector.Batch) (_ []dataFile, err error) {
	defer sqlerr.Recover(&err)
	file := s.newStream(s.layout.keys, &partition{}, "-deletes")
	for _, b := range batches {
		if err := file.write(b.Pick(s.key)); err != nil {
			return nil, err
		}
	}
	err = file.close()
	return file.written, err
}
