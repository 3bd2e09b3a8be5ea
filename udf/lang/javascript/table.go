package javascript

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/abi"
)

// tableLoop returns glue that takes the steps of an abi sheet. The step is i, and the call is row.
func (g *generator) tableLoop() string {
	def := g.def
	g.begin(len(def.Args))
	reads := g.arguments(def.Args)
	fmt.Fprintf(&g.views, "var sheet = new Int32Array(frame, (header[%d] - base) >>> 0);\n", abi.FrameResultCells/4)
	g.view("ends", "Uint8Array", "sheet", abi.SheetEnds)

	var row, end strings.Builder
	outputs := def.Outputs()
	// An array or an object is a value of a lone column that can hold one, and not a row.
	if first := outputs[0]; def.Columns == nil || len(outputs) == 1 && (first.IsNested() || first == types.JSONB) {
		row.WriteString("values = lone; lone[0] = step.value;\n")
	} else {
		names := make([]string, len(def.Columns))
		for k, column := range def.Columns {
			names[k] = column.Name
		}
		fmt.Fprintf(&g.views, "var names = %s;\n", quote(names))
		row.WriteString("r = step.value;\n")
		if len(outputs) == 1 {
			row.WriteString(`if (typeof r !== "object") { values = lone; lone[0] = r; } else `)
		}
		row.WriteString("values = valuesOf(r, names);\n")
	}
	for k, t := range outputs {
		c, suffix := g.conversion(t), strconv.Itoa(k)
		g.view("outNulls"+suffix, "Uint8Array", "sheet", abi.SheetNulls(k))
		g.view("out"+suffix, c.view, "sheet", abi.SheetCells(k))
		if len(outputs) > 1 {
			fmt.Fprintf(&row, "sheet[%d] = %d; resultType = %s; ", abi.SheetColumn/4, k, quote(t.String()))
		}
		fmt.Fprintf(&row, "r = values[%d]; nulls = outNulls%[1]d; out = out%[1]d; %s\n", k, g.echoes(t, reads, "row")+c.write)
		fmt.Fprintf(&end, "outNulls%d[i] = 1; ", k)
	}
	return fmt.Sprintf(`var row = header[%d], lone = [null], values, nulls, out, step, source = sheet[%d] ? suspended : undefined;
	var begin = i => f(%s);
	if (source === undefined) endCall();
	suspended = undefined;
	while (i < sheet[%d] && row < rows) {
		source ??= iterate(begin(row));
		step = source.next();
		if (step.done) { source = undefined; if (hasEvents) endCall(); ends[i] = 1; %s row++; } else { %s }
		sheet[%d] = ++i;
	}
	suspended = source;`, abi.FrameRow/4, abi.SheetSuspended/4, strings.Join(reads, ", "), abi.SheetSteps/4, &end, &row, abi.SheetStep/4)
}
