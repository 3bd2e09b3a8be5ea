package golang

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

func (g *generator) scalar() error {
	f, err := g.find(cmp.Or(g.def.Handler, g.def.Name))
	if err != nil {
		return err
	}
	fields, commaOK := g.resultForm(f)
	results := 1
	if fields || commaOK {
		results = len(f.results)
	}
	if err := g.count(f, len(g.def.Args), results, results); err != nil {
		return err
	}
	const giveNullIf = "if %s {\n§out.SetNull(§row)\ncontinue\n}"
	g.eachRow(len(f.params), func() {
		args, refused := g.arguments(f, f.params)
		g.line(giveNullIf, refused)
		g.call(f, args...)
		if commaOK {
			g.line(giveNullIf, "!"+resultNames(f)[1])
		}
		if fields {
			g.giveFields(f)
		} else {
			g.give(f.results[0], g.def.Result, "the result of "+f.name, "§out", "§row", "§value")
		}
	})
	return nil
}

// resultForm reports whether the results of f are the fields of a struct, or else a value and whether there is one.
func (g *generator) resultForm(f *function) (fields, commaOK bool) {
	t, count := g.def.Result, len(f.results)
	fields = t.Kind == types.KindStruct && count > 1 && count == len(t.Fields())
	commaOK = count == 2 && g.predeclared(f.results[1]) == "bool" && (!fields || t.Part(1).Kind != types.KindBoolean)
	return fields && !commaOK, commaOK
}

// giveFields makes a struct of the results of f, in their order.
func (g *generator) giveFields(f *function) {
	var fields strings.Builder
	for i, result := range f.results {
		fmt.Fprintf(&fields, "%sfield%d %s; ", prefix, i, g.written(result))
	}
	record := g.aliasOf("struct { " + fields.String() + "}")
	writer := g.global("§.NewWriter[%s](%s, %q)", record, g.describe(g.def.Result), "the results of "+f.name)
	g.line("%s.Set(§out, §row, %s{%s})", writer, record, strings.Join(resultNames(f), ", "))
}
