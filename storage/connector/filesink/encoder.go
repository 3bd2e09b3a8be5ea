package filesink

import (
	"bytes"
	"context"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// maxKnownPartitions bounds what an encoder remembers from batch to batch.
const maxKnownPartitions = 4096

// divider sorts the rows of a batch by partition.
type divider struct {
	writer  *writer
	columns []encode.Column

	known map[string]*group // by the key of the partition
	key   []byte
	// groups are those that have rows in this batch.
	groups []*group
}

// encoder turns a batch into one run of text for each partition.
type encoder struct {
	divider
	text []byte
	// ends has the end of each row in text, group after group.
	ends []int
}

// group is the rows of a batch that belong in one directory.
type group struct {
	directory string
	rows      []int32
}

func (e *encoder) Encode(b vector.Batch) error {
	e.divide(b)
	output, text, ends := e.writer.output.Rows, e.text[:0], e.ends[:0]
	for _, g := range e.groups {
		for _, row := range g.rows {
			text = output.AppendRow(text, e.columns, int(row))
			ends = append(ends, len(text))
		}
	}
	e.text, e.ends = text, ends
	return nil
}

// divide sorts the rows into groups.
func (e *divider) divide(b vector.Batch) {
	e.columns = encode.Columns(e.columns, b, e.writer.request.Zone)
	for _, g := range e.groups {
		g.rows = g.rows[:0]
	}
	if e.groups = e.groups[:0]; len(e.known) > maxKnownPartitions {
		clear(e.known)
	}
	partitionBy := e.writer.partitionBy
	var g *group
	previous := 0 // the length of g's key, which e.key starts with
	for row := range b.Len {
		e.key = partitionBy.appendKey(e.key[:previous], e.columns, row)
		if key := e.key[previous:]; g == nil || !bytes.Equal(key, e.key[:previous]) {
			if g = e.known[string(key)]; g == nil {
				g = &group{directory: partitionBy.directory(e.columns, row)}
				e.known[string(key)] = g
			}
			if previous = copy(e.key, key); len(g.rows) == 0 {
				e.groups = append(e.groups, g)
			}
		}
		g.rows = append(g.rows, int32(row))
	}
}

func (e *encoder) Send(context.Context) error {
	start, ends := 0, e.ends
	for _, g := range e.groups {
		own := ends[:len(g.rows)]
		if err := e.writer.add(g.directory, e.text, start, own); err != nil {
			return writeError(e.writer.dir, err)
		}
		start, ends = own[len(own)-1], ends[len(own):]
	}
	return nil
}
