package operator

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
)

// mergeWidth is how many runs of one level are merged into one of the next, which bounds the memory for reading them.
const mergeWidth = 128

// sortedRuns is the part of a sort that is on disk. Rows with equal keys come out in the order in which they went in.
// A record is the length of a key, the key and a row.
type sortedRuns struct {
	spool spool
	// runs are the oldest first.
	runs []*sortedRun
	// heads is a heap of the runs that have begun to be read.
	heads runHeap
	made  int
}

type sortedRun struct {
	tape
	number, level int
	// key and row are its first unread record.
	key, row []byte
}

// add writes the given rows of batches as a run, in that order. key returns the key of the ith.
func (s *sortedRuns) add(batches []vector.Batch, refs []vector.Ref, key func(i int) []byte) error {
	run := &sortedRun{}
	var rows codec.Encoded
	var start []byte
	for at := 0; at < len(refs) && s.spool.err == nil; at += segmentRows {
		// Gathering a column at a time overlaps the cache misses.
		b := vector.InterleaveBatches(batches, refs[at:min(at+segmentRows, len(refs))])
		rows.Reset()
		rows.AddRows(b.Columns, b.Len)
		for i := range b.Len {
			start = appendSized(start[:0], key(at+i))
			run.add(&s.spool, start, rows.At(i))
		}
	}
	s.open(run)
	for n := len(s.runs) - mergeWidth; n >= 0 && s.runs[n].level == s.runs[len(s.runs)-1].level; n = len(s.runs) - mergeWidth {
		merged := &sortedRun{level: s.runs[n].level + 1}
		for heads := newRunHeap(s.runs[n:]); len(heads) > 0; heads.advance(&s.spool) {
			start = appendSized(start[:0], heads[0].key)
			merged.add(&s.spool, start, heads[0].row)
		}
		s.open(merged)
	}
	s.heads = newRunHeap(s.runs)
	return s.spool.err
}

func appendSized(dst, sized []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(sized))), sized...)
}

// open adds a run that has been written, and drops those that have been read.
func (s *sortedRuns) open(run *sortedRun) {
	run.flush(&s.spool)
	run.tail, run.number = nil, s.made
	s.made++
	run.read(&s.spool)
	s.runs = slices.DeleteFunc(append(s.runs, run), func(r *sortedRun) bool { return r.records == 0 })
}

// first returns the least record, which is valid until skip. A failure ends the records, and is in the spool.
func (s *sortedRuns) first() (key, row []byte, ok bool) {
	if len(s.heads) == 0 || s.spool.err != nil {
		return nil, nil, false
	}
	return s.heads[0].key, s.heads[0].row, true
}

func (s *sortedRuns) skip() { s.heads.advance(&s.spool) }

func (r *sortedRun) read(s *spool) bool {
	record, ok := r.next(s)
	if ok {
		r.key, r.row = cutSized(record)
	}
	return ok
}

func (r *sortedRun) compare(other *sortedRun) int {
	if order := bytes.Compare(r.key, other.key); order != 0 {
		return order
	}
	return r.number - other.number
}

// runHeap has the run with the least record first.
type runHeap []*sortedRun

func newRunHeap(runs []*sortedRun) runHeap {
	return slices.SortedFunc(slices.Values(runs), (*sortedRun).compare)
}

// advance moves past the least record.
func (h *runHeap) advance(s *spool) {
	all := *h
	run := all[0]
	if !run.read(s) {
		run, all = all[len(all)-1], all[:len(all)-1]
		if *h = all; len(all) == 0 {
			return
		}
	}
	at := 0
	for child := 1; child < len(all); child = 2*at + 1 {
		if child+1 < len(all) && all[child+1].compare(all[child]) < 0 {
			child++
		}
		if all[child].compare(run) > 0 {
			break
		}
		all[at], at = all[child], child
	}
	all[at] = run
}

// heldRows is batches that wait in memory, with what they take there.
type heldRows struct {
	batches     []vector.Batch
	rows, bytes int
}

func (h *heldRows) add(b vector.Batch) {
	h.batches, h.rows, h.bytes = append(h.batches, b), h.rows+b.Len, h.bytes+b.Size()
}

// take empties h, and returns its batches.
func (h *heldRows) take() []vector.Batch {
	batches := h.batches
	*h = heldRows{}
	return batches
}

// drain empties h into visit, and lets go of each batch as it does.
func (h *heldRows) drain(visit func(vector.Batch) error) error {
	batches := h.take()
	for i, b := range batches {
		batches[i] = vector.Batch{}
		if err := visit(b); err != nil {
			return err
		}
	}
	return nil
}

// refsOf returns every row of batches.
func refsOf(batches []vector.Batch, rows int) []vector.Ref {
	refs := make([]vector.Ref, 0, rows)
	for source, b := range batches {
		for row := range b.Len {
			refs = append(refs, vector.Ref{Source: int32(source), Row: int32(row)})
		}
	}
	return refs
}

func rowsIn(batches []vector.Batch) (rows int) {
	for _, b := range batches {
		rows += b.Len
	}
	return rows
}

// sortingBytes is about what it takes to sort a row, beside its key.
const sortingBytes = 64

// keyBytes returns about what the keys that are made of the given columns of b take, with the room to sort them.
func keyBytes(b vector.Batch, columns []int) int {
	return 3*b.Pick(columns).Size()/2 + b.Len*sortingBytes
}

// reserveKeys makes room for the keys of so many rows, judging by the first few.
func reserveKeys(keys *codec.Encoded, rows int) {
	// A few long keys at the start must not reserve their length for every row.
	const usualKeyBytes = 64
	rows -= keys.Len()
	keys.Grow(rows, min(keys.Size()*9/8/max(keys.Len(), 1), usualKeyBytes)*rows)
}
