// Package eval evaluates typed expressions over batches.
//
// An expression is compiled once for each task, into a tree of kernels. A part
// that only some rows need, such as an arm of a CASE, sees only those rows, so a
// row that the query excludes can neither fail it nor reach a user function.
package eval

import (
	"errors"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Context is what the expressions of one task share.
type Context struct {
	Env *builtin.Env
	// UserFunction returns the revision of a function that the query has pinned.
	UserFunction func(expr.Signature) (builtin.Kernel, error)
	// Live moves Env's clock with each batch.
	Live bool
}

// Program filters a batch and computes columns from the rows that are left. It belongs to one goroutine.
type Program struct {
	context *Context
	width   int // input columns, and then the values of repeated calls and of Lets
	conds   []node
	outputs []node
	types   []types.Type
}

// node evaluates one expression over a frame. The result may be a constant.
type node func(*frame) (*vector.Vector, error)

// Compile returns a program over batches that have the given columns. cond may be nil.
func Compile(context *Context, input []*expr.Column, cond expr.Expr, outputs []expr.Expr) (_ *Program, err error) {
	defer sqlerr.Recover(&err)
	c := &compiler{Context: context, slots: make(map[expr.ColumnID]int, len(input)), width: len(input)}
	for i, column := range input {
		c.slots[column.ID] = i
	}
	c.findRepeats(append(slices.Clone(expr.Conjuncts(cond)), outputs...))
	p := &Program{context: context, conds: c.compileAll(expr.Conjuncts(cond)), outputs: c.compileAll(outputs), types: expr.TypesOf(outputs)}
	p.width = c.width
	return p, nil
}

// Run returns the outputs for the rows of b that meet the condition. A failure
// that one row caused is a *vector.RowError.
func (p *Program) Run(b vector.Batch) (vector.Batch, error) {
	kept, err := p.Filter(b)
	if err != nil || kept.Len() == 0 {
		return vector.Batch{}, err
	}
	return p.Project(b, kept)
}

// Kept is the rows of a batch that meet a program's condition.
type Kept struct{ frame *frame }

// Len returns their number.
func (k Kept) Len() int { return k.frame.n }

// Filter is the first half of Run.
func (p *Program) Filter(b vector.Batch) (Kept, error) {
	f, err := p.filter(b)
	return Kept{f}, err
}

// Project is the second half of Run, for at least one row.
func (p *Program) Project(b vector.Batch, kept Kept) (vector.Batch, error) {
	f := kept.frame
	out := vector.Batch{Columns: make([]*vector.Vector, len(p.outputs)), Len: f.n, Weights: b.Weights}
	for i, output := range p.outputs {
		v, err := f.evaluate(output)
		if err != nil {
			return vector.Batch{}, err
		}
		out.Columns[i] = v.Flat().As(p.types[i])
	}
	if b.Weights != nil && f.rows != nil {
		out.Weights = vector.Gather(b.Weights, f.rows)
	}
	return out, nil
}

// RunRow returns the outputs for one row of b, without regard to the condition.
func (p *Program) RunRow(b vector.Batch, row int) ([]types.Datum, error) {
	f, values := p.frameOf(b).subset([]int32{int32(row)}), make([]types.Datum, len(p.outputs))
	for i, output := range p.outputs {
		v, err := f.evaluate(output)
		if err != nil {
			return nil, err
		}
		values[i] = v.Datum(0)
	}
	return values, nil
}

// Row evaluates expressions that read no column.
func Row(context *Context, list []expr.Expr) ([]types.Datum, error) {
	row := make([]types.Datum, len(list))
	for i, e := range list {
		if c, ok := e.(*expr.Const); ok {
			row[i] = c.Value
			continue
		}
		program, err := Compile(context, nil, nil, list[i:i+1])
		if err != nil {
			return nil, err
		}
		value, err := program.Run(vector.Batch{Len: 1})
		if err != nil {
			return nil, err
		}
		row[i] = value.Columns[0].Datum(0)
	}
	return row, nil
}

// Matches returns the numbers of the rows of b that meet the condition.
func (p *Program) Matches(b vector.Batch) ([]int32, error) {
	f, err := p.filter(b)
	switch {
	case err != nil:
		return nil, err
	case f.rows == nil:
		return vector.Range(0, f.n), nil
	}
	return f.rows, nil
}

func (p *Program) frameOf(b vector.Batch) *frame {
	if p.context.Live {
		p.context.Env.Now = datetime.FromTime(time.Now())
	}
	all := &frame{columns: make([]*vector.Vector, p.width), n: b.Len}
	copy(all.columns, b.Columns)
	return all
}

// filter returns the frame of b itself, or else a subset of that.
func (p *Program) filter(b vector.Batch) (*frame, error) {
	all := p.frameOf(b)
	f := all
	for _, cond := range p.conds {
		if f.n == 0 {
			break
		}
		v, err := f.evaluate(cond)
		if err != nil {
			return nil, err
		}
		if rows := v.True().Indices(f.n); len(rows) < f.n {
			f = all.subset(f.inParent(rows))
		}
	}
	return f, nil
}

// frame is some rows of a batch. A subset copies a column only when it is read.
type frame struct {
	columns []*vector.Vector
	n       int
	parent  *frame
	rows    []int32 // in parent
}

func (f *frame) subset(rows []int32) *frame {
	return &frame{columns: make([]*vector.Vector, len(f.columns)), n: len(rows), parent: f, rows: rows}
}

func (f *frame) column(slot int) *vector.Vector {
	if f.columns[slot] == nil {
		f.columns[slot] = f.parent.column(slot).Take(f.rows)
	}
	return f.columns[slot]
}

// inParent returns the numbers in f's parent of some of its rows.
func (f *frame) inParent(rows []int32) []int32 {
	if f.parent == nil {
		return rows
	}
	return vector.Gather(f.rows, rows)
}

// evaluate runs e, and numbers a failing row as f's parent does.
func (f *frame) evaluate(e node) (*vector.Vector, error) {
	v, err := e(f)
	if failed, ok := errors.AsType[*vector.RowError](err); ok && f.parent != nil {
		return nil, &vector.RowError{Row: int(f.rows[failed.Row]), Err: failed.Err}
	}
	return v, err
}

// evaluateOn runs e on some of f's rows, which are in ascending order.
func (f *frame) evaluateOn(rows []int32, e node) (*vector.Vector, error) {
	if len(rows) == f.n {
		return e(f)
	}
	return f.subset(rows).evaluate(e)
}
