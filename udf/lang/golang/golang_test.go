package golang_test

import (
	"bytes"
	_ "embed"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/golang"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

//go:embed loops_test.go
var loopsSource string

var language = golang.New(sandbox.NewRuntime(sandbox.DefaultCacheDir()))

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// define returns f(INTEGER, BIGINT) RETURNS BIGINT.
func define(t testing.TB, body string) *guest.Definition {
	langtest.Require(t, "go")
	return &guest.Definition{
		Name: "f", Body: body, Args: []types.Field{{Name: "a", Type: types.Integer}, {Name: "b", Type: types.BigInt}}, Result: types.BigInt,
		Limits: guest.Limits{Timeout: time.Minute, MemoryBytes: 256 << 20},
	}
}

// startLoops returns a function that runs one of the loops on the numbers from 1 to rows.
func startLoops(t testing.TB, rows int) func(which int) []int64 {
	def := define(t, loopsSource)
	def.Handler = "loop"
	artifact, err := language.Compile(t.Context(), def, nil)
	check(t, err)
	program, err := language.Load(t.Context(), def, artifact)
	check(t, err)
	in, err := program.Instantiate(t.Context(), guest.Host{Env: &builtin.Env{Zone: time.UTC}})
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(in.Close(), program.Close())) })
	numbers := make([]int64, rows)
	for i := range numbers {
		numbers[i] = int64(i + 1)
	}
	return func(which int) []int64 {
		args := []*vector.Vector{vector.Constant(types.Integer, types.NewInt(int64(which)), rows), vector.Of(types.BigInt, numbers, nil)}
		results, err := in.Call(t.Context(), args, rows)
		check(t, err)
		return vector.Values[int64](results)
	}
}

func native(which, rows int) []int64 {
	results := make([]int64, rows)
	for i := range results {
		results[i] = loop(int32(which), int64(i+1))
	}
	return results
}

func TestLoopsAgreeWithNativeGo(t *testing.T) {
	const rows = 2000
	run := startLoops(t, rows)
	for which, name := range loopNames {
		if !slices.Equal(run(which), native(which, rows)) {
			t.Errorf("%s differs", name)
		}
	}
}

// BenchmarkLoops reports the best time of each loop as a multiple of native Go's best.
func BenchmarkLoops(b *testing.B) {
	const rows = 20_000 // too many for the processor to learn their branches by heart
	run := startLoops(b, rows)
	for which, name := range loopNames {
		b.Run(name, func(b *testing.B) {
			sandboxed, plain := time.Hour, time.Hour
			for b.Loop() {
				start := time.Now()
				run(which)
				middle := time.Now()
				native(which, rows)
				sandboxed, plain = min(sandboxed, middle.Sub(start)), min(plain, time.Since(middle))
			}
			b.ReportMetric(float64(sandboxed.Nanoseconds())/rows, "ns/row")
			b.ReportMetric(float64(sandboxed)/float64(plain), "x-native")
		})
	}
}

func TestEqualDefinitionsGiveEqualArtifacts(t *testing.T) {
	def := define(t, "var F = func(a rune, b int) int { return int(a) + b }")
	first, err := language.Compile(t.Context(), def, nil)
	check(t, err)
	second, err := language.Compile(t.Context(), def, nil)
	check(t, err)
	if !bytes.Equal(first, second) {
		t.Error("two builds differ")
	}
}

func TestRefusedDefinitions(t *testing.T) {
	const (
		scalar, aggregate, table = expr.ScalarFunction, expr.AggregateFunction, expr.TableFunction
		sound                    = "\nfunc f(a int32, b int64) int64 { return b }"
	)
	for _, c := range []struct {
		kind       expr.FunctionKind
		body, want string
	}{
		{scalar, "\nreturn a + b", "42601 function f, line 2: syntax error: expected declaration"},
		{scalar, "\nfunc f(a int32, b int64) int64 {\n return a + b\n}", "42601 function f, line 3: invalid operation: a + b (mismatched types"},
		{scalar, "package p\nimport \"os\"" + sound, `42601 function f, line 2: "os" imported and not used`},
		{scalar, "\nfunc f(a int32, b missing) int64 { return 0 }", "42601 function f, line 2: undefined: missing"},
		{scalar, "\nimport _ \"nowhere\"" + sound, "42601 function f, line 2: package nowhere is not in std"},
		{scalar, "\nimport _ \"internal/abi\"" + sound, "0A000 function f, line 2: cannot import"},
		{scalar, "\nimport _ \"example.com/x\"" + sound, `0A000 function f, line 2: cannot import "example.com/x"`},
		{scalar, "import _ \"../glue\"" + sound, "0A000 function f, line 1: cannot import"},
		{scalar, "import _ \"millrace/glue\"" + sound, "0A000 function f, line 1: cannot import"},
		{scalar, "import \"C\"" + sound, "0A000 function f, line 1: cgo is not allowed"},
		{scalar, "import _ \"embed\"\n  //go:embed go.mod\nvar s string" + sound, "0A000 function f, line 2: //go:embed is not allowed"},
		{scalar, "//go:wasmimport a b\nfunc g()" + sound, "//go:wasmimport is not allowed"},
		{scalar, "//go:linkname g runtime.g\nfunc g()" + sound, "//go:linkname is not allowed"},
		{scalar, "func g() {}", "42P13 function f: the body does not define the function f. Expected a signature such as func f(a int32, b int64) int64."},
		{scalar, "\nfunc f(a int32) int64 { return 0 }", "42P13 function f, line 2: the Go function f has the wrong number of parameters: expected 2, found 1"},
		{scalar, "func f(a int32, b int64) error { return nil }", "wrong number of results"},
		{scalar, "func f[T any](a, b T) T { return a }", "has type parameters"},
		{scalar, "func f(a, b int32) int { return 0 }", "42P13 function f: argument 2 of f: the Go type int32 does not match the SQL type bigint. Expected"},
		{scalar, "var m map[int]int\nfunc init() { m[1] = 1 }" + sound, "38000 function f, line 2: panic: assignment to entry in nil map"},
		{table, sound, "must return an iterator, a slice or a channel, or take a yield function, to give a set of rows. Expected a signature such as func f(a int32, b int64) iter.Seq[int64]."},
		{table, "func f(a, b int, yield func(int, int)) {}", "yields the wrong number of values"},
		{aggregate, "func createState() int { return 0 }", "does not define the function accumulate. Expected, for a type S"},
		{aggregate, "func createState() int { return 0 }\nfunc accumulate(s string, a, b int) string { return s }", "42P13 function f: the signatures of the body do not fit together"},
		{aggregate, "func createState() int { return 0 }\nfunc accumulate(s, a, b int) {}", "accumulate would change a copy of the state"},
	} {
		def := define(t, c.body)
		def.Kind = c.kind
		_, err := language.Compile(t.Context(), def, nil)
		if err == nil {
			t.Errorf("%q was accepted", c.body)
			continue
		}
		problem := sqlerr.From(err)
		if got := string(problem.Code) + " " + problem.Message + ". " + problem.Hint; !strings.Contains(got, c.want) {
			t.Errorf("%q:\n got %s\nwant %s", c.body, got, c.want)
		}
	}
}

func TestMissingToolchainNamesItsRemedy(t *testing.T) {
	t.Setenv("MILLRACE_GO", t.TempDir())
	status := language.Status(t.Context())
	_, err := language.Compile(t.Context(), &guest.Definition{Name: "f"}, nil)
	if status.Found != "" || status.Remedy == "" || err == nil || !strings.Contains(sqlerr.From(err).Hint, status.Remedy) {
		t.Errorf("got %+v and %v", status, err)
	}
}
