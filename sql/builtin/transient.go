package builtin

import "github.com/millrace-sql/millrace/sql/types"

// Transient returns a function that is made for one statement, and deals with
// NULLs itself. ByID does not know it, so no job or module may call it.
func Transient(name string, args []types.Type, result types.Type, compute RowFunc) *Func {
	f := &Func{Name: name, Args: args, Result: result, id: name + "(" + types.Join(args) + ")", family: "Catalog"}
	return f.implement(datums(compute))
}
