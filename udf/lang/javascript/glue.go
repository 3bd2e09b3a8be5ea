package javascript

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
	"github.com/millrace-sql/millrace/udf/guest"
)

// conversion is how one type crosses between a frame and JavaScript. The loop
// runs once a row in an interpreter, so the common cases are written inline.
type conversion struct {
	// view is the typed array over the cells. Where there is none, $ is their address.
	view string
	// read is an expression for row i of the column $.
	read string
	// write is a statement that gives r as row i of out, or throws.
	write string
	// echo is set where reading loses something, such as a number's scale. It gives the cell at the
	// address @ as the result, in place of an argument r that has come back, provided that isSame holds.
	isSame, echo string
}

const (
	cellAddress = "$ + 8 * i | 0"
	echoText    = "giveText(readText(@));"
	awaitResult = `if (typeof r === "object") r = resultOf(r); `
	readCell    = "$[i]"
	readText    = "readText(" + cellAddress + ")"
	writeNull   = "if (r === null || r === undefined) nulls[i] = 1; else "
	isInt32     = `typeof r === "number" && (r | 0) === r`
	writeMoment = writeNull + "giveMoment(r);"
)

var timestamps = conversion{view: "BigInt64Array", read: "timestamp($[i])",
	write: "if (anyExact && (exact = Exact.microseconds(r)) !== undefined) out[i] = exact; else " + writeMoment}

var throughJSON = conversion{read: "fromJSON(" + readText + ")", write: writeNull + "giveText(toJSON(r));"}

var conversions = [...]conversion{
	types.KindBoolean: {view: "Uint8Array", read: "$[i] !== 0",
		write: `if (r === true) out[i] = 1; else if (r !== false) ` + writeNull + "mismatch(r);"},
	types.KindSmallInt: {view: "Int16Array", read: readCell,
		write: `if (typeof r === "number" && r << 16 >> 16 === r) out[i] = r; else ` + writeNull + "out[i] = Number(integer(r, 16));"},
	types.KindInteger: {view: "Int32Array", read: readCell,
		write: "if (" + isInt32 + ") out[i] = r; else " + writeNull + "out[i] = Number(integer(r, 32));"},
	// Halves keep a small BIGINT in QuickJS's integer form, whose arithmetic is the fastest.
	types.KindBigInt: {view: "Int32Array", read: "(r = $[i + i]) >> 31 === $[i + i + 1] ? r : joinHalves(r, $[i + i + 1])",
		write: "if (" + isInt32 + ") { out[i + i] = r; out[i + i + 1] = r >> 31; } else " + writeNull + "putHalves(out, i + i, r);"},
	types.KindReal:   {view: "Float32Array", read: readCell, write: writeNull + "out[i] = real(r);"},
	types.KindDouble: {view: "Float64Array", read: readCell, write: `if (typeof r === "number") out[i] = r; else ` + writeNull + "out[i] = double(r);"},

	types.KindText:    {read: readText, write: `if (typeof r === "string") giveText(r); else ` + writeNull + "giveText(scalarText(r));"},
	types.KindBytea:   {read: "readBytes(" + cellAddress + ")", write: writeNull + "giveBytes(bytes(r));"},
	types.KindNumeric: {read: "numeric(" + readText + ")", write: writeNull + "giveText(numericText(r));", isSame: "true", echo: echoText},
	types.KindJSONB:   {read: throughJSON.read, write: throughJSON.write, isSame: "isSameJSON(r, readText(@))", echo: echoText},

	types.KindDate:        {view: "Int32Array", read: "date($[i])", write: writeMoment},
	types.KindTimestamp:   timestamps,
	types.KindTimestampTZ: timestamps,
	types.KindTime:        {read: readText, write: writeNull + `giveText(typeof r === "string" ? r : mismatch(r));`},
	types.KindInterval:    {view: "Int32Array", read: "interval($, 4 * i)", write: writeNull + "giveText(intervalText(r));"},
}

// generator makes the glue of one definition.
type generator struct {
	def          *guest.Definition
	nestedAsJSON bool
	// nested has the type of each codec.
	nested []types.Type
	// views names the buffers of a frame.
	views strings.Builder
}

// generateGlue returns the JavaScript around a body, which is evaluated in the scope of the pack's glueParts.
// Its value takes the user's function, and returns one that runs that on the frame in an ArrayBuffer.
func generateGlue(def *guest.Definition, nestedAsJSON bool) string {
	g := &generator{def: def, nestedAsJSON: nestedAsJSON}
	var setup, loop string
	switch def.Kind {
	case expr.TableFunction:
		loop = g.tableLoop()
	case expr.AggregateFunction:
		setup, loop = aggregateChecks, g.aggregateLoop()
	default:
		loop = g.scalarLoop() + " endCall();"
	}
	givesMoments := def.Result.Contains(func(t types.Type) bool { return t.IsTimestamp() || t.Kind == types.KindDate })
	return fmt.Sprintf(`resultType = %s; givesMoments = %t;
%s
f => { checkFunction(f); var given = []; %s return frame => {
	var header = new Int32Array(frame), rows = header[%d], i = 0, r, exact;
	%s
	%s
}; }`, quote(def.Result.Base().String()), givesMoments, g.codecs(), setup, abi.FrameRows/4, &g.views, loop)
}

// quote returns strings, and arrays and objects of them, as a literal.
func quote(value any) []byte {
	literal, _ := json.Marshal(value) // those always can be
	return literal
}

func (g *generator) conversion(t types.Type) conversion {
	switch {
	case !t.IsNested():
		return conversions[t.Kind]
	case g.nestedAsJSON:
		return throughJSON
	}
	return g.nestedConversion(t.Base())
}

// view names the buffer whose address is in a field of header.
func (g *generator) view(name, view, header string, field uint32) {
	if view == "" {
		fmt.Fprintf(&g.views, "var %s = %s[%d];\n", name, header, field/4)
	} else {
		fmt.Fprintf(&g.views, "var %s = new %s(frame, (%s[%d] - base) >>> 0);\n", name, view, header, field/4)
	}
}

// result names the result's buffers, and returns the statement that gives r as row i.
func (g *generator) result() string {
	c := g.conversion(g.def.Result)
	g.view("nulls", "Uint8Array", "header", abi.FrameResultNulls)
	g.view("out", c.view, "header", abi.FrameResultCells)
	return c.write
}

// begin starts on a frame of n arguments.
func (g *generator) begin(n int) {
	// The null flags of the result come first after the header, which gives the frame's own address.
	fmt.Fprintf(&g.views, "const base = header[%d] - %d;\n", abi.FrameResultNulls/4, abi.FrameArgNulls(n))
}

// arguments names the arguments' buffers, and returns an expression for row i of each.
func (g *generator) arguments(args []types.Field) []string {
	reads := make([]string, len(args))
	for k, arg := range args {
		c, suffix := g.conversion(arg.Type), strconv.Itoa(k)
		g.view("nulls"+suffix, "Uint8Array", "header", abi.FrameArgNulls(k))
		g.view("cells"+suffix, c.view, "header", abi.FrameArgCells(k))
		fmt.Fprintf(&g.views, "var sparse%d = hasNulls(nulls%[1]d, rows);\n", k)
		reads[k] = fmt.Sprintf("sparse%d && nulls%[1]d[i] ? null : %s", k, strings.ReplaceAll(c.read, "$", "cells"+suffix))
	}
	return reads
}

// echoes returns what goes before the writing of a result of type t, so that an argument of the given
// row that comes back is given as it arrived. It changes the reads of those that could, to note them.
func (g *generator) echoes(t types.Type, reads []string, row string) (cases string) {
	c := g.conversion(t)
	for k, arg := range g.def.Args {
		if c.echo == "" || arg.Type.Base() != t.Base() {
			continue
		}
		given := fmt.Sprintf("given[%d]", k)
		reads[k] = given + " = " + strings.TrimPrefix(reads[k], given+" = ")
		cases += strings.ReplaceAll("if (r !== null && r === "+given+" && "+c.isSame+") "+c.echo+" else ", "@", fmt.Sprintf("cells%d + 8 * %s | 0", k, row))
	}
	return cases
}

func (g *generator) scalarLoop() string {
	g.begin(len(g.def.Args))
	write := g.result()
	if kinds, ok := packKinds(g.def); ok {
		return fmt.Sprintf("runRows(f, r => { i = header[%d]; %s }, base | 0, %d);", abi.FrameRow/4, awaitResult+write, kinds)
	}
	reads := g.arguments(g.def.Args)
	write = awaitResult + g.echoes(g.def.Result, reads, "i") + write
	return fmt.Sprintf("while (i < rows) { r = f(%s); %s header[%d] = ++i; }", strings.Join(reads, ", "), write, abi.FrameRow/4)
}
