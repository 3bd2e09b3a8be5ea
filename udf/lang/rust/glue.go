package rust

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/native"
	"github.com/millrace-sql/millrace/udf/toolchain"
)

// leaves has, for each type that is not nested, its marker in support/convert.rs and the Rust type to recommend.
var leaves = map[types.Kind]struct{ marker, usual string }{
	types.KindBoolean: {"Boolean", "bool"}, types.KindSmallInt: {"SmallInt", "i16"}, types.KindInteger: {"Integer", "i32"},
	types.KindBigInt: {"BigInt", "i64"}, types.KindReal: {"Real", "f32"}, types.KindDouble: {"Double", "f64"},
	types.KindNumeric: {"Numeric", "Decimal"}, types.KindText: {"Text", "String"}, types.KindBytea: {"Bytea", "Vec<u8>"},
	types.KindDate: {"Date", "NaiveDate"}, types.KindTime: {"Time", "NaiveTime"}, types.KindInterval: {"Interval", "Interval"},
	types.KindTimestamp: {"Timestamp", "NaiveDateTime"}, types.KindTimestampTZ: {"Timestamp", "NaiveDateTime"},
	types.KindJSONB: {"Jsonb", "Value"},
}

// glue is the module that calls a body's function. What a mismatch could be in has a line of its own.
type glue struct {
	def     *guest.Definition
	handler string
	result  types.Type // for a table function, that of a row
	lines   []string
	// subjects says what is converted on a line, by its number.
	subjects map[int]subject
	// structs are the signature's, by the ID in their markers.
	structs []types.Type
}

type subject struct {
	name string
	typ  types.Type
}

func newGlue(def *guest.Definition, handler string, body []token) *glue {
	g := &glue{def: def, handler: handler, result: def.Result, subjects: map[int]subject{}}
	g.line("use super::*; use crate::{abi as millrace_abi, convert as millrace_sql};")
	g.line(`#[unsafe(no_mangle)] unsafe extern "C" fn millrace_call_v1(frame: *mut millrace_abi::Frame<%d>) { unsafe {`, len(def.Args))
	heading := headingOf(body, handler)
	if def.Kind == expr.TableFunction {
		g.table(heading)
	} else {
		g.line("millrace_abi::scalar(frame, #[inline(always)] |args, sink| {")
		g.call(heading)
		g.convert("the result", g.result, "::std::option::Option::Some(sink.put::<%s, _>(output))")
	}
	g.line("}) } }")
	candidates := structures(body)
	for id, t := range g.structs {
		g.tuple(id, len(t.Fields()))
		for _, s := range candidates {
			g.structure(id, t, s)
		}
	}
	return g
}

func (g *glue) String() string { return strings.Join(g.lines, "\n") }

func (g *glue) line(format string, args ...any) {
	g.lines = append(g.lines, fmt.Sprintf(format, args...))
}

// convert adds a line in whose format the first verb is for the marker of t.
func (g *glue) convert(name string, t types.Type, format string, args ...any) {
	g.line(format, append([]any{g.marker(t)}, args...)...)
	g.subjects[len(g.lines)] = subject{name, t}
}

func (g *glue) call(h heading) {
	g.line("let output = super::r#%s(", g.handler)
	for i, arg := range g.def.Args {
		g.convert(fmt.Sprint("parameter ", i+1), arg.Type, "args.get::<%s, _>(%d, %d)?,", i, abi.CellSize(arg.Type))
	}
	g.line(");")
	if h.async {
		g.line("let output = millrace_abi::block_on(output);")
	}
}

func (g *glue) table(h heading) {
	outputs := g.def.Outputs()
	if g.result = outputs[0]; len(outputs) > 1 {
		g.result = types.StructOf(g.def.Columns)
	}
	g.line("millrace_abi::table::<%d, %d>(frame, |args| {", len(g.def.Args), len(outputs))
	g.call(h)
	// Both of these can be iterated, so their types cannot tell them from the rows.
	switch h.wrapper {
	case "Option":
		g.line("let output = output?;")
	case "Result":
		g.line("let output = match output { Ok(rows) => rows, Err(error) => return Some(Err(crate::host::fail(error))) };")
	}
	g.convert("a row", g.result, "Some(Ok(millrace_abi::rows::<%s, _>(output)))")
}

func parts(t types.Type, describe func(types.Type) string) string {
	return joined(len(t.Fields()), ", ", func(i int) string { return describe(t.Part(i)) })
}

func joined(count int, separator string, item func(i int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}

// each repeats a pattern in which # stands for the index.
func each(count int, pattern string) string {
	return joined(count, "", func(i int) string { return strings.ReplaceAll(pattern, "#", fmt.Sprint(i)) })
}

func (g *glue) marker(t types.Type) string {
	switch t.Kind {
	case types.KindArray:
		return "millrace_sql::Array<" + parts(t, g.marker) + ">"
	case types.KindMap:
		return "millrace_sql::Map<" + parts(t, g.marker) + ">"
	case types.KindStruct:
		if !slices.Contains(g.structs, t) {
			g.structs = append(g.structs, t)
		}
		return fmt.Sprintf("millrace_sql::Struct<%d, (%s,)>", slices.Index(g.structs, t), parts(t, g.marker))
	default:
		return "millrace_sql::" + leaves[t.Kind].marker
	}
}

func usual(t types.Type) string {
	switch t.Kind {
	case types.KindArray:
		return "Vec<" + parts(t, usual) + ">"
	case types.KindMap:
		return "Vec<(" + parts(t, usual) + ")>"
	case types.KindStruct:
		if len(t.Fields()) == 1 {
			return "(" + usual(t.Part(0)) + ",)"
		}
		return "(" + parts(t, usual) + ")"
	default:
		return leaves[t.Kind].usual
	}
}

// record is a Rust type that can hold a SQL struct. Its fields are in the order of the struct's.
type record struct {
	lifetimes, params []string
	typ               string
	names, types      []string
	build             func(fields string) string
}

func (g *glue) tuple(id, count int) {
	r := record{typ: "(" + each(count, "MillraceT#,") + ")", build: func(string) string { return "(" + each(count, "field#,") + ")" }}
	for i := range count {
		r.names, r.types = append(r.names, fmt.Sprint(i)), append(r.types, fmt.Sprint("MillraceT", i))
	}
	r.params = r.types
	g.implement(id, r)
}

// structure lets s hold t if their fields have the same names, whatever their order and case.
func (g *glue) structure(id int, t types.Type, s structure) {
	r := record{build: func(fields string) string { return "Self { " + fields + " }" }}
	for _, column := range t.Fields() {
		i := slices.IndexFunc(s.fields, func(f field) bool { return f.name.name() == column.Name })
		if i < 0 {
			i = slices.IndexFunc(s.fields, func(f field) bool { return strings.EqualFold(f.name.name(), column.Name) })
		}
		if i < 0 || len(s.fields) != len(t.Fields()) || slices.Contains(r.names, s.fields[i].name.text) {
			return
		}
		r.names, r.types = append(r.names, s.fields[i].name.text), append(r.types, s.fields[i].typ)
	}
	var args string
	for _, param := range s.params {
		if strings.HasPrefix(at(param, 0), "'") {
			r.lifetimes = append(r.lifetimes, rewrite(param))
		} else {
			r.params = append(r.params, rewrite(param))
		}
		args += at(param, 0) + ","
	}
	r.typ = "super::" + s.name + "<" + args + ">"
	g.implement(id, r)
}

// implement adds the conversions of r. They are generic in the fields' markers, so one that does not apply is no error.
func (g *glue) implement(id int, r record) {
	count := len(r.names)
	params := strings.Join(slices.Concat(r.lifetimes, r.params, []string{each(count, "MillraceS#,")}), ", ")
	marker := fmt.Sprintf("millrace_sql::Struct<%d, (%s)>", id, each(count, "MillraceS#,"))
	bounds := func(trait string) string {
		return joined(count, ", ", func(i int) string { return fmt.Sprintf("%s: millrace_sql::%sMillraceS%d>", r.types[i], trait, i) })
	}
	g.line("impl<'millrace, %s> millrace_sql::Get<'millrace, %s> for %s where %s {", params, marker, r.typ, bounds("Get<'millrace, "))
	g.line("fn get(source: &mut millrace_abi::Source<'millrace>) -> Self { source.enter(); %s %s } }",
		joined(count, " ", func(i int) string {
			return fmt.Sprintf("let field%d = source.part::<MillraceS%[1]d, %s>();", i, r.types[i])
		}),
		r.build(joined(count, ", ", func(i int) string { return fmt.Sprintf("%s: field%d", r.names[i], i) })))
	g.line("impl<%s> millrace_sql::Put<%s> for %s where %s {", params, marker, r.typ, bounds("Put<"))
	g.line("fn put(&self, sink: &mut millrace_abi::Sink) -> millrace_abi::Done { sink.nested(None, |sink| { %s Ok(()) }) } }",
		joined(count, " ", func(i int) string {
			return fmt.Sprintf("millrace_sql::Put::<MillraceS%d>::put(&self.%s, sink)?;", i, r.names[i])
		}))
}

// mismatch words an error that rustc has placed in the glue.
func (g *glue) mismatch(d toolchain.Diagnostic) error {
	if strings.HasPrefix(d.Message, "cannot find function") {
		return native.Undefined(g.handler)
	}
	result := usual(g.result)
	if g.def.Kind == expr.TableFunction {
		result = "impl Iterator<Item = " + result + ">"
	}
	params := joined(len(g.def.Args), ", ", func(i int) string { return "_: " + usual(g.def.Args[i].Type) })
	expected := fmt.Sprintf("fn %s(%s) -> %s", g.handler, params, result)
	if s, ok := g.subjects[d.Line]; ok && strings.HasPrefix(d.Message, "cannot be `") {
		found := strings.Split(d.Message, "`")[1]
		return native.Mismatch(expected, "%s of %s uses the type %s, but %s needs %s", s.name, g.handler, found, s.typ, usual(s.typ))
	}
	return native.Mismatch(expected, "the signature of %s does not match its SQL types: %s", g.handler, d.Message)
}
