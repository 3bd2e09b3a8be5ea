package state

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"sync"

	"github.com/millrace-sql/millrace/storage/kv"
)

// runWriter makes a run of records that come in order.
type runWriter struct {
	run    *run
	budget *Budget
	// buffer has what is not yet in the file, and its open block starts at block.
	buffer  []byte
	pooled  *[]byte
	block   int
	written int64
	fences  fences
	filter  filter
	err     error
}

var transferBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, transferBytes+4*blockBytes)) }}

// newRunWriter starts a run that will have at most the given number of units.
func (t *tree) newRunWriter(units int64) *runWriter {
	if t.scanOnly {
		units = 0 // the smallest filter is soon full, and so is still true
	}
	w := &runWriter{run: &run{job: t.job}, budget: t.budget, filter: make(filter, 8*t.budget.filterWords(units))}
	w.pooled = transferBuffers.Get().(*[]byte)
	w.buffer = (*w.pooled)[:0]
	w.run.ID = rand.Uint64() //nolint:gosec // it need only differ from the others
	w.run.holders.Store(1)
	return w
}

func (w *runWriter) add(place uint64, encoded []byte) {
	r := w.run
	if r.Records == 0 {
		r.First = place
	}
	if r.Records == 0 || place != r.Last {
		r.Units++
		w.filter.add(place)
	}
	r.Records, r.Last, w.buffer = r.Records+1, place, append(w.buffer, encoded...)
	if len(w.buffer)-w.block >= blockBytes {
		w.endBlock()
	}
}

func (w *runWriter) endBlock() {
	w.fences = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(w.fences, w.run.Last), uint64(w.endSection()))
}

// endSection adds a checksum, and returns the size of the run so far.
func (w *runWriter) endSection() int64 {
	w.buffer = binary.BigEndian.AppendUint32(w.buffer, crc32.Checksum(w.buffer[w.block:], castagnoli()))
	if int64(len(w.buffer)) >= min(transferBytes, max(blockBytes, w.budget.limit/256)) {
		w.flush()
	}
	w.block = len(w.buffer)
	return w.written + int64(len(w.buffer))
}

// addSection is endSection for what may be too large to copy.
func (w *runWriter) addSection(section []byte) int64 {
	if len(section) < transferBytes {
		w.buffer = append(w.buffer, section...)
		return w.endSection()
	}
	w.flush()
	w.write(section)
	w.buffer, w.block = binary.BigEndian.AppendUint32(w.buffer, crc32.Checksum(section, castagnoli())), checksumBytes
	return w.written + checksumBytes
}

func (w *runWriter) flush() {
	w.write(w.buffer)
	w.buffer = w.buffer[:0]
}

func (w *runWriter) write(data []byte) {
	if w.err == nil && w.run.file == nil {
		w.err = w.create()
	}
	if w.err == nil {
		_, err := w.run.file.Write(data)
		w.err = w.run.failure(err)
	}
	w.written += int64(len(data))
}

func (w *runWriter) create() error {
	if w.run.job != nil {
		return w.run.job.createFile(w.run)
	}
	file, err := kv.TempFile(w.budget.tempDir)
	if err == nil {
		w.run.file = file
	}
	return err
}

// finish returns the run, held once, or nil if it is empty.
func (w *runWriter) finish() (*run, error) {
	if err := w.close(); err != nil || w.run.Records == 0 {
		w.run.release()
		return nil, err
	}
	return w.run, nil
}

// close writes the rest of the run.
func (w *runWriter) close() error {
	defer transferBuffers.Put(w.pooled)
	r := w.run
	if r.Records == 0 {
		return nil
	}
	if len(w.buffer) > w.block {
		w.endBlock()
	}
	r.Fences = w.written + int64(len(w.buffer))
	r.Filter = w.addSection(w.fences)
	r.End = w.addSection(w.filter.folded(w.budget.filterWords(r.Units)))
	if r.Small = w.written == 0; r.Small {
		r.small = bytes.Clone(w.buffer)
	} else {
		w.flush()
	}
	return w.err
}
