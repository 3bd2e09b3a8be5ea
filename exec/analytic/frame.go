package analytic

import (
	"math"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Reach is how far to one side of a row its frames extend: over a row that any of its measures includes.
type Reach struct {
	// All includes every row. Behind never has it, as a carry stands in.
	All  bool
	Rows int64
	// Groups counts groups of peers. 0 is the row's own, and -1 none.
	Groups int64
	// Micros is the most that a RANGE of time is sure to span.
	Micros int64
	edges  []edge
}

// Ranges reports whether Near can be true.
func (r *Reach) Ranges() bool { return len(r.edges) > 0 }

// Near reports whether a RANGE offset reaches from a row with the first value to one with the second.
func (r *Reach) Near(from, to types.Datum) bool {
	for _, edge := range r.edges {
		if !from.Null && !to.Null && edge.place(from, to)*int(edge.Side) <= 0 {
			return true
		}
	}
	return false
}

// span is the rows from start up to end.
type span struct{ start, end int32 }

// frame is a row's frame: what lies before its exclusion, the row itself if only its ties are excluded, and what lies after.
type frame [3]span

func (f frame) width() (rows int32) {
	for _, part := range f {
		rows += part.end - part.start
	}
	return rows
}

// framer finds the frames of one call.
type framer struct {
	plan.Frame
	start, end edge
	// value is the input that a RANGE offset applies to, or -1.
	value int
}

func (e *Evaluator) newFramer(f plan.Frame) framer {
	fr := framer{Frame: f, value: -1}
	if f.Unit == plan.Range && (f.Start.HasOffset() || f.End.HasOffset()) {
		fr.value = e.input(e.order[0].Column)
	}
	fr.start, fr.end = e.newEdge(f.Unit, f.Start, &e.Behind), e.newEdge(f.Unit, f.End, &e.Ahead)
	if e.Carries = e.Carries || f.Start.Unbounded; f.Start.Unbounded && f.Exclude >= plan.ExcludeGroup {
		e.Behind.Groups = max(e.Behind.Groups, 0) // a carry must hold no row that is excluded
	}
	e.SeesTies = e.SeesTies || f.Unit == plan.Rows && (!f.Start.Unbounded || !f.End.Unbounded)
	return fr
}

// edge is a bound of a frame, ready to be found.
type edge struct {
	plan.Bound
	// steps is the signed offset under ROWS and GROUPS.
	steps int64
	// place says whether a row with the second value is before (-1), at or after the bound of a row with the first.
	place func(from, to types.Datum) int
}

// newEdge widens the evaluator's reach to take in b. outward is the side on which b's peers count.
func (e *Evaluator) newEdge(unit plan.FrameUnit, b plan.Bound, outward *Reach) edge {
	bound, reach := edge{Bound: b}, &e.Ahead
	if b.Unbounded {
		return bound
	}
	if b.Side == plan.Preceding {
		reach = &e.Behind
	}
	if unit != plan.Rows {
		outward.Groups = max(outward.Groups, 0)
	}
	switch offset := min(b.Offset.Value.Int(), math.MaxInt32); {
	case !b.HasOffset():
	case unit == plan.Rows:
		bound.steps, reach.Rows = int64(b.Side)*offset, max(reach.Rows, offset)
	case unit == plan.Groups:
		bound.steps, reach.Groups = int64(b.Side)*offset, max(reach.Groups, offset)
	default:
		bound.place = placer(e.order[0], b, e.env.Zone)
		reach.edges, reach.Micros = append(reach.edges, bound), max(reach.Micros, leastMicros(b.Offset))
	}
	return bound
}

// parts returns how many of a frame's parts can have rows.
func (f *framer) parts() int {
	if f.Exclude == plan.ExcludeNothing {
		return 1
	}
	return len(frame{})
}

// frames returns the frame of each wanted row.
func (f *framer) frames(s *segment) []frame {
	s.frames = reuse(s.frames, s.wanted)
	frames, at := s.frames, 0
	for r := range s.Runs {
		run := &s.Runs[r]
		these := frames[at:][:run.To-run.From]
		f.find(s, run, &f.start, these, 0)
		f.find(s, run, &f.end, these, 1)
		for i := 0; f.Exclude != plan.ExcludeNothing && i < len(these); i++ {
			these[i] = f.exclude(s, these[i][0], run.From+int32(i))
		}
		at += len(these)
	}
	return frames
}

// find starts each wanted frame of a run at the first row at a bound, or, if past is 1, ends it at the first after.
func (f *framer) find(s *segment, run *Run, bound *edge, frames []frame, past int64) {
	at, steps := run.Start, bound.steps+past
	if bound.Unbounded && bound.Side != plan.Preceding {
		at = run.End
	}
	for i := range frames {
		switch row := run.From + int32(i); {
		case bound.Unbounded:
		case f.Unit == plan.Rows:
			at = int32(min(max(int64(row)+steps, int64(run.Start)), int64(run.End)))
		case bound.place != nil && !s.Columns[f.value].IsNull(int(row)):
			at = bound.seek(s.Columns[f.value], row, at, run.End, int(past))
		default:
			first, last := int64(s.groups[run.Start]), int64(s.groups[run.End-1])
			at = s.starts[min(max(int64(s.groups[row])+steps, first), last+1)]
		}
		if whole := &frames[i][0]; past == 0 {
			whole.start = at
		} else {
			whole.end = max(whole.start, at)
		}
	}
}

// seek moves from at to the first row whose place is at least place. As in PostgreSQL, it never goes back.
func (e *edge) seek(values *vector.Vector, row, at, end int32, place int) int32 {
	from := values.Datum(int(row))
	for at < end && e.place(from, values.Datum(int(at))) < place {
		at++
	}
	return at
}

func (f *framer) exclude(s *segment, whole span, row int32) frame {
	clip := func(start, end int32) span {
		return span{min(max(start, whole.start), whole.end), min(max(end, whole.start), whole.end)}
	}
	hole, own := s.peers(row), span{}
	switch f.Exclude {
	case plan.ExcludeRow:
		hole = span{row, row + 1}
	case plan.ExcludeTies:
		own = clip(row, row+1)
	}
	return frame{clip(whole.start, hole.start), own, clip(hole.end, whole.end)}
}
