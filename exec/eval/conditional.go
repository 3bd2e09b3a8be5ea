package eval

import (
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// logic evaluates AND and OR. A row is open until an argument has the decisive value: false for AND, true for OR.
func (c *compiler) logic(e *expr.Logic) node {
	args := c.compileAll(e.Args)
	total := make([]bool, len(args))
	for i, arg := range e.Args {
		total[i] = i == 0 || expr.IsTotal(arg)
	}
	return func(f *frame) (*vector.Vector, error) {
		open, sawNull := vector.FullBitmap(f.n), vector.NewBitmap(f.n)
		for i, arg := range args {
			var v *vector.Vector
			var err error
			if total[i] {
				v, err = arg(f)
			} else if rows := open.Indices(f.n); len(rows) == 0 {
				break
			} else if v, err = f.evaluateOn(rows, arg); err == nil {
				v = scatterBools(v, rows, f.n)
			}
			if err != nil {
				return nil, err
			}
			decide(open, sawNull, v.Flat(), e.Or)
		}
		known := sawNull
		for w, word := range open.Words() {
			known.Words()[w] = ^(word & sawNull.Words()[w])
		}
		if e.Or {
			open = complement(open)
		}
		return vector.OfBools(f.n, open, vector.Validity(known)), nil
	}
}

// decide closes the rows where v is decisive, and notes those where it is NULL.
func decide(open, sawNull vector.Bitmap, v *vector.Vector, decisive bool) {
	openWords, nullWords, values, valid := open.Words(), sawNull.Words(), v.Bools().Words(), vector.Bitmap(v.Validity()).Words()
	for w := range openWords {
		closing := values[w]
		if !decisive {
			closing = ^closing
		}
		if valid != nil {
			closing &= valid[w]
			nullWords[w] |= ^valid[w]
		}
		openWords[w] &^= closing
	}
}

// scatterBools returns n rows, of which the given ones have the values of v.
func scatterBools(v *vector.Vector, rows []int32, n int) *vector.Vector {
	if len(rows) == n {
		return v
	}
	v = v.Flat()
	from, fromValid := v.Bools(), v.Validity()
	bits := vector.NewBitmap(n)
	var valid vector.Validity
	for i, row := range rows {
		if fromValid.IsNull(i) {
			valid.SetNull(int(row), n)
		} else if from.Get(i) {
			bits.Set(int(row))
		}
	}
	return vector.OfBools(n, bits, valid)
}

// assembly puts a column together from parts, each computed for some of its rows.
type assembly struct {
	n     int
	parts []*vector.Vector
	rows  [][]int32
}

// add takes the given rows from part, which has a row for each. A later part overrides an earlier one.
func (a *assembly) add(part *vector.Vector, rows []int32) {
	if len(rows) == a.n {
		a.parts, a.rows = a.parts[:0], a.rows[:0]
	}
	a.parts, a.rows = append(a.parts, part), append(a.rows, rows)
}

// among returns those of the open rows that chosen marks by their places.
func (a *assembly) among(open []int32, chosen vector.Bitmap) []int32 {
	places := chosen.Indices(len(open))
	if len(open) == a.n {
		return places
	}
	return vector.Gather(open, places)
}

func (a *assembly) finish(t types.Type) *vector.Vector {
	if len(a.parts) == 1 {
		return a.parts[0]
	}
	return vector.Overlay(t, a.n, a.parts, a.rows)
}

// everyRow keeps the numbers of all rows from batch to batch.
type everyRow []int32

func (e *everyRow) upTo(n int) []int32 {
	if len(*e) < n {
		*e = vector.Range(0, n)
	}
	return (*e)[:n]
}

func (c *compiler) caseOf(e *expr.Case) node {
	children := c.compileAll(expr.Children(e))
	otherwise := children[len(children)-1]
	var all everyRow
	return func(f *frame) (*vector.Vector, error) {
		result, open := assembly{n: f.n}, all.upTo(f.n)
		give := func(rows []int32, arm node) error {
			if len(rows) == 0 {
				return nil
			}
			part, err := f.evaluateOn(rows, arm)
			result.add(part, rows)
			return err
		}
		for i := 0; i < len(e.Whens) && len(open) > 0; i++ {
			cond, err := f.evaluateOn(open, children[2*i])
			if err != nil {
				return nil, err
			}
			chosen := cond.True()
			if err := give(result.among(open, chosen), children[2*i+1]); err != nil {
				return nil, err
			}
			open = result.among(open, complement(chosen))
		}
		if err := give(open, otherwise); err != nil {
			return nil, err
		}
		return result.finish(e.Typ), nil
	}
}

func (c *compiler) coalesce(e *expr.Coalesce) node {
	args := c.compileAll(e.Args)
	var all everyRow
	return func(f *frame) (*vector.Vector, error) {
		result, open := assembly{n: f.n}, all.upTo(f.n)
		for _, arg := range args {
			part, err := f.evaluateOn(open, arg)
			if err != nil {
				return nil, err
			}
			result.add(part, open)
			valid := vector.AllValid(len(open), part)
			if valid == nil {
				break
			}
			open = result.among(open, complement(vector.Bitmap(valid)))
		}
		return result.finish(e.Typ), nil
	}
}
