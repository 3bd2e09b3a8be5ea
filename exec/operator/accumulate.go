package operator

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// accumulate holds the groups of an aggregation. Unless its key is exact, an entry's payload is its key columns as a row.
type accumulate struct {
	node  *plan.Accumulate
	next  dataflow.Sink
	task  *Task
	scope state.Scope

	keyColumns []int
	keyTypes   []types.Type
	exactKeys  bool
	encoded    codec.Encoded
	route      []byte
	table      *state.Keyed
	integers   *integerGroups // unless it is nil, it has the groups and table has none
	calls      *accumulators
	*savedItems
	distinct []*distinctShelf
	timing   timing
	// totals are the groups that are there even without rows.
	totals []state.Slot
	// spilled is where a plain SELECT has put partial states, or else plan.OnChange the rows that it has yet to take back. It may be nil.
	spilled *state.Shelf

	// The rest is for plan.OnChange, which holds back changes, and so the watermark, until a barrier.
	changes     pendingChanges
	earlierSize int
	resultTypes []types.Type
	watermark   int64
	// draining says that each group in spilled is being read for the last time.
	draining bool
}

func newAccumulate(n *plan.Accumulate, task *Task, next dataflow.Sink) (_ *accumulate, err error) {
	a := &accumulate{
		node: n, next: next, task: task, scope: task.Scope(n), watermark: dataflow.StartOfTime,
		keyColumns: Positions(n.Input, n.Keys...), keyTypes: expr.TypesOf(n.Keys), resultTypes: expr.TypesOf(n.Columns()[len(n.Keys):]),
		timing: newTiming(n.Clock, n.Emit == plan.OnChange && len(n.Keys) > 0, task),
	}
	a.exactKeys = codec.KeysAreExact(a.keyTypes)
	if a.table, err = state.NewKeyed(a.scope, a); err != nil {
		return nil, err
	}
	if n.Routed < len(n.Keys) {
		a.table.Route = a.routedKey
	}
	if err := a.reset(); err != nil {
		return nil, err
	}
	return a, a.addTotals()
}

// reset starts with no group in memory.
func (a *accumulate) reset() error {
	a.table.Forget()
	a.calls, a.changes, a.earlierSize, a.totals = newAccumulators(&a.node.Grouping, a.task.Eval.Env), pendingChanges{}, 0, nil
	if a.node.Emit == plan.OnChange {
		a.calls.holdResults(&a.node.Grouping)
	}
	if a.merges() {
		a.integers = newIntegerGroups(a.node.Keys)
	}
	a.savedItems = newSavedItems(a.table, a.calls)
	for i, d := range a.calls.distinct {
		if i == len(a.distinct) {
			shelf, err := a.scope.NewShelf(byte(1 + i))
			if err != nil {
				return err
			}
			if a.merges() {
				shelf.ScanOnly()
			}
			a.distinct = append(a.distinct, &distinctShelf{Shelf: shelf, of: a})
		}
		d.linked = a.timing != timing{}
		a.distinct[i].attach(d)
	}
	return nil
}

// addTotals brings in this task's groups that exist before any row does.
func (a *accumulate) addTotals() (err error) {
	keys := vector.Batch{Len: 1}
	if len(a.keyTypes) > 0 {
		keys = vector.FromRows(a.keyTypes, a.node.Totals)
		encoded := a.encode(keys)
		keys = keys.Keep(slices.DeleteFunc(vector.Range(0, keys.Len), func(row int32) bool {
			return !a.scope.Share.Owns(state.GroupOf(encoded.At(int(row))))
		}))
	}
	a.totals, err = a.upsert(keys)
	a.table.Unschedule(a.totals)
	return err
}

// routedKey returns the key by which the rows of a group came to this task.
func (a *accumulate) routedKey(key, row []byte) []byte {
	if a.exactKeys {
		return codec.KeyPrefix(a.keyTypes[:a.node.Routed], key)
	}
	a.route = a.route[:0]
	for _, t := range a.keyTypes[:a.node.Routed] {
		var value types.Datum
		value, row = codec.ReadValue(row)
		a.route = codec.AppendKey(a.route, t, value, codec.Order{})
	}
	return a.route
}

func (a *accumulate) Push(b vector.Batch) error {
	slots, err := a.upsert(b.Pick(a.keyColumns))
	if err == nil && a.node.Emit == plan.OnChange {
		err = a.changes.remember(slots, a.earlierResults)
	}
	if err != nil {
		return err
	}
	if a.timing.ttl != 0 {
		if a.table.Unschedule(a.totals); a.node.Counted {
			kept := a.withoutForgotten(slots, b)
			slots, b = vector.Gather(slots, kept), b.Keep(kept)
		}
	}
	if err := a.calls.add(slots, b); err != nil {
		return err
	}
	return a.fit()
}

// withoutForgotten returns the rows of b other than retractions from groups that have nothing to take back, as they have expired.
func (a *accumulate) withoutForgotten(slots []state.Slot, b vector.Batch) (kept []int32) {
	counter, weights := a.calls.calls[len(a.calls.calls)-1], b.Weights
	if counter.fromStates {
		weights = vector.Values[int64](b.Columns[counter.inputs[0]])
	}
	if !takesBack(weights) {
		return vector.Range(0, b.Len)
	}
	changes := map[state.Slot]int64{}
	for row, before := range vector.Values[int64](counter.State(slots)[0]) {
		if change := changes[slots[row]] + weights[row]; before+change >= 0 {
			changes[slots[row]], kept = change, append(kept, int32(row))
		}
	}
	return kept
}

// encode returns the key of each row, which is valid until the next call.
func (a *accumulate) encode(keys vector.Batch) *codec.Encoded {
	a.encoded.Reset()
	a.encoded.AddKeys(keys.Columns, nil, keys.Len)
	return &a.encoded
}

// upsert returns the group of each row of keys.
func (a *accumulate) upsert(keys vector.Batch) ([]state.Slot, error) {
	if a.integers != nil {
		slots := a.integers.upsert(keys)
		a.calls.grow(a.integers.index.Cap())
		return slots, nil
	}
	var payload func([]byte, int) []byte
	if !a.exactKeys {
		payload = codec.RowsOf(keys.Columns).Append
	}
	slots, added, err := a.table.Upsert(a.encode(keys), payload)
	a.calls.grow(a.table.Cap())
	a.timing.touch(a.table, a.timing.column(a.node.Keys, keys), slots, added)
	if a.node.Emit == plan.OnChange {
		a.changes.begin(vector.Gather(slots, added))
	}
	return slots, err
}

func (a *accumulate) Advance(watermark int64) (err error) {
	switch a.watermark = watermark; {
	case a.node.Emit == plan.OnChange:
		return nil
	case a.node.Clock != nil:
		err = a.end(1)
	case watermark == dataflow.EndOfTime:
		err = a.finish()
	}
	if err != nil {
		return err
	}
	return a.next.Advance(watermark)
}

// end removes the groups whose time is up. Unless weight is 0, it emits them first.
func (a *accumulate) end(weight int64) error {
	return a.timing.end(a.table, a.watermark, func(slots []state.Slot) error {
		if weight != 0 {
			if err := a.emitGroups(slots, weight); err != nil {
				return err
			}
		}
		return a.clear(slots)
	})
}

// groups returns every group in memory.
func (a *accumulate) groups() []state.Slot {
	if a.integers != nil {
		return vector.Range(0, a.integers.index.Cap())
	}
	return a.table.Slots()
}

func (a *accumulate) emitGroups(groups []state.Slot, weight int64) error {
	for slots := range slices.Chunk(groups, a.task.BatchRows) {
		results, present, err := a.results(slots)
		if err = cmp.Or(err, a.task.Eval.Env.Context.Err()); err != nil {
			return err
		}
		out := a.keys(slots).With(results.Columns...).Keep(present.Indices(len(slots)))
		if weight != 1 {
			out.Weights = slices.Repeat(vector.Weights{weight}, out.Len)
		}
		if err := emit(a.next, out); err != nil {
			return err
		}
	}
	return nil
}

func (a *accumulate) Barrier(b dataflow.Barrier) error {
	if a.node.Emit == plan.OnChange {
		if err := a.endEpoch(); err != nil {
			return err
		}
	}
	if err := a.checkpoint(b.State); err != nil {
		return err
	}
	if a.node.Emit != plan.AtEnd && !b.Final {
		// Another operator may have grown while this one had no rows.
		if err := a.fit(); err != nil {
			return err
		}
	}
	return a.next.Barrier(b)
}

func (a *accumulate) endEpoch() error {
	if err := a.emitChanges(); err != nil {
		return err
	}
	if err := a.emitSpilledChanges(); err != nil {
		return err
	}
	var weight int64
	if a.timing.ttl != 0 && a.node.Retracts() {
		weight = -1 // a key that comes again starts a new group, so the row of the old one must go
	}
	if err := a.end(weight); err != nil {
		return err
	}
	return a.next.Advance(a.watermark)
}

// emitChanges emits those of the groups in memory.
func (a *accumulate) emitChanges() error {
	gone, err := a.changes.flush(a.task.BatchRows, a.keys, a.results, a.next)
	if a.earlierSize = 0; err != nil || a.node.Clock != nil {
		return err // an empty group is freed with its window
	}
	defer a.table.Remove(gone)
	return a.clear(gone)
}

// clear empties groups that are about to be removed.
func (a *accumulate) clear(slots []state.Slot) error {
	if len(slots) == 0 {
		return nil
	}
	a.trackItems(false) // they go with their groups' units
	a.calls.clear(slots)
	a.trackItems(a.table.Shelf().Tracks())
	for _, d := range a.distinct {
		if err := d.dropGroups(slots); err != nil {
			return err
		}
	}
	return nil
}

func (a *accumulate) keys(slots []state.Slot) vector.Batch {
	if a.integers != nil {
		return a.integers.keys(slots)
	}
	if a.exactKeys {
		return codec.DecodeKeys(a.keyTypes, len(slots), func(i int) []byte { return a.table.Key(slots[i]) })
	}
	return codec.DecodeRows(a.keyTypes, len(slots), func(i int) []byte { return a.table.Payload(slots[i]) })
}

// earlierResults is results, for rows that are kept until the barrier.
func (a *accumulate) earlierResults(slots []state.Slot) (vector.Batch, vector.Bitmap, error) {
	rows, present, err := a.results(slots)
	a.earlierSize += rows.Size()
	return rows, present, err
}

// results returns the groups' output after their keys, and which of them have any rows.
func (a *accumulate) results(slots []state.Slot) (_ vector.Batch, present vector.Bitmap, _ error) {
	columns, err := a.calls.output(slots)
	present = vector.FullBitmap(len(slots))
	if a.node.Counted && err == nil {
		for i, rows := range vector.Values[int64](columns[len(columns)-1]) {
			if rows <= 0 && !slices.Contains(a.totals, slots[i]) {
				present.Clear(i)
			}
		}
		columns = columns[:len(columns)-1]
	}
	return vector.Batch{Columns: columns, Len: len(slots)}, present, err
}
