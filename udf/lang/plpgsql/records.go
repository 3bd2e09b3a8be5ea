package plpgsql

import (
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/lower"
)

// maxShapes bounds the different rows that one record is assigned.
const maxShapes = 100

// record is what a RECORD variable has besides a struct's: a local for each type of row that it is assigned.
// An expression sees the type of the nearest assignment above it, or else that of the first.
type record struct {
	name   string
	locals []*ir.Local
	// held is 1 more than the index of the local that has the value, or 0 while all are NULL.
	held *ir.Local
}

// noShape is the type of a record of which no assignment is known.
var noShape = types.StructOf(nil)

func construct(t types.Type, parts []expr.Expr) expr.Expr {
	return &expr.Call{Func: builtin.Construct(t), Args: parts}
}

func (c *compiler) declareRecord(label string, d declaration) *variable {
	v := c.declareOwn(label, d.name, c.Copy(lower.Null(noShape)))
	v.record = &record{name: d.name.Name, held: c.Copy(lower.BigInt(0))}
	for _, shape := range slices.Backward(v.facts.shapes) {
		c.addShape(v, shape)
	}
	return v
}

func (c *compiler) addShape(v *variable, shape types.Type) {
	v.local = c.Copy(lower.Null(shape))
	v.column, v.record.locals, c.variables[v.local] = c.Column(v.local), append(v.record.locals, v.local), v
}

// storeRecord gives a record the type of a value, and then the value.
func (c *compiler) storeRecord(to target, v *variable, value expr.Expr) {
	r, shape := v.record, value.Type()
	if constant, ok := value.(*expr.Const); shape == noShape || ok && constant.Value.Null && shape.Kind != types.KindStruct {
		for _, local := range r.locals {
			c.Set(local, lower.Null(local.Typ))
		}
		c.Set(r.held, lower.BigInt(0))
		return
	}
	if shape.Kind != types.KindStruct {
		panic(errorAt(to, sqlerr.DatatypeMismatch, "cannot assign non-composite value to a record variable"))
	}
	row := c.Value(value)
	index := slices.IndexFunc(r.locals, func(local *ir.Local) bool { return local.Typ == shape })
	if index < 0 {
		if index = len(r.locals); index == maxShapes {
			panic(errorAt(to, sqlerr.ProgramLimitExceeded, "a record cannot be assigned more than %d types of row", maxShapes))
		}
		c.addShape(v, shape)
		v.facts.shapes, c.learned = append(v.facts.shapes, shape), true
	}
	v.local, v.column = r.locals[index], c.Column(r.locals[index])
	c.write(to.reference, v, row)
}

// checkShape fails unless the record has its value in local, or has none.
func (c *compiler) checkShape(r *record, local *ir.Local) {
	if len(r.locals) < 2 {
		return
	}
	c.Block(func(fine ir.Stmt) {
		for _, held := range []int{0, 1 + slices.Index(r.locals, local)} {
			c.When(c.Compare(r.held, "=", lower.BigInt(int64(held))), ir.IsTrue, fine)
		}
		c.raiseAt(0, sqlerr.FeatureNotSupported,
			lower.Text(fmt.Sprintf("record %q holds another type of row than the nearest assignment above gives it; use a variable for each type", r.name)))
	})
}
