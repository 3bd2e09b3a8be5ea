package kv

import (
	"bytes"
	"container/heap"
	"os"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// spoolBlockBytes is how much of a run is read or written at a time.
const spoolBlockBytes = 64 << 10

// Spill says when and where something leaves memory.
type Spill struct {
	// Dir is for a temporary file, as in TempFile.
	Dir string
	// Bytes is how much memory it may take before that.
	Bytes int64
}

// Spool is runs of rows with their keys, in a temporary file that is made when it is first needed. The caller closes it.
type Spool struct {
	// Dir is as in TempFile.
	Dir string

	file  *os.File
	size  int64
	block []byte // being filled
}

// SpooledRun is where the blocks of a run are.
type SpooledRun []extent

type extent struct {
	offset int64
	size   int
}

// Extend adds n rows to the end of a run.
func (s *Spool) Extend(run *SpooledRun, n int, at func(i int) (key, row []byte)) (err error) {
	if s.file == nil {
		if s.file, err = TempFile(s.Dir); err != nil {
			return err
		}
	}
	for i := range n {
		key, row := at(i)
		if s.block = protowire.AppendBytes(protowire.AppendBytes(s.block, key), row); len(s.block) < spoolBlockBytes && i < n-1 {
			continue
		}
		if _, err := s.file.Write(s.block); err != nil {
			return TempError(err)
		}
		*run = append(*run, extent{s.size, len(s.block)})
		s.size, s.block = s.size+int64(len(s.block)), s.block[:0]
	}
	return nil
}

// Close frees the file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed
	}
}

// runCursor reads one run.
type runCursor struct {
	blocks       SpooledRun
	buffer, rest []byte
	key, row     []byte
}

func (c *runCursor) next(file *os.File) (bool, error) {
	if len(c.rest) == 0 {
		if len(c.blocks) == 0 {
			return false, nil
		}
		block := c.blocks[0]
		c.blocks, c.buffer = c.blocks[1:], slices.Grow(c.buffer[:0], block.size)[:block.size]
		if _, err := file.ReadAt(c.buffer, block.offset); err != nil {
			return false, TempError(err)
		}
		c.rest = c.buffer
	}
	key, keySize := protowire.ConsumeBytes(c.rest)
	row, rowSize := protowire.ConsumeBytes(c.rest[keySize:])
	c.key, c.row, c.rest = key, row, c.rest[keySize+rowSize:]
	return true, nil
}

// cursors is a heap, by key.
type cursors []*runCursor

func (c cursors) Len() int           { return len(c) }
func (c cursors) Less(i, j int) bool { return bytes.Compare(c[i].key, c[j].key) < 0 }
func (c cursors) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (c *cursors) Push(cursor any)   { *c = append(*c, cursor.(*runCursor)) }

func (c *cursors) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}

// Merge visits the rows of runs that are sorted, in the order of their keys; or those of any one run, in its own.
// The slices are valid only during the visit.
func (s *Spool) Merge(runs []SpooledRun, visit func(key, row []byte) error) error {
	var open cursors
	for _, run := range runs {
		c := &runCursor{blocks: run}
		if ok, err := c.next(s.file); err != nil {
			return err
		} else if ok {
			heap.Push(&open, c)
		}
	}
	for len(open) > 0 {
		if err := visit(open[0].key, open[0].row); err != nil {
			return err
		}
		switch ok, err := open[0].next(s.file); {
		case err != nil:
			return err
		case !ok:
			heap.Pop(&open)
		case len(open) > 1:
			heap.Fix(&open, 0)
		}
	}
	return nil
}
