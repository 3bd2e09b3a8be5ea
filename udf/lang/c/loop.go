package c

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
)

// rowLoop returns what follows the body: the types of its columns, and the uses of the macros in support/rows.h.
func rowLoop(def *guest.Definition, handler string, found signature) string {
	var d descriptions
	var skips string
	args := make([]string, len(def.Args))
	for i, arg := range def.Args {
		column, typ := i+1, found.params[i].canonical()
		cell := fmt.Sprintf("MILLRACE_CELL(%d, %s)", column, mappingOf(arg.Type).usual)
		switch {
		case typ == valueType:
			args[i] = fmt.Sprintf("MILLRACE_VALUE(%d, %s)", column, d.add(arg.Type))
			continue
		case typ == textType, typ == unsignedTextType:
			args[i] = fmt.Sprintf("MILLRACE_TEXT(%d, %s)", column, d.add(arg.Type))
		case strings.HasPrefix(typ, "unsigned"):
			args[i] = fmt.Sprintf("MILLRACE_UNSIGNED(%d, %s)", column, cell)
		default:
			args[i] = cell
		}
		skips += fmt.Sprintf("MILLRACE_SKIP_NULL(%d) ", column)
	}
	call := fmt.Sprintf("%s(%s)", handler, strings.Join(args, ", "))
	result := mappingOf(def.Result)
	switch typ := found.result.canonical(); {
	case typ == valueType:
		call = fmt.Sprintf("MILLRACE_GIVE(%s, %s)", d.add(def.Result), call)
	case typ == textType, typ == unsignedTextType:
		call = fmt.Sprintf("MILLRACE_GIVE(%s, millrace_text_view((const char *)%s))", d.add(def.Result), call)
	case typ == bytesType:
		call = fmt.Sprintf("MILLRACE_GIVE(%s, millrace_bytes_view(%s))", d.add(def.Result), call)
	case typ == "double" && def.Result.Kind == types.KindReal:
		call = fmt.Sprintf("MILLRACE_GIVE(%s, sql_float(%s))", d.add(def.Result), call)
	case result.tag == "SQL_INTEGER":
		call = fmt.Sprintf("MILLRACE_GIVE_INTEGER(%s, %q, %s)", result.usual, def.Result, call)
	default:
		call = fmt.Sprintf("MILLRACE_CELL(0, %s) = %s", result.usual, call)
	}
	return fmt.Sprintf("#line 1 %q\n#include <rows.h>\n%sMILLRACE_ROWS(%d, %s%s)\n", loopFile, &d.code, len(def.Args), skips, call)
}

// descriptions gathers the definitions of millrace_type constants.
type descriptions struct {
	code  strings.Builder
	count int
}

// add returns the name of the constant for t.
func (d *descriptions) add(t types.Type) string {
	var parts string
	count := 0
	if t.IsNested() {
		count = len(t.Fields())
		for i := range count {
			parts += "&" + d.add(t.Part(i)) + ", "
		}
	}
	d.count++
	name := fmt.Sprint("millrace_type_", d.count)
	fmt.Fprintf(&d.code, "MILLRACE_TYPE(%s, %s, %d, %d, %s0);\n", name, mappingOf(t).tag, abi.CellSize(t), count, parts)
	return name
}
