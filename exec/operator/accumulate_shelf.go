package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// Save implements state.Values.
func (a *accumulate) Save(slots []state.Slot, out *codec.Encoded) { a.calls.save(slots, out) }

// Load implements state.Values.
func (a *accumulate) Load(slots []state.Slot, saved *codec.Encoded) error {
	a.calls.grow(a.table.Cap())
	if err := a.calls.load(slots, saved); err != nil || a.spilled == nil {
		return err
	}
	return a.loadChanges(slots)
}

// units returns those of groups. They are valid until the next change.
func (a *accumulate) units(slots []state.Slot) []state.Unit {
	units := make([]state.Unit, len(slots))
	if a.integers != nil {
		keys := a.encode(a.integers.keys(slots))
		for i := range units {
			units[i] = state.UnitOf(keys.At(i))
		}
		return units
	}
	for i, slot := range slots {
		if i > 0 && slot == slots[i-1] {
			units[i] = units[i-1]
		} else {
			units[i] = a.table.Unit(slot)
		}
	}
	return units
}

func (a *accumulate) checkpoint(w state.Writer) error {
	if w == nil {
		return nil
	}
	for _, d := range a.distinct {
		d.save()
		if err := d.Checkpoint(w); err != nil {
			return err
		}
	}
	return a.table.Checkpoint(w)
}

// isOver reports the operator's memory to the budget.
func (a *accumulate) isOver() bool {
	size := a.calls.size() + a.earlierSize + a.changes.touched.Size() + state.SizeOf(a.changes.before)
	if a.integers != nil {
		size += a.integers.size()
	}
	for _, d := range a.distinct {
		size += d.size()
	}
	return a.table.Over(size)
}

// fit evicts the groups if the budget says so.
func (a *accumulate) fit() error {
	if !a.isOver() {
		return nil
	}
	if err := a.evict(); err != nil {
		return err
	}
	return a.addTotals()
}

func (a *accumulate) evict() (err error) {
	if a.node.Emit == plan.OnChange && len(a.node.Calls) == 0 {
		// These rows are only ever added, so the barrier would emit the same.
		if err := a.emitChanges(); err != nil {
			return err
		}
	}
	if a.spilled == nil && (a.merges() || len(a.changes.before) > 0) {
		if a.spilled, err = a.scope.NewScratchShelf(); err != nil {
			return err
		}
		if a.merges() {
			a.spilled.ScanOnly()
		}
	}
	for _, d := range a.distinct {
		d.save()
		if err := d.Evicted(); err != nil {
			return err
		}
	}
	if a.merges() {
		a.spillStates()
	} else {
		a.spillChanges()
	}
	// One shelf's buffer is free before the other's fills.
	if a.spilled != nil {
		err = a.spilled.Evicted()
	}
	if err == nil && !a.merges() {
		err = a.table.Evict()
	}
	if err != nil {
		return err
	}
	err = a.reset()
	a.isOver()
	return err
}

// spillChanges puts aside the rows that the changed groups had at the last barrier: a 1 and the row, or
// nothing for none. To emit the changes now would show, and perhaps fail on, a state that the input never had.
func (a *accumulate) spillChanges() {
	var value []byte
	for i, slot := range a.changes.touched.Drain() {
		if value = value[:0]; a.changes.before[i] != noRow {
			value = codec.AppendRow(append(value, 1), a.changes.earlier[a.changes.before[i].Source].Columns, int(a.changes.before[i].Row))
		}
		a.spilled.Append(a.table.Unit(slot), value)
	}
}

// loadChanges takes back into memory what spillChanges has of groups that have just been loaded.
func (a *accumulate) loadChanges(slots []state.Slot) error {
	units := a.units(slots)
	var rows codec.Encoded
	err := a.spilled.LoadLatest(units, func(i int, _, value []byte) error {
		before := noRow
		if len(value) > 0 {
			before = vector.Ref{Source: int32(len(a.changes.earlier)), Row: int32(rows.Len())}
			rows.Add(value[1:])
		}
		if touched := a.changes.touched.Add(slots[i : i+1]); len(a.calls.held) > 0 {
			a.table.Touch(touched) // the barrier may give it a held result
		}
		a.changes.before = append(a.changes.before, before)
		if !a.draining {
			a.spilled.Drop(units[i])
		}
		return nil
	})
	if rows.Len() > 0 {
		earlier := codec.DecodeRows(a.resultTypes, rows.Len(), rows.At)
		a.changes.earlier, a.earlierSize = append(a.changes.earlier, earlier), a.earlierSize+earlier.Size()
	}
	return err
}

// emitSpilledChanges emits the changes of the groups that have left memory in this epoch.
func (a *accumulate) emitSpilledChanges() error {
	if a.spilled == nil || !a.spilled.Cold() {
		return nil
	}
	a.draining = true
	defer func() {
		a.draining = false
		a.spilled.Clear()
	}()
	return a.spilled.Units(func(units []state.Unit) error {
		if err := a.table.Fetch(units); err != nil {
			return err
		}
		if err := a.emitChanges(); err != nil {
			return err
		}
		return a.fit()
	})
}

// finish emits every group, as the input of a plain SELECT has ended.
func (a *accumulate) finish() (err error) {
	switch {
	case a.spilled != nil:
		err = a.mergeSpilled()
	case a.table.Shelf().Cold():
		if err = a.evict(); err == nil {
			err = a.table.Shelf().Units(func(units []state.Unit) error {
				if err := a.table.Fetch(units); err != nil {
					return err
				}
				return a.emitAll()
			})
		}
	default:
		err = a.emitAll()
	}
	a.table.Shelf().Clear()
	a.isOver()
	return err
}

// emitAll emits the groups in memory, and forgets them.
func (a *accumulate) emitAll() error {
	if err := a.emitGroups(a.groups(), 1); err != nil {
		return err
	}
	return a.reset()
}

// merges reports whether a group may start afresh after each eviction, as its states can be merged at the end. Then nothing is looked up.
func (a *accumulate) merges() bool {
	return a.node.Emit == plan.AtEnd && !slices.ContainsFunc(a.node.Calls, func(c plan.Accumulation) bool {
		return c.Func.User != nil && c.Method.FollowsInput
	})
}

// spillStates appends to each group's unit a row of its keys and states.
func (a *accumulate) spillStates() {
	const groupsAtATime = 256
	var row []byte
	for slots := range slices.Chunk(a.groups(), groupsAtATime) {
		columns := a.keys(slots).Columns
		for _, c := range a.calls.calls {
			columns = append(columns, c.State(slots)...)
		}
		rows := codec.RowsOf(columns)
		for i, u := range a.units(slots) {
			row = rows.Append(row[:0], i)
			a.spilled.Append(u, row)
		}
	}
}

// mergeSpilled emits the groups that spillStates has written.
func (a *accumulate) mergeSpilled() error {
	if err := a.evict(); err != nil {
		return err
	}
	for _, d := range a.distinct {
		if err := d.replay(); err != nil {
			return err
		}
	}
	if err := a.evict(); err != nil {
		return err
	}
	defer a.spilled.Clear()
	rowTypes := slices.Clone(a.keyTypes)
	for _, c := range a.calls.calls {
		rowTypes = append(rowTypes, c.stateTypes...)
	}
	var rows codec.Encoded
	merge := func() error {
		defer rows.Reset()
		b := codec.DecodeRows(rowTypes, rows.Len(), rows.At)
		slots, err := a.upsert(vector.Batch{Columns: b.Columns[:len(a.keyTypes)], Len: b.Len})
		if err == nil {
			_, err = mergeStates(a.calls.calls, slots, b.Columns[len(a.keyTypes):])
		}
		return err
	}
	full := false
	return a.spilled.ScanUnits(func(_ state.Unit, _, value []byte) error {
		if rows.Add(value); rows.Len() < a.task.BatchRows && rows.Size() < transferBytes {
			return nil
		}
		full = true
		return merge()
	}, func(last bool) error {
		if !full && !last {
			return nil
		}
		if full = false; rows.Len() > 0 {
			if err := merge(); err != nil {
				return err
			}
		}
		return a.emitAll()
	})
}

// transferBytes is how many bytes of rows from a shelf make a batch, however few they are.
const transferBytes = 1 << 20
