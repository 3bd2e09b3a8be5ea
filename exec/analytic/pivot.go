package analytic

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/vector"
)

// An aggregate such as max can only take rows back by keeping them all. Its frames are
// cut so that those of a lane share a point, the pivot. A frame's state is then merged
// from two that only ever grow: back from the pivot to its start, and on to its end.

// Lanes move together up to pivotedFrames, which stay in a core's cache, but fewer than minPivotedLanes do not pay for a step.
const pivotedFrames, minPivotedLanes = 1 << 14, 128

// pivotedEnd returns the first frame from at on that starts after the end of frames[at].
func pivotedEnd(frames []frame, at, end int32) int32 {
	for pivot := frames[at][0].end; at < end && frames[at][0].start <= pivot; {
		at++
	}
	return at
}

// drivePivoted is drive for lanes that have a pivot.
func (a *aggregated) drivePivoted(lanes []lane, frames []frame, refs []vector.Ref, results []*vector.Vector) ([]*vector.Vector, error) {
	for len(lanes) > 0 {
		n := min(len(lanes), minPivotedLanes)
		for n < len(lanes) && lanes[n].end-lanes[0].next <= pivotedFrames {
			n++
		}
		var err error
		if results, err = a.mergeHalves(lanes[:n], frames, refs[lanes[0].next:lanes[n-1].end], results); err != nil {
			return nil, err
		}
		lanes = lanes[n:]
	}
	return results, nil
}

func (a *aggregated) mergeHalves(lanes []lane, frames []frame, refs []vector.Ref, results []*vector.Vector) ([]*vector.Vector, error) {
	var states [2][]vector.Batch
	places := [2][]vector.Ref{refs, make([]vector.Ref, len(refs))}
	for side := range states {
		var err error
		if states[side], err = a.halfStates(lanes, frames, places[side], side == 0); err != nil {
			return nil, err
		}
	}
	all := vector.Range(0, min(feedRows, len(refs)))
	for start := 0; start < len(refs); start += feedRows {
		end := min(start+feedRows, len(refs))
		groups := all[:end-start]
		a.lanes.empty(len(groups))
		for side := range states {
			if err := a.lanes.Merge(groups, vector.InterleaveBatches(states[side], places[side][start:end]).Columns); err != nil {
				return nil, err
			}
		}
		result, err := a.lanes.Result(groups)
		if err != nil {
			return nil, err
		}
		for _, row := range groups {
			refs[start+int(row)] = vector.Ref{Source: int32(len(results)), Row: row}
		}
		results = append(results, result)
	}
	return results, nil
}

// halfStates returns, for each frame of lanes, the state of its rows before the pivot if back is set, and otherwise of the rest. It notes in refs where each is.
func (a *aggregated) halfStates(lanes []lane, frames []frame, refs []vector.Ref, back bool) ([]vector.Batch, error) {
	first, reached := lanes[0].next, make([]int32, len(lanes))
	for group, l := range lanes {
		reached[group] = frames[l.next][0].end
	}
	var states []vector.Batch
	a.lanes.empty(len(lanes))
	for step, active := int32(0), vector.Range(0, len(lanes)); len(active) > 0; step++ {
		for i, group := range active {
			at := lanes[group].next + step
			if back {
				at = lanes[group].end - 1 - step
			}
			edge := frames[at][0].end
			if back {
				edge = frames[at][0].start
			}
			a.lanes.feed(group, span{min(edge, reached[group]), max(edge, reached[group])}, 1)
			reached[group], refs[at-first] = edge, vector.Ref{Source: step, Row: int32(i)}
		}
		if err := a.lanes.flush(); err != nil {
			return nil, err
		}
		states = append(states, vector.Batch{Columns: a.lanes.State(active), Len: len(active)})
		active = slices.DeleteFunc(active, func(group int32) bool { return lanes[group].next+step+1 == lanes[group].end })
	}
	return states, nil
}
