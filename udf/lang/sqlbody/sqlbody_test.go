package sqlbody

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
)

var x = column(0, types.BigInt)

func expect(t *testing.T, got []outcome, want ...outcome) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %+v\nwant %+v", got, want)
	}
}

func gives(i int64) outcome { return outcome{value: types.NewInt(i)} }

// linking links every user function to row.
func linking(row builtin.RowFunc) func(expr.Signature) (builtin.RowFunc, error) {
	return func(expr.Signature) (builtin.RowFunc, error) { return row, nil }
}

// twoDivisions is a function whose body follows the given text in a script.
func twoDivisions(before string) *function {
	const body = "6 / (x - 1)\n\n+ 6 / (x - 3)"
	source := &sqlerr.Source{Text: before + body}
	first, second := call("/", bigint(6), call("-", x, bigint(1))), call("/", bigint(6), call("-", x, bigint(3)))
	first.Pos = sqlerr.Pos{Source: source, Offset: len(before) + strings.Index(body, "/")}
	second.Pos = sqlerr.Pos{Source: source, Offset: len(before) + strings.LastIndex(body, "/")}
	f := define(call("+", first, second), x)
	f.Body, f.BodyPos = body, sqlerr.Pos{Source: source, Offset: len(before)}
	return f
}

func TestFailedRowsNameTheirLine(t *testing.T) {
	f := twoDivisions("SELECT 1;\nCREATE FUNCTION f(x BIGINT) RETURNS BIGINT\nRETURN ")
	onLine := func(line int) outcome {
		return outcome{code: sqlerr.DivisionByZero, message: "division by zero", line: line}
	}
	expect(t, f.run(t, f.start(t), rowsOf(5, types.NewInt)), gives(-8), onLine(1), gives(0), onLine(3), gives(8))
}

func TestArtifactIgnoresPlaceInScript(t *testing.T) {
	if !bytes.Equal(twoDivisions("").compile(t), twoDivisions("\n\n  ").compile(t)) {
		t.Fatal("the artifacts differ")
	}
}

func TestExcludedBranchesAreNotEvaluated(t *testing.T) {
	spy, isZero := userCall("spy", types.Boolean, x), call("=", x, bigint(0))
	unknown := &expr.Const{Typ: types.Boolean, Value: types.Null}
	for name, body := range map[string]expr.Expr{
		"case":     ifElse(isZero, isZero, spy),
		"or":       &expr.Logic{Or: true, Args: []expr.Expr{isZero, spy}},
		"and":      &expr.Logic{Args: []expr.Expr{&expr.Not{Arg: isZero}, spy}},
		"coalesce": &expr.Coalesce{Args: []expr.Expr{ifElse(isZero, isZero, unknown), spy}, Typ: types.Boolean},
	} {
		var seen []int64
		f := define(body, x)
		f.link = linking(func(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
			seen = append(seen, args[0].Int())
			return types.Null, nil
		})
		if f.run(t, f.start(t), rowsOf(3, types.NewInt)); !slices.Equal(seen, []int64{1, 2}) {
			t.Errorf("%s: called with %v, want [1 2]", name, seen)
		}
	}
}

func TestEachInstanceLinksItsOwnCallees(t *testing.T) {
	const name = `odd ("name", é)`
	f := define(userCall(name, types.BigInt, x), x)
	program, err := sql.Load(t.Context(), &f.Definition, f.compile(t))
	must(t, err)
	defer program.Close()

	var instances []guest.Instance
	for revision := range int64(2) {
		instance, err := program.Instantiate(t.Context(), guest.Host{Env: testEnv, Link: func(s expr.Signature) (builtin.RowFunc, error) {
			if s.String() != name+"(bigint)" {
				t.Errorf("linked %s", s)
			}
			return func(*builtin.Env, []types.Datum) (types.Datum, error) { return types.NewInt(revision), nil }, nil
		}})
		must(t, err)
		defer instance.Close()
		instances = append(instances, instance)
	}
	for revision, instance := range instances {
		expect(t, f.run(t, instance, rowsOf(1, types.NewInt)), gives(int64(revision)))
	}

	missing := errors.New("no such function")
	_, err = program.Instantiate(t.Context(), guest.Host{Env: testEnv, Link: func(expr.Signature) (builtin.RowFunc, error) { return nil, missing }})
	if !errors.Is(err, missing) {
		t.Fatalf("got %v, want %v", err, missing)
	}
}

func TestDamagedArtifact(t *testing.T) {
	f := twoDivisions("")
	artifact := f.compile(t)
	for _, damaged := range [][]byte{artifact[:len(artifact)-1], bytes.ReplaceAll(artifact, []byte("bigint"), []byte("bogint"))} {
		if _, err := sql.Load(t.Context(), &f.Definition, damaged); err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted {
			t.Errorf("got %v, want the code %s", err, sqlerr.DataCorrupted)
		}
	}
}

func TestNoArguments(t *testing.T) {
	define(call("upper", text("a"))).agree(t, make([][]types.Datum, 3))
}

func TestManyArguments(t *testing.T) {
	args := []expr.Expr{&expr.Const{Typ: types.Unknown, Value: types.NewString("untyped")}}
	for i := range 100 {
		args = append(args, []expr.Expr{x, cast(x, types.Double), cast(x, types.Text)}[i%3])
	}
	define(call("concat", args...), x).agree(t, rowsOf(3, types.NewInt))
}

func repeated(times expr.Expr) expr.Expr {
	return call("repeat", text("x"), cast(times, types.Integer))
}

func TestMemoryLimit(t *testing.T) {
	const limit, large = 1 << 20, 300_000
	// COALESCE makes the text pass through the instance's memory.
	held := &expr.Coalesce{Args: []expr.Expr{repeated(x)}, Typ: types.Text}
	length := define(cast(call("octet_length", held), types.BigInt), x)
	length.Limits.MemoryBytes = limit
	instance := length.start(t)

	// Together the rows need many times the limit, and each alone fits.
	rows := rowsOf(20, func(int64) types.Datum { return types.NewInt(large) })
	expect(t, length.run(t, instance, rows), slices.Repeat([]outcome{gives(large)}, len(rows))...)

	rows[1][0] = types.NewInt(limit)
	got := length.run(t, instance, rows[:3])
	if got[0] != gives(large) || got[1].code != sqlerr.OutOfMemory || got[2] != gives(large) {
		t.Fatalf("got %+v, want only the second row to run out of memory", got)
	}
	if size := instance.MemoryBytes(); size > limit {
		t.Fatalf("the instance has %d bytes", size)
	}

	// Nor do the results of a batch count together.
	result := define(repeated(x), x)
	result.Limits.MemoryBytes = limit
	result.agree(t, rows[2:])

	// The limit also holds for a value that never enters the instance's memory.
	for _, body := range []expr.Expr{repeated(x), call("md5", repeated(x))} {
		f := define(body, x)
		f.Limits.MemoryBytes = limit
		if got := f.run(t, f.start(t), [][]types.Datum{{types.NewInt(limit + 1)}}); got[0].code != sqlerr.OutOfMemory {
			t.Fatalf("%s: got the code %q", show(body), got[0].code)
		}
	}
}

func TestTimeInHostCallsCounts(t *testing.T) {
	nap := userCall("nap", types.BigInt, x)
	f := define(&expr.Coalesce{Args: slices.Repeat([]expr.Expr{nap}, 100), Typ: types.BigInt}, x)
	f.Limits.Timeout = 200 * time.Millisecond
	f.link = linking(func(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
		if args[0].Int() != 1 {
			return args[0], nil
		}
		time.Sleep(f.Limits.Timeout)
		return types.Null, nil
	})
	got := f.run(t, f.start(t), rowsOf(3, types.NewInt))
	if got[0] != gives(0) || got[1].code != sqlerr.QueryCanceled || got[2] != gives(2) {
		t.Fatalf("got %+v, want only the second row to run out of time", got)
	}
}

func TestCancellationIsNoRowsFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := define(userCall("cancel", types.BigInt, x), x)
	f.link = linking(func(*builtin.Env, []types.Datum) (types.Datum, error) {
		cancel()
		return types.Null, ctx.Err()
	})
	_, err := f.start(t).Call(ctx, f.batch(rowsOf(2, types.NewInt)), 2)
	if _, isRowError := errors.AsType[*vector.RowError](err); isRowError || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %#v, want the context's error", err)
	}
}

func longCase(arms int64, operator string, result func(i int64) expr.Expr) *function {
	e := &expr.Case{Else: result(-1), Typ: result(-1).Type()}
	for i := range arms {
		e.Whens = append(e.Whens, expr.When{Cond: call(operator, x, bigint(3*i)), Result: result(i)})
	}
	return define(e, x)
}

func label(i int64) expr.Expr { return text(fmt.Sprint("arm ", i)) }

func quotient(i int64) expr.Expr { return call("/", bigint(i), x) }

func longList(values int64) *function {
	in := &expr.In{Arg: x}
	for i := range values {
		in.Values = append(in.Values, types.NewInt(i*7919%values*2))
	}
	return define(in, x)
}

func deepSum(depth int) *function {
	var e expr.Expr = x
	for range depth {
		e = call("+", call("*", x, x), ifElse(call(">", x, bigint(5)), e, x))
	}
	return define(e, x)
}

func TestHugeBodies(t *testing.T) {
	rows := rowsOf(12, func(i int64) types.Datum { return types.NewInt(i * i * i) })
	for _, f := range []*function{longCase(400, "=", label), longCase(400, "<=", quotient), longList(5000), deepSum(100)} {
		f.agree(t, rows)
	}
}
