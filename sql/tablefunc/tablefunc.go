// Package tablefunc defines the built-in functions that return rows, and gives users' the same shape.
//
// Each is a Generator, which serves one call after another and keeps its scratch
// space between them, so that a call for every row of a stream allocates nothing.
package tablefunc

import (
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Generator gives the rows of calls. It belongs to one goroutine.
type Generator interface {
	// Start begins a call. The bytes of args last until its end, but the slice may not.
	Start(env *builtin.Env, args []types.Datum) error
	// Next sets row, whose bytes are valid until the next call. It is not called again once it has returned false.
	Next(row []types.Datum) (bool, error)
}

// Cursor returns the next rows of a call, at most limit of them. An empty batch is the end.
type Cursor func(limit int) (vector.Batch, error)

// Func is one overload of a table function.
type Func struct {
	Name string
	// Args may have type variables; see For.
	Args    []types.Type
	Columns []types.Field
	Doc     string
	// TakesNulls lets NULL arguments reach the generator. Otherwise such a call has no rows.
	TakesNulls bool
	New        func() Generator
	// User is set for a user's function, whose generators need Prepare.
	User *expr.UserFunc
	// From, unless it is nil, is the function that Step has made this one of.
	From *Func
	Step Step

	// transient says that the function was made for one query.
	transient bool
	// instance, if set, completes a copy of a polymorphic function whose Args are those of a call.
	instance func(*Func)
}

// String returns the function's name.
func (f *Func) String() string { return f.Name }

// Skips reports whether a call has no rows because of a NULL, and so must not be started.
func (f *Func) Skips(args []types.Datum) bool {
	return !f.TakesNulls && slices.ContainsFunc(args, func(arg types.Datum) bool { return arg.Null })
}

// Call starts a call whose rows are read in batches.
func (f *Func) Call(env *builtin.Env, args []types.Datum) (Cursor, error) {
	g, more := f.New(), !f.Skips(args)
	if more {
		if err := g.Start(env, args); err != nil {
			return nil, err
		}
		if whole, ok := g.(interface {
			batch(int) (vector.Batch, error)
		}); ok {
			return whole.batch, nil
		}
	}
	row := make([]types.Datum, len(f.Columns))
	return func(limit int) (out vector.Batch, err error) {
		builders := make([]*vector.Builder, len(row))
		for i, column := range f.Columns {
			builders[i] = vector.NewBuilder(column.Type, 0)
		}
		for ; more && out.Len < limit; out.Len++ {
			if more, err = g.Next(row); err != nil || !more {
				break
			}
			for i, b := range builders {
				b.AppendDatum(row[i])
			}
		}
		for _, b := range builders {
			out.Columns = append(out.Columns, b.Finish())
		}
		return out, err
	}, nil
}

// All returns every overload of every table function.
var All = sync.OnceValue(func() []*Func { return slices.Concat(seriesFuncs(), arrayFuncs(), textFuncs(), jsonFuncs()) })

// Lookup returns the overloads with the given name.
func Lookup(name string) []*Func {
	var found []*Func
	for _, f := range All() {
		if f.Name == name {
			found = append(found, f)
		}
	}
	return found
}

// single returns a function whose one column is named after it.
func single(name string, args []types.Type, result types.Type, doc string, generator func() Generator) *Func {
	return &Func{Name: name, Args: args, Columns: []types.Field{{Name: name, Type: result}}, Doc: doc, New: generator}
}

// scalar returns an implementation of the built-in that has exactly the given arguments.
func scalar(name string, args ...types.Type) builtin.RowFunc {
	overloads := builtin.Lookup(name)
	return overloads[slices.IndexFunc(overloads, func(f *builtin.Func) bool { return slices.Equal(f.Args, args) })].NewRow(args)
}

// OfRows returns a function without arguments whose rows come from load, when it is called.
func OfRows(name string, columns []types.Field, load func() ([][]types.Datum, error)) *Func {
	return &Func{Name: name, Columns: columns, New: func() Generator { return &loaded{load: load} }}
}

type loaded struct {
	load func() ([][]types.Datum, error)
	rows [][]types.Datum
}

func (l *loaded) Start(*builtin.Env, []types.Datum) (err error) {
	l.rows, err = l.load()
	return err
}

func (l *loaded) Next(row []types.Datum) (bool, error) {
	if len(l.rows) == 0 {
		return false, nil
	}
	copy(row, l.rows[0])
	l.rows = l.rows[1:]
	return true, nil
}
