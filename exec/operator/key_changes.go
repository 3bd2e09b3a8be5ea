package operator

import (
	"cmp"
	"strings"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// keyChanges relies on its input to give all that an epoch takes back before all that it adds. It holds each row
// that is taken back until another takes its key, or else until the barrier, where the key is deleted.
type keyChanges struct {
	*keyedRows
	node     *plan.KeyChanges
	task     *Task
	incoming codec.Encoded
	// keepsKeys is off under a time to live, since an operator that has forgotten a row gives its key again.
	keepsKeys bool
	settled   state.SlotSet
}

func newKeyChanges(n *plan.KeyChanges, task *Task, next dataflow.Sink) (*keyChanges, error) {
	rows, err := newKeyedRows(n, n.Key, task, next)
	return &keyChanges{keyedRows: rows, node: n, task: task, keepsKeys: n.Checks && task.StateTTL == 0}, err
}

func (k *keyChanges) Push(b vector.Batch) error {
	slots, added, err := k.find(b)
	if err != nil {
		return err
	}
	takesBack := b.Weights.At(0) < 0
	if takesBack || k.node.Paired {
		k.incoming.Reset()
		k.incoming.AddRows(b.Columns, b.Len)
	}
	if takesBack {
		for i, slot := range slots {
			k.set(slot, k.incoming.At(i))
		}
		k.hold(slots)
		return k.fit()
	}
	for i, slot := range slots {
		before, isNew := k.rows[slot], len(added) > 0 && int(added[0]) == i
		if isNew {
			added = added[1:]
		}
		if k.node.Checks && (b.Weights.At(i) > 1 || !isNew && before == nil) {
			return k.duplicate(b, i)
		}
		if k.node.Paired {
			if before != nil {
				k.add(before, -1)
			}
			k.add(k.incoming.At(i), 1)
		}
		k.unset(slot)
	}
	if k.table.Unschedule(slots); !k.keepsKeys {
		k.settled.Add(slots)
		k.table.Remove(k.settled.Drain())
	}
	if k.node.Paired {
		return cmp.Or(k.flush(), k.fit())
	}
	b.Weights = nil
	return cmp.Or(emit(k.Sink, b), k.fit())
}

func (k *keyChanges) duplicate(b vector.Batch, row int) error {
	var values []string
	for _, column := range b.Pick(k.keyColumns).Columns {
		value := "null"
		if !column.IsNull(row) {
			value = string(textform.Append(nil, column.Type(), column.Datum(row), k.task.Eval.Env.Zone))
		}
		values = append(values, value)
	}
	key := expr.FormatList(k.node.Key)
	return sqlerr.New(sqlerr.UniqueViolation, "the sink's key (%s) is not unique in the result of its query", key).
		WithDetail("Key (%s)=(%s) has more than one row.", key, strings.Join(values, ", ")).
		WithHint("Give the option key all the columns that tell rows apart, such as those of GROUP BY.")
}

func (k *keyChanges) Barrier(b dataflow.Barrier) error {
	if err := k.release(-1); err != nil {
		return err
	}
	return k.keyedRows.Barrier(b)
}
