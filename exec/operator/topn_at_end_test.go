package operator

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// encodedRows is a sink that keeps its rows.
type encodedRows []string

func (r *encodedRows) Push(b vector.Batch) error {
	for row := range b.Len {
		*r = append(*r, string(codec.AppendRow(nil, b.Columns, row)))
	}
	return nil
}

func (*encodedRows) Advance(int64) error            { return nil }
func (*encodedRows) Barrier(dataflow.Barrier) error { return nil }

func plainTask(t *testing.T, limit int64) *Task {
	memory := state.NewBudget(limit, t.TempDir()).NewLease()
	t.Cleanup(memory.Close)
	return &Task{
		Eval: &eval.Context{Env: &builtin.Env{Context: t.Context()}}, BatchRows: 50,
		Scope: func(plan.Node) state.Scope { return state.Scope{Share: state.Share{Tasks: 1}, Memory: memory} },
	}
}

// tiedInput returns an integer, a text and a numeric column with many ties and some NULLs.
func tiedInput(random *rand.Rand, batches int) (*plan.Values, []vector.Batch) {
	var ids plan.IDs
	input := &plan.Values{Output: []*expr.Column{ids.New("i", types.BigInt), ids.New("t", types.Text), ids.New("n", types.Numeric)}}
	all := make([]vector.Batch, batches)
	for i := range all {
		rows := make([][]types.Datum, 1+random.IntN(150))
		for r := range rows {
			rows[r] = []types.Datum{
				types.NewInt(random.Int64N(12+int64(i)) - 3), types.NewString(fmt.Sprint(random.IntN(9))),
				types.NewNumeric([]numeric.Value{{Coef: 10, Scale: 1}, {Coef: 1}, {Coef: 2}}[random.IntN(3)]),
			}
			if null := random.IntN(30); null < len(rows[r]) {
				rows[r][null] = types.Null
			}
		}
		all[i] = vector.FromRows(expr.TypesOf(input.Output), rows)
	}
	return input, all
}

func TestTopAtEndAgreesWithTrees(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		input, batches := tiedInput(random, 8)
		order := plan.Ordering{{Column: input.Output[1-round%2], Order: codec.Order{Descending: random.IntN(2) == 0}}}
		n := plan.NewTopN(input, input.Output[round%2:][:1], order[:min(1, round%7)], random.Int64N(3), 1+random.Int64N(5), sqlerr.Pos{})
		if n.Ranking = []plan.Ranking{plan.RowNumber, plan.Rank, plan.DenseRank}[round%3]; random.IntN(2) == 0 {
			n.Number = &expr.Column{Typ: types.BigInt}
		}
		var got, want encodedRows
		quick := newTopAtEnd(n, plainTask(t, []int64{1 << 30, 60_000}[random.IntN(2)]), &got)
		general, err := newTopN(n, plainTask(t, 1<<30), &want)
		for _, b := range batches {
			if err = cmp.Or(err, quick.Push(b), general.Push(b)); random.IntN(3) == 0 {
				err = cmp.Or(err, quick.trim())
			}
		}
		if err = cmp.Or(err, quick.Advance(dataflow.EndOfTime), general.Advance(dataflow.EndOfTime)); err != nil {
			t.Fatal(err)
		}
		if quick.runs.made > 0 { // partitions then come in the order of their keys
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("round %d, %s: %d rows differ from the %d wanted", round, n, len(got), len(want))
		}
	}
}

func TestClustersKeepPartitionsWholeAndInOrder(t *testing.T) {
	input, batches := tiedInput(rand.New(rand.NewPCG(3, 4)), 40)
	for _, columns := range [][]int{{0}, {1, 0}, {}} {
		n := &plan.Partitioned{Unary: plan.Over(input)}
		for _, column := range columns {
			n.Partition = append(n.Partition, input.Output[column])
		}
		held, numbers := newPartitionedRows(n), map[string]int{}
		var want []encodedRows
		for _, b := range batches {
			held.add(held.numbered(b))
			for row := range b.Len {
				key := string(codec.AppendRow(nil, b.Pick(columns).Columns, row))
				if _, known := numbers[key]; !known {
					numbers[key], want = len(want), append(want, nil)
				}
				want[numbers[key]] = append(want[numbers[key]], string(codec.AppendRow(nil, b.Columns, row)))
			}
		}
		var got []encodedRows
		for _, cluster := range held.takeClusters(100) {
			earlier := len(got)
			for _, b := range cluster {
				for row, partition := range partitionsOf(b) {
					if int(partition) < earlier {
						t.Fatalf("partition %d is in a later cluster", partition)
					}
					got = vector.Extend(got, int(partition)+1)
					got[partition] = append(got[partition], string(codec.AppendRow(nil, withoutPartitions(b).Columns, row)))
				}
			}
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("by columns %v, the partitions differ", columns)
		}
	}
}

func TestTopAtEndHoldsNoGroupOfTies(t *testing.T) {
	var ids plan.IDs
	input := &plan.Values{Output: []*expr.Column{ids.New("t", types.Text)}}
	n := plan.NewTopN(input, input.Output, nil, 0, 1, sqlerr.Pos{})
	n.Ranking = plan.Rank
	task, row := plainTask(t, 4<<20), []types.Datum{types.NewString(strings.Repeat("x", 8<<10))}
	ties := vector.FromRows(expr.TypesOf(input.Output), slices.Repeat([][]types.Datum{row}, task.BatchRows))
	var got encodedRows
	top, pushed := newTopAtEnd(n, task, &got), 0
	for ; pushed*len(row[0].Bytes) < task.Scope(n).Memory.UnitLimit(); pushed += ties.Len {
		if err := top.Push(ties); err != nil {
			t.Fatal(err)
		}
	}
	if err := top.Advance(dataflow.EndOfTime); err != nil || len(got) != pushed {
		t.Errorf("%d of %d rows, and %v", len(got), pushed, err)
	}
}

func TestShortlistForgetsLongKeys(t *testing.T) {
	var ids plan.IDs
	input := &plan.Values{Output: []*expr.Column{ids.New("t", types.Text)}}
	s := &shortlist{node: &plan.Shortlist{TopN: *plan.NewTopN(input, nil, plan.Ordering{{Column: input.Output[0]}}, 0, 1000, sqlerr.Pos{})}}
	s.forget()
	for i := range 200 {
		b := vector.FromRows(expr.TypesOf(input.Output), [][]types.Datum{{types.NewString(fmt.Sprintf("%100000d", i))}})
		if _, err := s.sift(b); err != nil || s.Size() > maxShortlistBytes {
			t.Fatalf("%d bytes after row %d, and %v", s.Size(), i, err)
		}
	}
}
