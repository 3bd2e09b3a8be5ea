// Package lang lists the languages that functions are written in. Each is one package below this one.
package lang

import (
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/c"
	"github.com/millrace-sql/millrace/udf/lang/golang"
	"github.com/millrace-sql/millrace/udf/lang/javascript"
	"github.com/millrace-sql/millrace/udf/lang/module"
	"github.com/millrace-sql/millrace/udf/lang/plpgsql"
	"github.com/millrace-sql/millrace/udf/lang/python"
	"github.com/millrace-sql/millrace/udf/lang/ruby"
	"github.com/millrace-sql/millrace/udf/lang/rust"
	"github.com/millrace-sql/millrace/udf/lang/sqlbody"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// All returns every language by its name. None does any work until a function needs it.
func All(runtime *sandbox.Runtime) map[string]guest.Language {
	return map[string]guest.Language{
		"sql":        sqlbody.New(runtime),
		"plpgsql":    plpgsql.New(runtime),
		"ruby":       ruby.New(runtime),
		"javascript": javascript.New(runtime),
		"go":         golang.New(runtime),
		"python":     python.New(runtime),
		"wasm":       module.New(runtime),
		"c":          c.New(runtime),
		"rust":       rust.New(runtime),
	}
}
