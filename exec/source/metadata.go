package source

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// connectorMetadata returns the metadata that a scan reads and that its connector has to supply.
func connectorMetadata(n *plan.Scan) (wanted []connector.Metadata) {
	for _, c := range n.Included {
		if c.Kind != connector.File && c.Kind != connector.Line {
			wanted = append(wanted, c.Metadata)
		}
	}
	return wanted
}

// lineCount is the number of a partition's lines before some chunk, which is known once the chunk before that is decoded.
type lineCount struct {
	known chan struct{}
	lines int64
}

// lineCounts holds the count after the latest piece of each open partition. It is nil unless a scan reads line numbers.
type lineCounts map[string]*lineCount

func newLineCounts(n *plan.Scan) lineCounts {
	if slices.ContainsFunc(n.Included, func(c plan.IncludedColumn) bool { return c.Kind == connector.Line }) {
		return lineCounts{}
	}
	return nil
}

// chainLines links a piece to the one before it in its partition.
func (s *scan) chainLines(p *piece) {
	next := &lineCount{known: make(chan struct{})}
	switch p.Kind {
	case connector.PartitionOpened:
		next.lines, s.lineCounts[p.Partition] = s.opening(p.Event).lines, next
		close(next.known)
	case connector.PartitionData:
		p.linesBefore, p.linesAfter, s.lineCounts[p.Partition] = s.lineCounts[p.Partition], next, next
	case connector.PartitionEnded:
		delete(s.lineCounts, p.Partition)
	default:
	}
}

// addMetadata gives the batch in hand the scan's included columns, and turns its weights into the flag of deletes.
func (w *ScanWorker) addMetadata(ctx context.Context) error {
	b, supplied := &w.decoded.Batch, w.decoded.Metadata
	var lines *vector.Vector
	if before := w.piece.linesBefore; before != nil {
		select {
		case <-before.known:
		case <-ctx.Done():
			return ctx.Err()
		}
		w.piece.linesAfter.lines = before.lines + int64(w.decoded.Lines)
		close(w.piece.linesAfter.known)
		lines = w.lineNumbers(before.lines)
	}
	for _, c := range w.scan.node.Included {
		switch c.Kind {
		case connector.File:
			*b = b.With(vector.Constant(types.Text, types.NewString(cmp.Or(w.piece.File, w.piece.Partition)), b.Len).Flat())
		case connector.Line:
			*b = b.With(lines)
		default:
			*b, supplied = b.With(supplied[0].As(c.Typ)), supplied[1:]
		}
	}
	if w.scan.node.Deletes != nil {
		deleted := vector.NewBitmap(b.Len)
		for row, weight := range b.Weights {
			if weight < 0 {
				deleted.Set(row)
			}
		}
		*b = b.With(vector.OfBools(b.Len, deleted, nil))
		b.Weights = nil
	}
	return nil
}

func (w *ScanWorker) lineNumbers(before int64) *vector.Vector {
	if w.decoded.Absolute {
		before = 0
	}
	lines := make([]int64, w.decoded.Batch.Len)
	for row := range lines {
		lines[row] = before + int64(w.decoded.Line(row))
	}
	return vector.Of(types.BigInt, lines, nil)
}

// checkIncludedText fails on a key or a header that is included as TEXT, and is not.
func (w *ScanWorker) checkIncludedText(b vector.Batch) error {
	for i, c := range w.scan.node.Included {
		if c.Typ == c.Kind.Type() {
			continue
		}
		column := b.Columns[len(w.scan.node.Decoded)+i]
		for row := range b.Len {
			if value := column.Datum(row); !value.Null && (!utf8.ValidString(value.Bytes) || strings.Contains(value.Bytes, "\x00")) {
				return &vector.RowError{Row: row, Err: sqlerr.New(sqlerr.CharacterNotInRepertoire, "the %s in column %q is not UTF-8 text", c.Kind, c.Name).
					WithHint("Include it as BYTEA.")}
			}
		}
	}
	return nil
}
