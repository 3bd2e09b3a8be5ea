// Package support is what compiled SQL needs of the host, besides built-in functions:
// the state of the queries in a body, and arrays whose elements are within reach.
//
// Each such thing belongs to a site, a number that the compiler gives to one place in
// a body. An instance is never re-entered, so a site has one use at a time. What all
// sites hold counts against the function's memory limit.
package support

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
)

// The functions of the Library. Stored artifacts name them, so none may change its meaning. Each takes a site first.
const (
	OpenFunc    = "open"     // (JSON of a Spec, the arguments of its Function...)
	AddFunc     = "add"      // (values...) gives a row to a cursor that has no Function
	RewindFunc  = "rewind"   // () readies such a cursor to be read, from its first row
	NextFunc    = "next"     // () moves to the next row, and returns whether there is one. Past the last are NULLs.
	ColumnFunc  = "column"   // (index)
	CountFunc   = "count"    // (count, is it an OFFSET) checks a LIMIT or an OFFSET, and replaces NULL. It has no site.
	ExcessFunc  = "excess"   // () fails because a subquery has several rows. It has no site.
	TooDeepFunc = "too_deep" // () fails with guest.ErrCallDepth. It has no site.

	ExpandFunc  = "expand"      // (array)
	PackFunc    = "pack"        // () returns the array, which fails unless its first subscript is 1
	ElementFunc = "element"     // (subscripts...)
	LengthFunc  = "length"      // ([dimension]) is as array_length
	LowerFunc   = "lower"       // (dimension)
	UpperFunc   = "upper"       // (dimension)
	StoreFunc   = "store"       // (value, subscripts...)
	AppendFunc  = "append"      // (value)
	ExtendFunc  = "extend"      // (array) appends each of its elements
	EditFunc    = "set_element" // (array, value, subscripts...) is StoreFunc on a copy. It has no site.
)

// Library implements ir.Library.
type Library struct {
	host    guest.Host
	memory  budget
	cursors []*cursor
	arrays  []*array
}

// New returns the library of one instance.
func New(services ir.Services) *Library {
	return &Library{host: services.Host, memory: budget{limit: int64(services.MemoryBytes)}}
}

// Catch implements ir.Library.
func (*Library) Catch(*guest.Failure) bool { return false }

// Func implements ir.Library.
func (l *Library) Func(name string, params []types.Type) (builtin.RowFunc, error) {
	if name == TooDeepFunc {
		return func(*builtin.Env, []types.Datum) (types.Datum, error) { return types.Null, guest.ErrCallDepth }, nil
	}
	if f := l.cursorFunc(name, params); f != nil {
		return f, nil
	}
	if f := l.arrayFunc(name, params); f != nil {
		return f, nil
	}
	return nil, errMissing(name)
}

func errMissing(name string) error {
	return sqlerr.New(sqlerr.UndefinedFunction, "this release lacks %q, which the compiled function needs", name).WithHint("Create the function again.")
}

// at returns the state of a site, which it makes on first use.
func at[T any](sites *[]*T, site types.Datum) *T {
	for int(site.Lo) >= len(*sites) {
		*sites = append(*sites, new(T))
	}
	return (*sites)[site.Lo]
}

// budget counts the bytes that an instance has the host hold.
type budget struct{ used, limit int64 }

// account is one site's share of a budget.
type account struct {
	budget *budget
	used   int64
}

// reopen forgets what the site has held.
func (a *account) reopen(b *budget) {
	b.used -= a.used
	*a = account{budget: b}
}

// charge counts bytes that are about to be held, or if they are negative, have been let go.
func (a *account) charge(bytes int) error {
	b := a.budget
	if b.used+int64(bytes) > b.limit {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory: the function's arrays and rows exceed the limit of %s", humanize.IBytes(uint64(b.limit))).
			WithHint("Keep fewer values, or raise the function's memory option.")
	}
	a.used += int64(bytes)
	b.used += int64(bytes)
	return nil
}

// owned returns d with bytes of its own. Those of an argument are in the module's memory, which changes and moves.
func owned(d types.Datum) types.Datum {
	if d.Null {
		return types.Null
	}
	d.Bytes = strings.Clone(d.Bytes)
	return d
}
