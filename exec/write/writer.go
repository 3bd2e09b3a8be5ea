// Package write applies the rows of an INSERT, an UPDATE, a DELETE or a COPY to a transaction.
package write

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/eval"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/table"
)

// Target is where a statement writes.
type Target struct {
	Writes *table.Writes
	// Stored is what the transaction's own writes lie over.
	Stored kv.Iterator
	// Number returns the first of n row numbers that no row has had.
	Number func(n int) (uint64, error)
	Eval   *eval.Context
	// Spill, unless it is nil, lets inserted rows leave memory. The statement then has no ON CONFLICT.
	Spill *kv.Spill
}

// Writer takes the batches of one statement's plan. It belongs to one goroutine at a time.
type Writer struct {
	Target
	bound *bind.Write
	// start marks the transaction as it was before the statement.
	start  int64
	prefix []byte

	generated                   []*eval.Program
	returning, conflict, revise *eval.Program
	// moved holds the rows whose primary key has changed. They go in once every old key is free.
	moved        []encodedRow
	keys, values codec.Encoded // scratch

	// Affected counts the rows written, and Returned holds what RETURNING made of them.
	Affected int64
	Returned []vector.Batch
}

type encodedRow struct{ key, row string }

// New returns a writer for a bound statement.
func New(bound *bind.Write, target Target) (_ *Writer, err error) {
	w := &Writer{Target: target, bound: bound, start: target.Writes.Mark(), prefix: table.Prefix(bound.Table)}
	compile := func(input []*expr.Column, cond expr.Expr, outputs ...expr.Expr) (program *eval.Program) {
		if err == nil {
			program, err = eval.Compile(target.Eval, input, cond, outputs)
		}
		return program
	}
	for _, generated := range bound.Generated {
		w.generated = append(w.generated, compile(bound.Columns, nil, generated.Expr))
	}
	if bound.Returning != nil {
		w.returning = compile(bound.Columns, nil, bound.Returning...)
	}
	if c := bound.Conflict; c != nil && c.Row != nil {
		both := slices.Concat(bound.Columns, c.Excluded)
		w.conflict, w.revise = compile(both, c.Where), compile(both, nil, c.Row...)
	}
	return w, err
}

// Push takes a batch of the plan: the Key, if the statement has one, and then the Row.
func (w *Writer) Push(b vector.Batch) error {
	if w.bound.Key == nil {
		return w.insert(b)
	}
	keys := b.Columns[0].Strings()
	var old []encodedRow
	var fresh []int32
	for i := range b.Len {
		// A join may bring a row more than once. As in PostgreSQL, the first time counts.
		key := strings.Clone(keys.At(i))
		if w.Writes.WrittenSince(w.start, key) {
			continue
		}
		row, found, err := w.Writes.Get(w.Stored, key)
		if err != nil {
			return err
		} else if !found {
			return table.Conflict(w.bound.Table)
		}
		w.Writes.Delete(key, row)
		old, fresh = append(old, encodedRow{key, row}), append(fresh, int32(i))
	}
	if w.bound.Row != nil {
		return w.replace(old, vector.Batch{Columns: b.Columns[1:], Len: b.Len}.Keep(fresh))
	}
	if w.returning == nil {
		return w.count(vector.Batch{Len: len(old)})
	}
	return w.count(w.decode(old))
}

// Finish is called after the last batch.
func (w *Writer) Finish() error {
	for _, moved := range w.moved {
		if _, taken, err := w.Writes.Get(w.Stored, moved.key); err != nil {
			return err
		} else if taken {
			return w.duplicate(moved.row)
		}
		w.Writes.Insert(moved.key, moved.row)
	}
	return w.Writes.EndLoad(w.Eval.Env.Context, w.Stored, w.duplicate)
}

// replace puts the rows of b in the place of old.
func (w *Writer) replace(old []encodedRow, b vector.Batch) error {
	b, rows, err := w.complete(b)
	if err != nil {
		return err
	}
	for i, r := range rows {
		if r.key == "" || r.key == old[i].key {
			w.Writes.Replace(old[i].key, old[i].row, r.row)
		} else {
			w.Writes.Delete(old[i].key, old[i].row)
			w.moved = append(w.moved, r)
		}
	}
	return w.count(b)
}

// load is insert for rows that do not stay in memory.
func (w *Writer) load(b vector.Batch) error {
	b, err := w.encode(b)
	if err != nil {
		return err
	}
	var number uint64
	numbered := len(w.bound.Table.Rows.Key) == 0
	if numbered {
		number, err = w.Number(b.Len)
	}
	key := slices.Clone(w.prefix)
	for i := 0; i < b.Len && err == nil; i++ {
		if key = append(key[:len(w.prefix)], w.keys.At(i)...); numbered {
			key = binary.BigEndian.AppendUint64(key, number+uint64(i))
		}
		err = w.Writes.Load(*w.Spill, key, w.values.At(i))
	}
	w.Affected += int64(b.Len)
	return err
}

func (w *Writer) insert(b vector.Batch) error {
	if w.Spill != nil && w.Writes.ShouldLoad(*w.Spill) {
		return w.load(b)
	}
	b, rows, err := w.complete(b)
	if err != nil {
		return err
	}
	if len(w.bound.Table.Rows.Key) == 0 {
		number, err := w.Number(b.Len)
		if err != nil {
			return err
		}
		for i, r := range rows {
			w.Writes.Insert(string(binary.BigEndian.AppendUint64(w.prefix, number+uint64(i))), r.row)
		}
		return w.count(b)
	}

	var inserted, conflicting []int32
	var existing []encodedRow
	for i, r := range rows {
		row, taken, err := w.Writes.Get(w.Stored, r.key)
		switch {
		case err != nil:
			return err
		case !taken:
			w.Writes.Insert(r.key, r.row)
			inserted = append(inserted, int32(i))
		case w.bound.Conflict == nil:
			return w.duplicate(r.row)
		case w.revise == nil:
		case w.Writes.WrittenSince(w.start, r.key):
			return errAffectedTwice
		default:
			existing, conflicting = append(existing, encodedRow{r.key, row}), append(conflicting, int32(i))
		}
	}
	if err := w.count(b.Keep(inserted)); err != nil || len(existing) == 0 {
		return err
	}
	return w.resolve(existing, b.Keep(conflicting))
}

var errAffectedTwice = sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
	WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")

// resolve runs DO UPDATE on the existing rows whose keys those of excluded have.
func (w *Writer) resolve(existing []encodedRow, excluded vector.Batch) error {
	both := w.decode(existing).With(excluded.Columns...)
	matches, err := w.conflict.Matches(both)
	if err != nil || len(matches) == 0 {
		return err
	}
	existing = vector.Gather(existing, matches)
	for _, old := range existing {
		if w.Writes.WrittenSince(w.start, old.key) {
			return errAffectedTwice
		}
		w.Writes.Delete(old.key, old.row)
	}
	revised, err := w.revise.Run(both.Keep(matches))
	if err != nil {
		return err
	}
	return w.replace(existing, revised)
}

// encode fills in the generated columns of b, checks its NULLs, and puts it in keys and values. Without a primary key, the keys are empty.
func (w *Writer) encode(b vector.Batch) (vector.Batch, error) {
	b.Columns = slices.Clone(b.Columns)
	for i, program := range w.generated {
		value, err := program.Run(b)
		if err != nil {
			return b, err
		}
		b.Columns[expr.IndexOf(w.bound.Columns, w.bound.Generated[i].Column)] = value.Columns[0]
	}
	keys, values := &w.keys, &w.values
	keys.Reset()
	values.Reset()
	values.AddRows(b.Columns, b.Len)
	for i, c := range w.bound.Columns {
		if valid := b.Columns[i].Validity(); valid != nil && w.bound.NotNull[c.ID] {
			return b, sqlerr.New(sqlerr.NotNullViolation,
				"null value in column %q of relation %q violates not-null constraint", c.Name, w.bound.Table.Name).
				WithDetail("Failing row contains %.1000s.", table.FormatRow(w.bound.Table.Columns, values.At(valid.FirstNull()), w.Eval.Env.Zone))
		}
	}
	keys.AddKeys(b.Pick(w.bound.Table.Rows.Key).Columns, nil, b.Len)
	return b, nil
}

// complete is encode for rows that the transaction keeps.
func (w *Writer) complete(b vector.Batch) (vector.Batch, []encodedRow, error) {
	if b.Len == 0 {
		return b, nil, nil
	}
	b, err := w.encode(b)
	if err != nil {
		return b, nil, err
	}
	keys, values := &w.keys, &w.values
	// They share one allocation of the exact size.
	kept := make([]byte, 0, values.Size()+keys.Size()+b.Len*len(w.prefix))
	keep := func(prefix, bytes []byte) string {
		kept = append(append(kept[len(kept):], prefix...), bytes...)
		return vector.View(kept)
	}
	rows := make([]encodedRow, b.Len)
	for i := range rows {
		if rows[i].row = keep(nil, values.At(i)); len(keys.At(i)) > 0 {
			rows[i].key = keep(w.prefix, keys.At(i))
		}
	}
	return b, rows, nil
}

func (w *Writer) decode(rows []encodedRow) vector.Batch {
	return codec.DecodeRows(types.OfFields(w.bound.Table.Columns), len(rows), func(i int) []byte { return w.bound.Table.Added.Complete([]byte(rows[i].row)) })
}

// count takes note of rows that have been written.
func (w *Writer) count(b vector.Batch) error {
	w.Affected += int64(b.Len)
	if w.returning == nil || b.Len == 0 {
		return nil
	}
	returned, err := w.returning.Run(b)
	w.Returned = append(w.Returned, returned)
	return err
}

func (w *Writer) duplicate(row string) error {
	t := w.bound.Table
	var fields []types.Field
	var names []string
	for _, index := range t.Rows.Key {
		fields, names = append(fields, t.Columns[index]), append(names, t.Columns[index].Name)
	}
	key := codec.AppendRow(nil, w.decode([]encodedRow{{row: row}}).Pick(t.Rows.Key).Columns, 0)
	return table.DuplicateKey(t).
		WithDetail("Key (%s)=%.1000s already exists.", strings.Join(names, ", "), table.FormatRow(fields, key, w.Eval.Env.Zone))
}
