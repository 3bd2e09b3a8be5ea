package operator

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// upsert keeps the latest row of each key.
type upsert struct {
	*keyedRows
	live     bool
	output   []int
	deleted  int
	incoming codec.Encoded
	emptied  state.SlotSet
	// watermark is held back by an operator that is not live, until it has given its rows.
	watermark int64
}

func newUpsert(n *plan.Upsert, task *Task, next dataflow.Sink) (*upsert, error) {
	rows, err := newKeyedRows(n, n.Key, task, next)
	return &upsert{
		keyedRows: rows, live: n.Live, output: Positions(n.Input, n.Columns()...), deleted: position(n.Input, n.Deleted), watermark: dataflow.StartOfTime,
	}, err
}

func (u *upsert) Push(b vector.Batch) error {
	deleted := b.Columns[u.deleted].Bools()
	b = b.Pick(u.output)
	slots, added, err := u.find(b)
	if err != nil {
		return err
	}
	if !u.live {
		u.hold(vector.Gather(slots, added))
	}
	u.incoming.Reset()
	u.incoming.AddRows(b.Columns, b.Len)
	onlyAdds := len(added) == b.Len && deleted.Count(b.Len) == 0
	for i, slot := range slots {
		var row []byte
		if !deleted.Get(i) {
			row = u.incoming.At(i)
		}
		if u.live && !onlyAdds {
			u.noteChange(u.rows[slot], row)
		}
		if row != nil {
			u.set(slot, row)
		} else {
			u.unset(slot)
			u.emptied.Add(slots[i : i+1])
		}
	}
	u.table.Remove(slices.DeleteFunc(u.emptied.Drain(), func(slot state.Slot) bool { return u.rows[slot] != nil }))
	if u.live && onlyAdds {
		return cmp.Or(emit(u.Sink, b), u.fit())
	}
	return cmp.Or(u.flush(), u.fit())
}

func (u *upsert) noteChange(before, after []byte) {
	if bytes.Equal(before, after) {
		return
	}
	if before != nil {
		u.add(before, -1)
	}
	if after != nil {
		u.add(after, 1)
	}
}

func (u *upsert) Advance(watermark int64) error {
	if u.watermark = watermark; !u.live {
		return nil
	}
	return u.Sink.Advance(watermark)
}

func (u *upsert) Barrier(b dataflow.Barrier) error {
	if !u.live && b.Final {
		if err := u.release(1); err != nil {
			return err
		}
		if err := u.Sink.Advance(u.watermark); err != nil {
			return err
		}
	}
	return u.keyedRows.Barrier(b)
}
