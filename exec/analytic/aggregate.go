package analytic

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	// maxRecomputedRows is the widest frame that is cheaper to sum afresh than to slide.
	maxRecomputedRows = 12
	// laneSteps is the fewest frames that pay for starting a lane.
	laneSteps = 64
	// maxLanes is how many lanes move together.
	maxLanes = 1024
)

// aggregated is an aggregate over frames.
//
// An accumulator works on a batch of groups, but each frame follows from the one
// before. So the frames are cut into lanes, each of which is a group, and all lanes
// take a step together: rows enter and leave each, and all results are read at once.
// If frames begin with the partition, a lane starts from the state of the rows before it.
type aggregated struct {
	framer   framer
	result   types.Type
	method   aggregate.Method
	args     []int
	required int // how many of the first args leave out a row by being NULL
	filter   int
	// afresh says that no row can leave, so that each frame has a lane of its own.
	afresh bool
	// pivots says that no row can leave either, but that each lane has a pivot.
	pivots bool
	// lanes has a group for each lane, and prefixes one for each run.
	lanes, prefixes feeder
}

func (e *Evaluator) newAggregate(call plan.OverCall) *aggregated {
	f, frame := call.Aggregate, call.Frame
	a := &aggregated{framer: e.newFramer(frame), result: call.Result.Typ, filter: e.input(call.Filter), required: len(call.Args) - f.Nullable}
	for _, arg := range call.Args {
		a.args = append(a.args, e.input(arg))
	}
	shrinks := !frame.Start.Unbounded || frame.Exclude != plan.ExcludeNothing
	narrow := frame.Unit == plan.Rows && !frame.Start.Unbounded && !frame.End.Unbounded && a.framer.end.steps-a.framer.start.steps < maxRecomputedRows
	a.afresh = shrinks && (narrow || f.OrderMatters)
	use := aggregate.Call{Args: expr.TypesOf(call.Args), Result: a.result, Distinct: call.Distinct, InOrder: true, Zone: e.env.Zone, Env: e.env, Pos: call.Pos}
	if a.method = f.MethodFor(use); shrinks && !a.afresh {
		use.Retractions = true
		retracting := f.MethodFor(use)
		if a.pivots = retracting.Holistic && !a.method.Holistic && frame.Exclude == plan.ExcludeNothing; !a.pivots {
			a.method = retracting
		}
	}
	a.lanes = feeder{Accumulator: a.method.New(), ctx: e.env.Context}
	a.prefixes = feeder{Accumulator: a.method.New(), ctx: e.env.Context}
	e.SeesTies = e.SeesTies || f.OrderMatters
	e.CarryGrows = e.CarryGrows || frame.Start.Unbounded && a.method.Holistic
	return a
}

// lane goes through the frames from next up to end, all of one run.
type lane struct {
	run, next, end int32
	holds          frame
}

func (a *aggregated) evaluate(s *segment) (*vector.Vector, error) {
	a.lanes.args, a.lanes.counts = s.Pick(a.args), a.countedRows(s)
	a.prefixes.args, a.prefixes.counts = a.lanes.args, a.lanes.counts
	carries := make([][]byte, len(s.Runs))
	for r := 0; r < len(carries) && a.framer.Start.Unbounded; r++ {
		carries[r] = s.Runs[r].takeValues(len(a.method.State))
	}
	if err := a.addCarries(s, carries); err != nil {
		return nil, err
	}

	frames := a.framer.frames(s)
	s.refs = reuse(s.refs, len(frames))
	refs, results := s.refs, []*vector.Vector{}
	drive := a.drive
	if a.pivots {
		drive = a.drivePivoted
	}
	reached, err := a.loadPrefixes(s, carries)
	for lanes := range slices.Chunk(a.cut(s, frames), maxLanes) {
		a.lanes.empty(len(lanes))
		if err == nil && a.framer.Start.Unbounded {
			err = a.seed(lanes, frames, carries, reached)
		}
		if err == nil {
			results, err = drive(lanes, frames, refs, results)
		}
	}
	if err != nil {
		return nil, err
	}
	return vector.Interleave(a.result, results, refs), nil
}

// countedRows returns the rows that pass the filter and lack no argument, or nil if that is all.
func (a *aggregated) countedRows(s *segment) vector.Bitmap {
	valid := vector.AllValid(s.Len, s.Pick(a.args[:a.required]).Columns...)
	if a.filter >= 0 {
		return vector.OfBools(s.Len, s.Columns[a.filter].True(), valid).True()
	}
	return vector.Bitmap(valid)
}

// cut divides frames into lanes, each long enough to pay for its start.
func (a *aggregated) cut(s *segment, frames []frame) (lanes []lane) {
	var at int32
	lanes = make([]lane, 0, len(s.Runs))
	for r, run := range s.Runs {
		for end := at + run.To - run.From; at < end; {
			l, steps := lane{run: int32(r), next: at}, int32(laneSteps)
			switch {
			case a.pivots:
				steps, at = 0, pivotedEnd(frames, at, end)
			case a.afresh:
				steps = 1
			case !a.framer.Start.Unbounded:
				steps = max(steps, frames[at].width())
			case a.method.Holistic:
				steps = math.MaxInt32
			}
			for ; steps > 0 && at < end; steps-- {
				at = skipEqual(frames, at, end)
			}
			l.end = at
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// skipEqual returns the first frame before end that is not frames[at].
func skipEqual(frames []frame, at, end int32) int32 {
	for at++; at < end && frames[at][0] == frames[at-1][0] && frames[at] == frames[at-1]; {
		at++
	}
	return at
}

// drive takes lanes to their ends. It adds their results to results, and notes in refs where each frame's is.
func (a *aggregated) drive(lanes []lane, frames []frame, refs []vector.Ref, results []*vector.Vector) ([]*vector.Vector, error) {
	parts := a.framer.parts()
	for active := vector.Range(0, len(lanes)); len(active) > 0; {
		for i, group := range active {
			l := &lanes[group]
			for part, now := range frames[l.next][:parts] {
				a.lanes.move(group, l.holds[part], now)
				l.holds[part] = now
			}
			for end := skipEqual(frames, l.next, l.end); l.next < end; l.next++ {
				refs[l.next] = vector.Ref{Source: int32(len(results)), Row: int32(i)}
			}
		}
		if err := a.lanes.flush(); err != nil {
			return nil, err
		}
		result, err := a.lanes.Result(active)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
		active = slices.DeleteFunc(active, func(group int32) bool { return lanes[group].next == lanes[group].end })
	}
	return results, nil
}

// loadPrefixes starts each run's prefix from its carry, and returns the row that each has reached.
func (a *aggregated) loadPrefixes(s *segment, carries [][]byte) (reached []int32, _ error) {
	if !a.framer.Start.Unbounded {
		return nil, nil
	}
	a.prefixes.empty(len(s.Runs))
	var carrying []int32
	for r, run := range s.Runs {
		if reached = append(reached, run.Start); len(carries[r]) > 0 {
			carrying = append(carrying, int32(r))
		}
	}
	if len(carrying) == 0 {
		return reached, nil
	}
	states := codec.DecodeRows(a.method.State, len(carrying), func(i int) []byte { return carries[carrying[i]] })
	return reached, a.prefixes.Merge(carrying, states.Columns)
}

// extendPrefixes takes the runs' prefixes to each of stops, which are in order. visit
// gets the states at some of them, and their indexes. No run is among those twice.
func (a *aggregated) extendPrefixes(stops []Mark, reached []int32, visit func(stops []int32, states []*vector.Vector) error) error {
	var round []int32
	for i, stop := range stops {
		if i == 0 || stop.Run != stops[i-1].Run {
			round = append(round, int32(i))
		}
	}
	for len(round) > 0 {
		runs := make([]int32, len(round))
		var following []int32
		for i, at := range round {
			stop := stops[at]
			a.prefixes.feed(stop.Run, span{reached[stop.Run], stop.Row}, 1)
			runs[i], reached[stop.Run] = stop.Run, stop.Row
			if int(at)+1 < len(stops) && stops[at+1].Run == stop.Run {
				following = append(following, at+1)
			}
		}
		if err := a.prefixes.flush(); err != nil {
			return err
		}
		if err := visit(round, a.prefixes.State(runs)); err != nil {
			return err
		}
		round = following
	}
	return nil
}

// seed gives each lane the rows before the first that it has to add itself.
func (a *aggregated) seed(lanes []lane, frames []frame, carries [][]byte, reached []int32) error {
	var stops []Mark
	var groups []int32
	for group := range lanes {
		l := &lanes[group]
		if first := l.next == 0 || group > 0 && lanes[group-1].run != l.run; first && len(carries[l.run]) == 0 {
			continue
		}
		l.holds[0] = frames[l.next][0]
		stops, groups = append(stops, Mark{Run: l.run, Row: l.holds[0].end}), append(groups, int32(group))
	}
	return a.extendPrefixes(stops, reached, func(round []int32, states []*vector.Vector) error {
		return a.lanes.Merge(vector.Gather(groups, round), states)
	})
}

func (a *aggregated) addCarries(s *segment, carries [][]byte) error {
	if len(s.Marks) == 0 || !a.framer.Start.Unbounded {
		return nil
	}
	reached, err := a.loadPrefixes(s, carries)
	if err != nil {
		return err
	}
	return a.extendPrefixes(s.Marks, reached, func(round []int32, states []*vector.Vector) error {
		for i, at := range round {
			s.Marks[at].Carry = codec.AppendRow(s.Marks[at].Carry, states, i)
		}
		return nil
	})
}
