package table

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/kv"
)

// Source is a table or a materialized view as a connector.Source. After the
// relation's columns it has one more, of type BYTEA: the key of each stored row.
type Source struct {
	relation   *catalog.Relation
	start, end []byte
	// opened is given each reader, which has no rows until it is started.
	opened func(*Reader)
}

// NewSource returns the source of a relation that has stored rows.
func NewSource(r *catalog.Relation, opened func(*Reader)) *Source {
	return &Source{relation: r, start: Prefix(r), end: kv.Successor(Prefix(r)), opened: opened}
}

// Paced implements connector.Paced.
func (*Source) Paced() {}

// Describe implements connector.Source.
func (s *Source) Describe() string {
	text := string(s.relation.Kind)
	if s.relation.Rows.AppendOnly {
		text = "append-only " + text
	}
	if prefix := Prefix(s.relation); len(s.start) > len(prefix) || !slices.Equal(s.end, kv.Successor(prefix)) {
		text += ", by key"
	}
	return text
}

// KeyColumns implements connector.Seeker. The watermark of a table must see all its rows.
func (s *Source) KeyColumns() []int {
	if s.relation.Rows.Watermark != nil {
		return nil
	}
	return s.relation.Rows.Key
}

// Seek implements connector.Seeker.
func (s *Source) Seek(equal []types.Datum, low, high types.Datum) connector.Source {
	keyOf := func(last types.Datum) []byte {
		key := Prefix(s.relation)
		for i, value := range append(slices.Clone(equal), last) {
			if !value.Null {
				key = codec.AppendKey(key, s.relation.Columns[s.relation.Rows.Key[i]].Type, value, codec.Order{})
			}
		}
		return key
	}
	narrowed := *s
	narrowed.start, narrowed.end = keyOf(low), kv.Successor(keyOf(high))
	if bytes.Compare(narrowed.start, narrowed.end) > 0 {
		narrowed.end = narrowed.start
	}
	return &narrowed
}

// runRows is how many stored rows a chunk has, unless the request gives a size in bytes.
// A row is then taken to have about rowBytes.
const runRows, rowBytes = 4096, 32

// Open implements connector.Source.
func (s *Source) Open(_ context.Context, request connector.Request) (connector.Reader, error) {
	r := &Reader{Relation: s.relation, source: s, request: request, limit: runRows, started: make(chan struct{})}
	if request.ChunkBytes > 0 {
		r.limit = 1 + request.ChunkBytes/rowBytes
	}
	if request.Live {
		r.Feed = &Feed{}
	}
	s.opened(r)
	return r, nil
}

// decoder turns Rows into the columns that a query wants.
type decoder struct {
	columns []types.Field
	added   *catalog.Added
	wanted  []int
	zone    *time.Location
}

func (d decoder) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	rows := chunk.(*Rows)
	n := rows.rows.Len()
	builders, last := make([]*vector.Builder, len(d.columns)), -1
	for _, index := range d.wanted {
		if index < len(d.columns) {
			builders[index], last = vector.NewBuilder(d.columns[index].Type, n), max(last, index)
		}
	}
	for i := range n {
		rest := d.added.Complete(rows.rows.At(i))
		for _, b := range builders[:last+1] {
			if b != nil {
				rest = codec.ReadInto(b, rest)
			} else {
				_, rest = codec.ReadValue(rest)
			}
		}
	}
	batch := vector.Batch{Len: n, Weights: rows.weights}
	for _, index := range d.wanted {
		if index < len(d.columns) {
			batch.Columns = append(batch.Columns, builders[index].Finish())
		} else {
			key := func(i int) types.Datum { return types.NewString(vector.View(rows.keys.At(i))) }
			batch.Columns = append(batch.Columns, vector.Collect(types.Bytea, n, key))
		}
	}
	locate := func(i int) (int, string) {
		return i + 1, FormatRow(d.columns, d.added.Complete(rows.rows.At(i)), d.zone)
	}
	return connector.Decoded{Batch: batch, Watermarks: rows.watermarks, Lines: n, Locate: locate}, nil
}

// FormatRow returns an encoded row as SQL values, in parentheses.
func FormatRow(columns []types.Field, row []byte, zone *time.Location) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		var value types.Datum
		value, row = codec.ReadValue(row)
		values[i] = textform.Literal(column.Type, value, zone)
	}
	return "(" + strings.Join(values, ", ") + ")"
}
