package exec

import (
	"context"
	"io"
	"strings"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Append is a COPY FROM whose rows come from next, which ends with io.EOF. They are for the table's
// columns of the given names, and are converted to their types. next is not running once Append has returned.
func (s *Session) Append(ctx context.Context, table string, columns []types.Field, next func() (vector.Batch, error)) (*Result, error) {
	node := &ast.Copy{Table: ast.ObjectName{Name: table}, Columns: make([]ast.Ident, len(columns))}
	names := make([]string, len(columns))
	for i, column := range columns {
		node.Columns[i].Name, names[i] = column.Name, lexer.QuoteName(column.Name)
	}
	node.Text = "COPY " + lexer.QuoteName(table) + " (" + strings.Join(names, ", ") + ") FROM STDIN"
	batches := &bind.Batches{Types: types.OfFields(columns), Source: &batchSource{next: next}}
	return s.execute(ctx, node, nil, &copyStreams{batches: batches}, (*statement).run)
}

// copiedBatches returns the rows of an Append, or nil.
func (s *statement) copiedBatches() *bind.Batches {
	if s.client == nil {
		return nil
	}
	return s.client.batches
}

// batchSource is the source of an Append. It is read once, so it is its own reader and decoder.
type batchSource struct {
	next    func() (vector.Batch, error)
	columns []int
	opened  bool
}

const batchPartition = "the appended rows"

func (*batchSource) Describe() string { return batchPartition }

func (b *batchSource) Open(_ context.Context, request connector.Request) (connector.Reader, error) {
	b.columns = request.Columns
	return b, nil
}

func (b *batchSource) Next(ctx context.Context) (connector.Event, error) {
	if !b.opened {
		b.opened = true
		return connector.Event{Kind: connector.PartitionOpened, Partition: batchPartition}, nil
	}
	if b.next == nil {
		return connector.Event{}, io.EOF
	}
	if err := ctx.Err(); err != nil {
		return connector.Event{}, err
	}
	batch, err := b.next()
	if err == io.EOF { //nolint:errorlint // an error that wraps EOF is no clean end
		b.next = nil
		return connector.Event{Kind: connector.PartitionEnded, Partition: batchPartition}, nil
	}
	return connector.Event{Kind: connector.PartitionData, Partition: batchPartition, Chunk: batch}, err
}

func (b *batchSource) NewDecoder() connector.Decoder { return b }

func (b *batchSource) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	batch := chunk.(vector.Batch).Pick(b.columns)
	return connector.Decoded{Batch: batch, Lines: batch.Len, Unit: "row", Locate: func(row int) (int, string) { return row + 1, "" }}, nil
}

func (*batchSource) Close() error { return nil }
