package subset_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang"
	"github.com/millrace-sql/millrace/udf/lang/langtest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/subset"
)

var languages = sync.OnceValue(func() map[string]guest.Language { return lang.All(sandbox.NewRuntime(sandbox.DefaultCacheDir())) })

// function is a body that has been created.
type function struct {
	t        testing.TB
	language guest.Language
	def      guest.Definition
	artifact []byte
	obstacle *guest.Failure
}

func create(t testing.TB, language string, args []types.Field, result types.Type, body string) (*function, error) {
	t.Helper()
	langtest.Require(t, language)
	f := &function{t: t, language: languages()[language], def: guest.Definition{
		Name: "main", Args: args, Result: result, Body: body, Translate: true, Limits: guest.Limits{Timeout: 20 * time.Second, MemoryBytes: 256 << 20},
	}}
	var err error
	if f.def.Pack, err = f.language.(guest.Packed).CurrentPack(); err != nil {
		t.Fatal(err)
	}
	if f.artifact, err = f.language.Compile(t.Context(), &f.def, nil); err != nil {
		return nil, err
	}
	f.obstacle = f.language.(guest.Hybrid).Obstacle(&f.def, f.artifact)
	return f, nil
}

func (f *function) start(translate bool) (in guest.Instance, stop func()) {
	def, ctx := f.def, f.t.Context()
	def.Translate = translate
	program, err := f.language.Load(ctx, &def, f.artifact)
	if err == nil {
		in, err = program.Instantiate(ctx, guest.Host{Env: &builtin.Env{Context: ctx, Zone: time.UTC}, Log: func(string) {}})
	}
	if err != nil {
		f.t.Fatalf("%v in\n%s", err, def.Body)
	}
	return in, func() {
		if err := errors.Join(in.Close(), program.Close()); err != nil {
			f.t.Error(err)
		}
	}
}

func show(t types.Type, d types.Datum) string {
	switch {
	case d.Null:
		return "NULL"
	case t.IsFloat() && math.IsNaN(d.Float()):
		return "NaN"
	case t.IsFloat():
		return fmt.Sprint(d.Float())
	case t == types.Text:
		return fmt.Sprintf("%q", d.Bytes)
	}
	return fmt.Sprint(d.Int())
}

// outcomes returns each row's result or error.
func (f *function) outcomes(in guest.Instance, rows vector.Batch) (list []string) {
	for offer := rows.Len; len(list) < rows.Len; {
		pending := rows.Take(vector.Range(len(list), min(len(list)+offer, rows.Len)))
		results, err := in.Call(f.t.Context(), pending.Columns, pending.Len)
		failed, isRowError := errors.AsType[*vector.RowError](err)
		if err != nil && !isRowError {
			f.t.Fatalf("%v in\n%s", err, f.def.Body)
		}
		for row := range results.Len() {
			list = append(list, show(f.def.Result, results.Datum(row)))
		}
		if offer = 2*results.Len() + 4; isRowError {
			failure, _ := errors.AsType[*guest.Failure](failed.Err)
			list = append(list, fmt.Sprintf("error %s on line %d: %v", sqlerr.From(err).Code, failure.Line, err))
		}
	}
	return list
}

// compare holds the whole of a function, and each compiled tier alone, to what the interpreter does.
// It returns how many rows needed no interpreter.
func (f *function) compare(rows vector.Batch) (compiled int) {
	f.t.Helper()
	interpreted, stop := f.start(false)
	defer stop()
	tiered, stop := f.start(true)
	defer stop()
	want := f.outcomes(interpreted, rows)
	differs := func(what string, row int, got string) bool {
		if got == want[row] {
			return false
		}
		var args []string
		for i, arg := range f.def.Args {
			args = append(args, arg.Name+" = "+show(arg.Type, rows.Columns[i].Datum(row)))
		}
		f.t.Errorf("%s gives %s, and the interpreter %s, as %s, for %v in\n%s", what, got, want[row], f.def.Result, args, f.def.Body)
		return true
	}
	isCompiled := map[int]bool{}
	for level := range 2 {
		results, declined, err := subset.CallTier(f.t.Context(), tiered, level, rows)
		if err != nil {
			f.t.Fatalf("%v in\n%s", err, f.def.Body)
		}
		for row := 0; results != nil && row < rows.Len; row++ {
			if _, isDeclined := slices.BinarySearch(declined, int32(row)); !isDeclined {
				if isCompiled[row] = true; differs(fmt.Sprint("tier ", level), row, show(f.def.Result, results.Datum(row))) {
					return 0
				}
			}
		}
	}
	for row, got := range f.outcomes(tiered, rows) {
		if differs("the function", row, got) {
			return 0
		}
	}
	return len(isCompiled)
}
