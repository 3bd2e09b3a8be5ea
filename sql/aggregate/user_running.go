package aggregate

import (
	"encoding/binary"
	"strings"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// smallState is the size up to which a state is cheap enough to load and save for each batch.
const smallState = 1 << 10

var runningState = []types.Type{types.Text, types.Bytea}

// running keeps each group's state, and not its rows.
//
// A fold loads and saves the whole state. So the rows for a large one wait until they are as large as
// it is, or until its result is read, which keeps the work in proportion to the rows however the state grows.
type running struct {
	perGroup[runningGroup]
	call userCall
	// places holds, during a fold, one more than the index of each group's run.
	places []int32
}

type runningGroup struct {
	// state is empty before the first row, and NULL after a failure that was set aside.
	state types.Datum
	// backlog has the weight and then the values of each row that waits.
	backlog []byte
}

func (r *running) Add(groups []int32, args vector.Batch) error {
	var now, due []int32
	for i, g := range groups {
		group := &r.states[g]
		size, before := len(group.state.Bytes), len(group.backlog)
		if size <= smallState {
			now = append(now, int32(i))
			continue
		}
		group.backlog = codec.AppendRow(binary.AppendVarint(group.backlog, args.Weights.At(i)), args.Columns, i)
		if before < size && len(group.backlog) >= size {
			due = append(due, g)
		}
	}
	if err := r.advance(vector.Gather(groups, now), args.Keep(now)); err != nil {
		return err
	}
	return r.catchUp(due)
}

// catchUp folds in the rows that wait for groups.
func (r *running) catchUp(groups []int32) error {
	var owners []int32
	var weights vector.Weights
	var rows [][]byte
	for i, g := range groups {
		for rest := r.states[g].backlog; len(rest) > 0; {
			weight, size := binary.Varint(rest)
			owners, weights, rest = append(owners, g), append(weights, weight), rest[size:]
			row := rest
			for range r.call.Args {
				_, rest = codec.ReadValue(rest)
			}
			rows = append(rows, row[:len(row)-len(rest)])
		}
		r.states[g].backlog = nil
		// A fold takes a bounded number of rows, unless one group has more.
		if len(rows) < foldRows && i+1 < len(groups) || len(rows) == 0 {
			continue
		}
		args := codec.DecodeRows(r.call.Args, len(rows), func(i int) []byte { return rows[i] })
		args.Weights = weights
		if err := r.advance(owners, args); err != nil {
			return err
		}
		owners, weights, rows = nil, nil, nil
	}
	return nil
}

// foldRows is how many waiting rows go into one fold.
const foldRows = 4096

// advance folds row i of args into the state of groups[i].
func (r *running) advance(groups []int32, args vector.Batch) error {
	r.places = vector.Extend(r.places, len(r.states))
	var runs []Run
	var touched []int32
	for i, g := range groups {
		state := r.states[g].state
		if state.Null {
			continue
		}
		if r.places[g] == 0 {
			runs, touched = append(runs, Run{State: state.Bytes}), append(touched, g)
			r.places[g] = int32(len(runs))
		}
		run := &runs[r.places[g]-1]
		for range max(args.Weights.At(i), -args.Weights.At(i)) {
			run.Rows = append(run.Rows, int32(i))
		}
	}
	for _, g := range touched {
		r.places[g] = 0
	}
	states, err := r.call.fold(runs, args, false)
	if err != nil {
		return err
	}
	for i, g := range touched {
		r.states[g].state = owned(states.Datum(i))
	}
	return nil
}

func owned(d types.Datum) types.Datum {
	return types.Datum{Null: d.Null, Bytes: strings.Clone(d.Bytes)}
}

func (r *running) State(groups []int32) []*vector.Vector {
	return []*vector.Vector{
		vector.Collect(types.Text, len(groups), func(i int) types.Datum { return r.states[groups[i]].state }),
		vector.Collect(types.Bytea, len(groups), func(i int) types.Datum { return types.NewString(vector.View(r.states[groups[i]].backlog)) }),
	}
}

// Merge replaces states. Rows are never combined early, so it is only asked to fill empty groups.
func (r *running) Merge(groups []int32, states []*vector.Vector) error {
	for i, g := range groups {
		r.states[g] = runningGroup{state: owned(states[0].Datum(i)), backlog: []byte(states[1].Datum(i).Bytes)}
	}
	return nil
}

func (r *running) Result(groups []int32) (*vector.Vector, error) {
	if err := r.catchUp(groups); err != nil {
		return nil, err
	}
	const failed, finished = 0, 1
	runs, refs := make([]Run, 0, len(groups)), make([]vector.Ref, len(groups))
	for i, g := range groups {
		if state := r.states[g].state; !state.Null {
			refs[i], runs = vector.Ref{Source: finished, Row: int32(len(runs))}, append(runs, Run{State: state.Bytes})
		}
	}
	results, err := r.call.fold(runs, vector.FromRows(r.call.Args, nil), true)
	if err != nil {
		return nil, err
	}
	return vector.Interleave(r.call.Result, []*vector.Vector{failed: vector.Constant(r.call.Result, types.Null, 1), finished: results}, refs), nil
}

func (r *running) Size() int {
	return sizeOf(r.places) + r.sizeWith(func(g *runningGroup) int { return len(g.state.Bytes) + cap(g.backlog) })
}
