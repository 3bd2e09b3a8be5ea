package analytic

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// maxCarriedValues is the most values that make a small carry.
const maxCarriedValues = 32

// pick is first_value, last_value, nth_value, lag and lead. It carries the first Nth values that count, or with FromEnd the last.
type pick struct {
	plan.OverCall
	framer                  framer
	value, fallback, offset int
}

// Where a result comes from.
const (
	fromValue int32 = iota
	fromFallback
	fromCarry
	fromNull
)

func (e *Evaluator) newPick(call plan.OverCall) *pick {
	p := &pick{OverCall: call, value: e.input(call.Args[0]), fallback: -1, offset: e.input(call.Offset)}
	if len(call.Args) > 1 {
		p.fallback = e.input(call.Args[1])
	}
	if call.Kind == plan.Shifts {
		p.Frame = plan.Frame{Start: plan.PartitionStart, End: plan.PartitionEnd}
	}
	p.framer, e.SeesTies = e.newFramer(p.Frame), true
	e.Carries = e.Carries || p.offset >= 0
	e.CarryGrows = e.CarryGrows || call.Nth > maxCarriedValues
	return p
}

// picking is a pick at work on a segment.
type picking struct {
	*pick
	values *vector.Vector
	// counted lists the rows that count, and before says for each row how many of those precede it.
	counted, before []int32
	// carried holds the values of all carries, and ofRun those of each.
	carried *vector.Vector
	ofRun   []span
}

func (p *pick) evaluate(s *segment) (*vector.Vector, error) {
	s.counted, s.before, s.refs = reuse(s.counted, s.Len), reuse(s.before, s.Len+1), reuse(s.refs, s.wanted)
	w := picking{pick: p, values: s.Columns[p.value], counted: s.counted[:0], before: s.before}
	valid := w.values.Validity()
	for row := range s.Len {
		if !p.IgnoreNulls || !valid.IsNull(row) {
			w.counted = append(w.counted, int32(row))
		}
		w.before[row+1] = int32(len(w.counted))
	}
	w.takeCarries(s)

	t := w.values.Type()
	null := vector.Constant(t, types.Null, 1).Flat()
	var frames []frame
	if p.Kind != plan.Shifts {
		frames = p.framer.frames(s)
	}
	var offsets []int32
	var given vector.Validity
	if p.offset >= 0 {
		offsets, given = vector.Values[int32](s.Columns[p.offset]), s.Columns[p.offset].Validity()
	}
	refs, parts := s.refs[:0], p.framer.parts()
	for r := range s.Runs {
		run := &s.Runs[r]
		for row := run.From; row < run.To; row++ {
			ref, found := vector.Ref{Source: fromNull}, true
			switch {
			case p.offset < 0:
				ref, found = w.find(frames[len(refs)][:parts], w.ofRun[r], p.Nth, p.FromEnd)
			case given.IsNull(int(row)):
			case p.Kind == plan.Shifts:
				ref, found = w.shift(run, w.ofRun[r], row, int64(offsets[row]))
			case offsets[row] <= 0:
				return nil, sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
			default:
				ref, found = w.find(frames[len(refs)][:parts], w.ofRun[r], int64(offsets[row]), p.FromEnd)
			}
			if !found {
				if ref = (vector.Ref{Source: fromNull}); p.fallback >= 0 {
					ref = vector.Ref{Source: fromFallback, Row: row}
				}
			}
			refs = append(refs, ref)
		}
	}
	fallback := null
	if p.fallback >= 0 {
		fallback = s.Columns[p.fallback]
	}
	w.addCarries(s)
	return vector.Interleave(p.Result.Typ, []*vector.Vector{w.values, fallback, w.carried, null}, refs), nil
}

// shift restates lag or lead for one row as a choice from a frame.
func (w *picking) shift(run *Run, carried span, row int32, offset int64) (_ vector.Ref, found bool) {
	switch nth := max(offset, -offset); {
	case offset == 0:
		return w.find([]span{{row, row + 1}}, carried, 1, false)
	case w.FromEnd == (offset > 0):
		return w.find([]span{{run.Start, row}}, carried, nth, true)
	default:
		return w.find([]span{{row + 1, run.End}}, carried, nth, false)
	}
}

// find returns the nth value that counts among the carried ones and then those of the parts of a frame.
func (w *picking) find(parts []span, carried span, nth int64, fromEnd bool) (_ vector.Ref, found bool) {
	if !fromEnd {
		if nth <= int64(carried.end-carried.start) {
			return vector.Ref{Source: fromCarry, Row: carried.start + int32(nth) - 1}, true
		}
		nth -= int64(carried.end - carried.start)
	}
	for i := range parts {
		if fromEnd {
			i = len(parts) - 1 - i
		}
		start, end := w.before[parts[i].start], w.before[parts[i].end]
		switch {
		case nth > int64(end-start):
			nth -= int64(end - start)
		case fromEnd:
			return vector.Ref{Source: fromValue, Row: w.counted[end-int32(nth)]}, true
		default:
			return vector.Ref{Source: fromValue, Row: w.counted[start+int32(nth)-1]}, true
		}
	}
	return vector.Ref{Source: fromCarry, Row: carried.end - int32(nth)}, fromEnd && nth <= int64(carried.end-carried.start)
}

func (w *picking) takeCarries(s *segment) {
	carried := vector.NewBuilder(w.values.Type(), 0)
	w.ofRun = make([]span, len(s.Runs))
	for r := 0; r < len(s.Runs) && w.Frame.Start.Unbounded; r++ {
		start := int32(carried.Len())
		for range s.Runs[r].takeCount() {
			value, _ := codec.ReadValue(s.Runs[r].takeValues(1))
			carried.AppendDatum(value)
		}
		w.ofRun[r] = span{start, int32(carried.Len())}
	}
	w.carried = carried.Finish()
}

func (w *picking) addCarries(s *segment) {
	for i := 0; i < len(s.Marks) && w.Frame.Start.Unbounded; i++ {
		mark := &s.Marks[i]
		earlier, carried := span{s.Runs[mark.Run].Start, mark.Row}, w.ofRun[mark.Run]
		count := min(w.Nth, int64(carried.end-carried.start+w.before[earlier.end]-w.before[earlier.start]))
		mark.addCount(count)
		for n := range count {
			if w.FromEnd {
				n = count - 1 - n
			}
			ref, _ := w.find([]span{earlier}, carried, n+1, w.FromEnd)
			source := w.values
			if ref.Source == fromCarry {
				source = w.carried
			}
			mark.Carry = codec.AppendValue(mark.Carry, source.Type(), source.Datum(int(ref.Row)))
		}
	}
}
