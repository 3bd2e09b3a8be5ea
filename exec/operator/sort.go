package operator

import (
	"bytes"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// minTrimRows keeps a small top-N from sorting after every batch.
const minTrimRows = 4096

// sorter holds append-only rows until the input ends, or until its clock closes them.
// It is only in the plans of clients' queries, which are never checkpointed.
// What does not fit in memory goes to disk in sorted runs, which are merged as they are emitted.
type sorter struct {
	dataflow.Sink
	node       *plan.Sort
	batchRows  int
	cores      int
	keyColumns []int
	orders     []codec.Order

	held     []vector.Batch
	rows     int64
	earliest int64 // the first watermark that closes a held row
	// cutoff is the key of the last row that can still be among those kept, once that is known.
	cutoff []byte
	keys   codec.Encoded

	bytes   int
	account *state.Account
	// With a clock, a key of runs starts with the watermark that closes its row.
	runs sortedRuns
}

func newSort(n *plan.Sort, memory *state.Lease, task *Task, next dataflow.Sink) *sorter {
	return &sorter{
		Sink: next, node: n, batchRows: task.BatchRows, cores: max(task.Workers, 1), earliest: dataflow.EndOfTime,
		keyColumns: Positions(n.Input, n.Keys.Columns()...), orders: n.Keys.Orders(),
		account: memory.NewAccount(), runs: sortedRuns{spool: spool{memory: memory}},
	}
}

func (s *sorter) Push(b vector.Batch) error {
	if s.cutoff != nil {
		s.encode(b)
		var before []int32
		for row := range b.Len {
			if bytes.Compare(s.keys.At(row), s.cutoff) < 0 {
				before = append(before, int32(row))
			}
		}
		b = b.Keep(before)
	}
	s.hold(b)
	if keep := s.node.Keep; s.node.Clock == nil && s.rows/2 > max(keep, minTrimRows) {
		best := newRowFinder(s.held).take(s.order(s.held)[:keep])
		s.held, s.rows, s.bytes = nil, 0, 0
		s.hold(best)
		if s.cutoff = []byte{}; keep > 0 {
			s.encode(best)
			s.cutoff = slices.Clone(s.keys.At(best.Len - 1))
		}
	}
	if s.account.Over(s.bytes) {
		return s.spill()
	}
	return nil
}

// spill moves the held rows to a run.
func (s *sorter) spill() error {
	held, orders := s.takeClosed(dataflow.EndOfTime), s.orders
	if s.node.Clock != nil {
		orders = append([]codec.Order{{}}, orders...)
	}
	var keys codec.Encoded
	for _, b := range held {
		columns := b.Pick(s.keyColumns).Columns
		if s.node.Clock != nil {
			times := make([]int64, b.Len)
			s.eachCloseTime(b, func(row int, time int64) { times[row] = time })
			columns = slices.Insert(columns, 0, vector.Of(types.BigInt, times, nil))
		}
		keys.AddKeys(columns, orders, b.Len)
	}
	sorted := keys.SortedOn(s.cores)
	refs := newRowFinder(held).refs(sorted[:min(int64(len(sorted)), s.node.Keep)])
	defer s.account.Over(0)
	return s.runs.add(held, refs, func(i int) []byte { return keys.At(int(sorted[i])) })
}

// merge emits the rows of the runs that watermark closes.
func (s *sorter) merge(watermark int64) error {
	var last []byte
	if s.node.Clock != nil {
		last = codec.AppendKey(nil, types.BigInt, types.NewInt(watermark), codec.Order{})
	}
	columns := expr.TypesOf(s.node.Columns())
	var rows codec.Encoded
	for left := s.node.Keep; ; rows.Reset() {
		for ; left > 0 && rows.Len() < s.batchRows && rows.Size() < replayBytes; left-- {
			key, row, ok := s.runs.first()
			if !ok || bytes.Compare(key[:len(last)], last) > 0 {
				break
			}
			rows.Add(row)
			s.runs.skip()
		}
		if s.runs.spool.err != nil || rows.Len() == 0 {
			return s.runs.spool.err
		}
		if err := s.Sink.Push(codec.DecodeRows(columns, rows.Len(), rows.At)); err != nil {
			return err
		}
	}
}

func (s *sorter) hold(b vector.Batch) {
	if b.Len == 0 {
		return
	}
	s.held, s.rows, s.bytes = append(s.held, b), s.rows+int64(b.Len), s.bytes+b.Size()+keyBytes(b, s.keyColumns)
	s.eachCloseTime(b, func(_ int, time int64) { s.earliest = min(s.earliest, time) })
}

func (s *sorter) eachCloseTime(b vector.Batch, visit func(row int, time int64)) {
	if s.node.Clock == nil {
		return
	}
	column := b.Columns[s.keyColumns[0]]
	values, valid := vector.Values[int64](column), column.Validity()
	for row := range values {
		visit(row, closeTime(*s.node.Clock, values, valid, row))
	}
}

func (s *sorter) Advance(watermark int64) error {
	if err := s.emitClosed(watermark); err != nil {
		return err
	}
	s.account.Over(s.bytes)
	return s.Sink.Advance(watermark)
}

func (s *sorter) emitClosed(watermark int64) error {
	if len(s.runs.heads) > 0 && (s.node.Clock != nil || watermark == dataflow.EndOfTime) {
		if watermark >= s.earliest {
			if err := s.spill(); err != nil {
				return err
			}
		}
		return s.merge(watermark)
	}
	if watermark < s.earliest {
		return nil
	}
	closed := s.takeClosed(watermark)
	order := s.order(closed)
	return newRowFinder(closed).emit(order[:min(int64(len(order)), s.node.Keep)], s.batchRows, s.cores, s.Sink)
}

func (s *sorter) takeClosed(watermark int64) (closed []vector.Batch) {
	held := s.held
	s.held, s.rows, s.bytes, s.earliest = nil, 0, 0, dataflow.EndOfTime
	if watermark == dataflow.EndOfTime {
		return held
	}
	for _, b := range held {
		var done, open []int32
		s.eachCloseTime(b, func(row int, time int64) {
			if time <= watermark {
				done = append(done, int32(row))
			} else {
				open = append(open, int32(row))
			}
		})
		closed = append(closed, b.Keep(done))
		s.hold(b.Keep(open))
	}
	return closed
}

func (s *sorter) encode(batches ...vector.Batch) {
	s.keys.Reset()
	for i, b := range batches {
		if i == 1 {
			reserveKeys(&s.keys, rowsIn(batches))
		}
		s.keys.AddKeys(b.Pick(s.keyColumns).Columns, s.orders, b.Len)
	}
}

// order returns the numbers of the rows of batches, in order.
func (s *sorter) order(batches []vector.Batch) []int32 {
	s.encode(batches...)
	return s.keys.SortedOn(s.cores)
}
