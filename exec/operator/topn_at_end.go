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
)

// The held rows are trimmed once they are at least minTrimmedRows, and trimFactor times as many as can stay.
const minTrimmedRows, trimFactor = 1 << 16, 4

// topAtEnd is the top N of each partition in a plain SELECT. It ranks rows in bulk, as a window function does,
// which is far cheaper than to keep a tree for each partition. Now and then it trims the rows that it holds.
type topAtEnd struct {
	*overAtEnd
	top  *plan.TopN
	next dataflow.Sink
	// width is that of the input. The ranking follows it, and the last column is the row's number unless nothing needs that.
	width int

	trimming bool
	// kept is how many rows the last trim left.
	kept int
	// bars has, by partition, a key that no later row of the top N can pass. It is empty where none is known.
	bars, orderKeys codec.Encoded
}

func sortsAtEnd(n *plan.TopN) bool {
	return n.Emit == plan.AtEnd && n.Clock == nil && !n.Retracts && len(n.Partition) > 0 && n.End() > 0
}

func newTopAtEnd(n *plan.TopN, task *Task, next dataflow.Sink) *topAtEnd {
	over, rankings := &plan.OverWindow{Partitioned: n.Partitioned}, []plan.Ranking{n.Ranking}
	if n.Ranking == plan.Rank || n.Ranking == plan.DenseRank && n.Offset > 0 {
		rankings = append(rankings, plan.RowNumber)
	}
	for _, ranking := range rankings {
		over.Calls = append(over.Calls, plan.OverCall{
			OverFunc: plan.OverFunc{Name: ranking.String(), Ranking: ranking}, Result: &expr.Column{Name: ranking.String(), Typ: types.BigInt},
		})
	}
	t := &topAtEnd{top: n, next: next, width: len(n.Input.Columns())}
	t.overAtEnd = newOverAtEnd(over, task.Scope(n).Memory, task, stateless{next, t.takeRanked})
	t.settlesTies, t.finishRuns = true, t.rankRuns
	return t
}

func (t *topAtEnd) Push(b vector.Batch) error {
	t.hold(t.unbeaten(t.held.numbered(b)))
	rows, over := t.held.rows, t.account.Over(t.bytes)
	if !over && (rows < max(minTrimmedRows, trimFactor*t.kept) || int64(rows/trimFactor/t.held.partitions) < t.top.End()) {
		return nil
	}
	if err := t.trim(); err != nil {
		return err
	}
	if t.account.Over(t.bytes) || over && t.kept > rows/2 {
		t.kept, t.bars = 0, codec.Encoded{}
		return t.spill()
	}
	return nil
}

func (t *topAtEnd) encodeOrder(b vector.Batch) {
	t.orderKeys.Reset()
	t.orderKeys.AddKeys(b.Pick(t.sortedBy[len(t.top.Partition):]).Columns, t.top.Order.Orders(), b.Len)
}

// unbeaten returns the rows that do not pass their partition's bar.
func (t *topAtEnd) unbeaten(numbered vector.Batch) vector.Batch {
	if t.bars.Size() == 0 {
		return numbered
	}
	t.encodeOrder(numbered)
	var rows []int32
	for row, partition := range partitionsOf(numbered) {
		var bar []byte
		if int(partition) < t.bars.Len() {
			bar = t.bars.At(int(partition))
		}
		if len(bar) == 0 || bytes.Compare(t.orderKeys.At(row), bar) <= 0 {
			rows = append(rows, int32(row))
		}
	}
	return numbered.Keep(rows)
}

// trim holds only the top N so far.
func (t *topAtEnd) trim() error {
	t.trimming = true
	t.bars.Reset()
	err := t.finish()
	t.trimming, t.kept = false, t.held.rows
	return err
}

// rankRuns counts the rows as they come from disk. A window function would hold each group of ties, even one far from the top.
func (t *topAtEnd) rankRuns() error {
	var rows codec.Encoded
	var ranks, numbers []int64
	flush := func() error {
		if err := t.task.Eval.Env.Context.Err(); err != nil || rows.Len() == 0 {
			return err
		}
		b := codec.DecodeRows(expr.TypesOf(t.top.Input.Columns()), rows.Len(), rows.At)
		b = b.With(vector.Of(types.BigInt, ranks, nil), vector.Of(types.BigInt, numbers, nil))
		rows.Reset()
		ranks, numbers = nil, nil
		return t.takeRanked(b)
	}
	var rank, number int64
	err := t.mergeRuns(func(row []byte, starts, leads bool) error {
		if number++; starts {
			rank, number = 0, 1
		}
		switch ranking := t.top.Ranking; {
		case ranking == plan.RowNumber, ranking == plan.Rank && leads:
			rank = number
		case leads:
			rank++
		}
		rows.Add(row)
		if ranks, numbers = append(ranks, rank), append(numbers, number); rows.Len() < t.task.BatchRows && rows.Size() < replayBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// takeRanked is given the rows in order, with their rankings.
func (t *topAtEnd) takeRanked(b vector.Batch) error {
	end, skipped := t.top.End(), t.top.Offset
	if t.trimming {
		skipped = 0
	}
	ranks, numbers := vector.Values[int64](b.Columns[t.width]), vector.Values[int64](b.Columns[len(b.Columns)-1])
	rows := make([]int32, 0, b.Len)
	for row, rank := range ranks {
		if rank <= end && numbers[row] > skipped {
			rows = append(rows, int32(row))
		}
	}
	if b.Columns = slices.Clip(b.Columns[:t.width+1]); t.trimming || t.top.Number == nil {
		b.Columns = slices.Clip(b.Columns[:t.width])
	}
	if b = b.Keep(rows); !t.trimming {
		return emit(t.next, b)
	}
	if t.top.Ranking == plan.DenseRank {
		numbers = ranks
	}
	b = t.held.numbered(b)
	t.hold(b)
	t.encodeOrder(b)
	for i, partition := range partitionsOf(b) {
		for numbers[rows[i]] == end && t.bars.Len() <= int(partition) {
			if t.bars.Len() < int(partition) {
				t.bars.Add(nil)
			} else {
				t.bars.Add(t.orderKeys.At(i))
			}
		}
	}
	return nil
}
