package subset_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

var (
	heading     = regexp.MustCompile(`(?m)^-- (\w+)\((.*)\) (\w+)\n`)
	resultTypes = map[string]types.Type{"bigint": types.BigInt, "double": types.Double, "text": types.Text, "boolean": types.Boolean}
)

// eachUsual creates the functions in testdata/usual.*, whose headings take their arguments from generatedArgs.
func eachUsual(t testing.TB, visit func(name string, f *function)) {
	for _, language := range []string{"python", "javascript"} {
		text, err := os.ReadFile("testdata/usual." + language)
		if err != nil {
			t.Fatal(err)
		}
		bodies := heading.Split(string(text), -1)[1:]
		for i, found := range heading.FindAllStringSubmatch(string(text), -1) {
			var args []types.Field
			for name := range strings.SplitSeq(found[2], ", ") {
				args = append(args, generatedArgs[slices.IndexFunc(generatedArgs, func(f types.Field) bool { return f.Name == name })])
			}
			name := language + "/" + found[1]
			if f, err := create(t, language, args, resultTypes[found[3]], bodies[i]); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if f.obstacle != nil {
				t.Errorf("%s is interpreted: line %d: %v", name, f.obstacle.Line, f.obstacle)
			} else {
				visit(name, f)
			}
		}
	}
}

// ordinaryRows are such as the usual functions are written for.
func ordinaryRows(args []types.Field) vector.Batch {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{
		"https://example.com/item?id=1234&utm=spring&page=2", "The Quick Brown Fox, of a kind", "someone@Example.com", "4539 1488 0343 6467", "1,250.75", "ab",
	}
	rows := make([][]types.Datum, 2048)
	for i := range rows {
		for _, arg := range args {
			d := types.NewInt(1 + random.Int64N(20_000))
			switch arg.Type {
			case types.Text:
				d = types.NewString(pick(random, texts))
			case types.Double:
				d = types.NewFloat(random.Float64() * 80)
			}
			rows[i] = append(rows[i], d)
		}
	}
	return vector.FromRows(types.OfFields(args), rows)
}

func TestUsualBodiesCompile(t *testing.T) {
	eachUsual(t, func(name string, f *function) {
		rows := ordinaryRows(f.def.Args).Slice(0, 100)
		if compiled := f.compare(rows); compiled < rows.Len/4 {
			t.Errorf("%s needs the interpreter for %d rows of %d", name, rows.Len-compiled, rows.Len)
		}
		f.compare(randomRows(rand.New(rand.NewPCG(3, 4)), f.def.Args, 500))
	})
}

func BenchmarkUsual(b *testing.B) {
	eachUsual(b, func(name string, f *function) {
		rows := ordinaryRows(f.def.Args)
		for _, mode := range []string{"interpreted", "compiled"} {
			b.Run(name+"/"+mode, func(b *testing.B) {
				in, stop := f.start(mode == "compiled")
				defer stop()
				for range 2 {
					if _, err := in.Call(b.Context(), rows.Columns, rows.Len); err != nil {
						b.Fatal(err)
					}
				}
				for b.Loop() {
					_, _ = in.Call(b.Context(), rows.Columns, rows.Len)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows.Len), "ns/row")
			})
		}
	})
}
