package source

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// ScanWorker decodes chunks of a connector, and completes their rows.
type ScanWorker struct {
	scan     *scan
	decoder  connector.Decoder
	columns  []*expr.Column // given, then computed
	computed []*eval.Program
	// ofDeletes has the columns that are computed and checked for a delete too.
	ofDeletes expr.ColumnSet
	env       *builtin.Env
	headers   headed // nil unless the decoder is one

	// The chunk in hand.
	piece    *piece
	decoded  connector.Decoded
	out      dataflow.Sink
	parts    []part // those that wait for the watermark
	lastLate int
	reading  *span.Span
	traced   []tracedMessage
}

// part is consecutive rows of a chunk, with all their columns.
type part struct {
	vector.Batch
	first int        // the ordinal of its first row
	span  *span.Span // that of a tracedMessage, or nil
}

func (s *scan) NewWorker(evaluation *eval.Context) (Worker, error) {
	w := &ScanWorker{scan: s, decoder: s.reader.NewDecoder(), columns: s.node.Given(), ofDeletes: columnsOfDeletes(s.node)}
	w.env = evaluation.Env
	if w.headers, _ = w.decoder.(headed); s.unwrap != nil {
		w.decoder = s.unwrap(w.decoder)
	}
	for _, computed := range s.node.Computed {
		program, err := eval.Compile(evaluation, w.columns, nil, []expr.Expr{computed.Expr})
		if err != nil {
			return nil, err
		}
		w.computed, w.columns = append(w.computed, program), append(w.columns, computed.Column)
	}
	return w, nil
}

// Read implements Worker.
func (w *ScanWorker) Read(ctx context.Context, next dataflow.Piece, out dataflow.Sink) (err error) {
	w.piece, w.out, w.parts, w.lastLate = next.(*piece), out, w.parts[:0], -1
	if w.piece.Kind == connector.PartitionData {
		_, w.reading = span.Start(w.env.Context, "read", w.scan.tracedName())
		defer w.reading.Enter(&w.env.Context)()
		defer func() { w.endSpans(err) }()
		if err := w.decode(ctx); err != nil {
			return err
		}
	}
	if w.scan.tracker != nil {
		if err := w.addArrival(ctx); err != nil {
			return err
		}
	} else if w.scan.node.Arrival != nil {
		w.inheritArrival()
	}
	for _, p := range w.parts {
		if err := w.push(p); err != nil {
			return err
		}
	}
	return nil
}

func (w *ScanWorker) push(b part) (err error) {
	defer b.span.Enter(&w.env.Context)()
	w.piece.hasRows = w.piece.hasRows || b.Len > 0
	for start, step := 0, w.scan.settings.ScanRows; start < b.Len && err == nil; start += step {
		err = w.out.Push(b.Slice(start, min(start+step, b.Len)))
	}
	b.span.Fail(err)
	return err
}

// Late sets aside a row of the chunk in hand, once, however many of its windows it missed.
func (w *ScanWorker) Late(ordinal int, message string) {
	if ordinal != w.lastLate {
		w.lastLate = ordinal
		w.reject(Late, ordinal, sqlerr.New(sqlerr.DataException, "%s", message))
	}
}

func (w *ScanWorker) reject(reason Reason, ordinal int, err *sqlerr.Error) {
	line, data := w.decoded.Locate(ordinal)
	w.piece.rejected = append(w.piece.rejected, rejectedRow{reason: reason, line: line, data: data, err: err})
}

// decode completes the rows that can be read; or, unless the source skips, those before the first that cannot.
func (w *ScanWorker) decode(ctx context.Context) (err error) {
	if w.decoded, err = w.decoder.Decode(w.piece.Chunk); err != nil {
		return err
	}
	if err := w.addMetadata(ctx); err != nil {
		return err
	}
	w.piece.lines, w.piece.unit, w.piece.absolute = w.decoded.Lines, w.decoded.Unit, w.decoded.Absolute
	end := w.decoded.Batch.Len
	for _, row := range w.decoded.Unreadable {
		w.piece.rejected = append(w.piece.rejected, rejectedRow{reason: Malformed, line: row.Line, data: row.Data, err: row.Err})
		if !w.scan.node.SkipUnreadable {
			end = row.RowsBefore
			break
		}
	}
	w.findProducers()
	size := end
	if w.piece.slowStart {
		size = 1
	}
	_, err = w.complete(ctx, 0, end, size)
	return err
}

// complete passes on the rows from start up to end, in parts that double from size.
// It returns false if it met a row that stops the query.
func (w *ScanWorker) complete(ctx context.Context, start, end, size int) (goOn bool, _ error) {
	for start < end {
		stop, message := w.partFrom(start, min(start+size, end))
		leave := message.Enter(&w.env.Context)
		b, err := w.compute(w.decoded.Batch.Slice(start, stop))
		leave()
		message.Fail(err)
		if err == nil {
			if w.scan.node.Arrival != nil {
				w.parts = append(w.parts, part{b, start, message})
			} else if err := w.push(part{b, start, message}); err != nil {
				return false, err
			}
			start, size = stop, min(2*size, end)
			continue
		}
		failed, ok := errors.AsType[*vector.RowError](err)
		if !ok || ctx.Err() != nil {
			return false, err
		}
		if goOn, err := w.complete(ctx, start, start+failed.Row, failed.Row); !goOn {
			return false, err
		}
		w.reject(Malformed, start+failed.Row, sqlerr.From(failed.Err))
		if !w.scan.node.SkipUnreadable {
			return false, nil
		}
		// Bad rows tend to cluster, and each wastes the work on the rows after it.
		start, size = start+failed.Row+1, failed.Row+1
	}
	return true, nil
}

// addArrival publishes the chunk's watermark, takes that of its predecessors, and adds the columns of plan.Arrival.
func (w *ScanWorker) addArrival(ctx context.Context) error {
	spec, now := w.scan.node.Watermark, time.Now()
	eventTime := expr.IndexOf(w.columns, spec.EventTime)
	watermarks, own := make([][]int64, len(w.parts)), dataflow.StartOfTime
	for i, p := range w.parts {
		watermarks[i], own = rowWatermarks(spec, vector.Values[int64](p.Columns[eventTime]), own, now)
	}
	start, err := w.scan.takeTurn(ctx, w.piece, own)
	for i, p := range w.parts {
		// Watermarks only rise, so the predecessors' overrides a prefix of the chunk's own.
		overridden, _ := slices.BinarySearch(watermarks[i], start)
		if w.piece.Backfill {
			overridden, start = p.Len, dataflow.StartOfTime
		} else if w.piece.Unordered {
			overridden = p.Len
		}
		for row := range overridden {
			watermarks[i][row] = start
		}
		w.parts[i].Batch = p.withArrival(watermarks[i])
	}
	return err
}

// inheritArrival is addArrival for the rows of a view, which arrived at its job. Those that it had stored are never late.
func (w *ScanWorker) inheritArrival() {
	watermarks := w.decoded.Watermarks
	if watermarks == nil {
		watermarks = vector.Values[int64](NeverLate(w.decoded.Batch.Len))
	}
	for i, p := range w.parts {
		w.parts[i].Batch = p.withArrival(watermarks[p.first:][:p.Len])
	}
}

func (p part) withArrival(watermarks []int64) vector.Batch {
	return WithArrival(p.Batch, vector.Of(types.BigInt, watermarks, nil), p.first)
}

// WithArrival adds the columns of plan.Arrival to rows whose ordinals begin at first.
func WithArrival(b vector.Batch, watermarks *vector.Vector, first int) vector.Batch {
	return b.With(watermarks, vector.Of(types.Integer, vector.Range(first, first+b.Len), nil))
}

// NeverLate returns the watermarks of rows that were stored.
func NeverLate(rows int) *vector.Vector {
	return vector.Of(types.BigInt, slices.Repeat([]int64{dataflow.StartOfTime}, rows), nil)
}
