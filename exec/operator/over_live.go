package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/analytic"
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// liveOver is what the live operators of window functions share: ordered rows, and the
// way from stretches of those to results. Both do their work at a barrier.
//
// An entry's note is the length of a carry, the carry of a run that starts there if it
// has one, and then what the operator remembers of the entry's output.
type liveOver struct {
	*part
	calls     *analytic.Evaluator
	out       rowWriter
	watermark int64
	// inputs says where a segment has each column of a row, or -1.
	inputs []int

	// segment is being put together, and entries holds the entry of each of its rows.
	segment analytic.Segment
	entries []state.Entry
	note    []byte
}

func newLiveOver(n *plan.OverWindow, p *pager, task *Task, next dataflow.Sink) liveOver {
	o := liveOver{
		part:  newPart(&n.Partitioned, p, newLifetimes(&n.Partitioned, task)),
		calls: analytic.New(n, task.Eval.Env), out: newRowWriter(n, task, next), watermark: dataflow.StartOfTime,
	}
	for _, c := range n.Input.Columns() {
		o.inputs = append(o.inputs, expr.IndexOf(o.calls.Inputs, c))
	}
	for len(o.inputs) > 0 && o.inputs[len(o.inputs)-1] < 0 {
		o.inputs = o.inputs[:len(o.inputs)-1]
	}
	return o
}

func (o *liveOver) Advance(_ int, watermark int64) error {
	o.watermark = watermark
	return nil
}

func (o *liveOver) readNote(e state.Entry) (carry, output []byte) {
	return cutSized(o.Note(e))
}

func (o *liveOver) writeNote(e state.Entry, carry, output []byte) {
	o.note = append(appendSized(o.note[:0], carry), output...)
	if !slices.Equal(o.note, o.Note(e)) {
		o.SetNote(e, o.note)
	}
}

// probe is a search for the farthest entry that frames connect with a row.
type probe struct {
	reach *analytic.Reach
	back  bool
	// inward looks for the rows whose frames hold the row, and not for those that its own do.
	inward bool
	// stop, unless it is NoEntry, ends the search if it is reached.
	stop state.Entry
}

// farthest returns where p ends for the row of origin, which may be origin itself.
func (o *liveOver) farthest(origin state.Entry, p probe) state.Entry {
	var value types.Datum
	if p.reach.Ranges() {
		value = o.orderValue(origin)
	}
	return o.farthestFrom(origin, value, o.step(origin, p.back), p)
}

// farthestFrom is farthest for a row with the given value, which has the entry next beside it. If origin is NoEntry, the row has no peers.
func (o *liveOver) farthestFrom(origin state.Entry, value types.Datum, next state.Entry, p probe) state.Entry {
	var rows, groups int64
	found := origin
	for e := next; e != state.NoEntry && (p.stop == state.NoEntry || found != p.stop); e = o.step(e, p.back) {
		if o.Count(e) == 0 && e != p.stop {
			continue
		}
		if groups <= p.reach.Groups && (found == state.NoEntry || !o.Peers(found, e)) {
			groups++
		}
		within := p.reach.All || rows < p.reach.Rows || groups <= p.reach.Groups
		if !within && p.reach.Ranges() {
			if p.inward {
				within = p.reach.Near(o.orderValue(e), value)
			} else {
				within = p.reach.Near(value, o.orderValue(e))
			}
		}
		if !within {
			break
		}
		found, rows = e, rows+o.Count(e)
	}
	return found
}

func (o *liveOver) step(e state.Entry, back bool) state.Entry {
	if back {
		return o.Prev(e)
	}
	return o.Next(e)
}

// stretch is a run by its entries. Those from from up to, but without, to get results.
type stretch struct{ first, from, to, last state.Entry }

// addRun adds a run to the segment. It marks those entries that wantsMark picks, knowing whether each leads its peers.
func (o *liveOver) addRun(st stretch, wantsMark func(e state.Entry, leads bool) bool) {
	s := &o.segment
	run := analytic.Run{Start: int32(len(o.entries)), From: -1, To: -1}
	carry, _ := o.readNote(st.first)
	run.Carry = carry
	for e, end := st.first, o.Next(st.last); e != end; e = o.Next(e) {
		row := int32(len(o.entries))
		if e == st.from {
			run.From = row
		}
		if e == st.to {
			run.To = row
		}
		if o.Count(e) == 0 {
			continue
		}
		leads := row == run.Start || !o.Peers(o.entries[row-1], e)
		if wantsMark(e, leads) {
			s.Marks = append(s.Marks, analytic.Mark{Run: int32(len(s.Runs)), Row: row})
		}
		for range o.Count(e) {
			o.entries, s.Leads, leads = append(o.entries, e), append(s.Leads, leads), false
		}
	}
	if run.End = int32(len(o.entries)); run.To < 0 {
		run.To = run.End
	}
	if run.From < 0 {
		run.From = run.To
	}
	if run.End > run.Start {
		s.Runs = append(s.Runs, run)
	}
}

// evaluate gives deliver each wanted entry of the segment with the encoded results of its
// rows, then leaves each carry that was asked for in its entry's note, and starts a new segment.
func (o *liveOver) evaluate(deliver func(e state.Entry, results *codec.Encoded)) error {
	if len(o.segment.Runs) == 0 {
		return nil
	}
	s := o.segment
	s.Batch = o.decodeInputs()
	columns, err := o.calls.Evaluate(s)
	if err != nil {
		return err
	}
	var results codec.Encoded
	var encoded []byte
	at := 0
	for _, run := range s.Runs {
		for row := run.From; row < run.To; row++ {
			encoded, at = codec.AppendRow(encoded[:0], columns, at), at+1
			results.Add(encoded)
			if e := o.entries[row]; row+1 == run.To || o.entries[row+1] != e {
				deliver(e, &results)
				results.Reset()
				if err := o.out.flushIfFull(); err != nil {
					return err
				}
			}
		}
	}
	for _, mark := range s.Marks {
		_, output := o.readNote(o.entries[mark.Row])
		o.writeNote(o.entries[mark.Row], mark.Carry, output)
	}
	o.segment, o.entries = analytic.Segment{Leads: s.Leads[:0], Runs: s.Runs[:0], Marks: s.Marks[:0]}, o.entries[:0]
	return nil
}

func (o *liveOver) decodeInputs() vector.Batch {
	builders := make([]*vector.Builder, len(o.calls.Inputs))
	for i, c := range o.calls.Inputs {
		builders[i] = vector.NewBuilder(c.Typ, len(o.entries))
	}
	for _, e := range o.entries {
		row := o.Row(e)
		for _, input := range o.inputs {
			var value types.Datum
			if value, row = codec.ReadValue(row); input >= 0 {
				builders[input].AppendDatum(value)
			}
		}
	}
	b := vector.Batch{Len: len(o.entries)}
	for _, builder := range builders {
		b.Columns = append(b.Columns, builder.Finish())
	}
	return b
}
