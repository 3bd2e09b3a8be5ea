package udf

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
)

// Caller runs a statement's pinned functions on one goroutine, in one instance for each function.
type Caller struct {
	pins      *Pins
	env       *builtin.Env
	rejected  func(Rejection)
	depth     int
	instances map[*revision]*instance
	// callee runs what these instances call, so that recursion never re-enters an instance.
	callee *Caller
	timer  Timer
	role
}

// Rejection is a failed call that on_error = 'null' turned into NULL.
type Rejection struct {
	Function, Message, Arguments string
	Blame                        sqlerr.Blame
}

// NewCaller returns a caller whose instances live until the pins are released.
// It adds itself to env's context, where table functions and aggregates look for it.
func (p *Pins) NewCaller(env *builtin.Env, rejected func(Rejection)) *Caller {
	c := &Caller{pins: p, env: env, rejected: rejected}
	c.announce()
	return c
}

func (c *Caller) announce() {
	c.env.Context = aggregate.WithFolder(tablefunc.WithOpener(c.env.Context, c.table), c.fold)
}

// Kernel returns the function with the given signature, which the statement has pinned.
// That of a table function gives all the rows of a call as one BYTEA.
// That of an aggregate takes no arguments, and gives the result of no rows.
func (c *Caller) Kernel(signature expr.Signature) (builtin.Kernel, error) {
	in, err := c.instance(signature)
	switch {
	case err != nil:
		return nil, err
	case c.borrows(in.revision):
		return c.borrowed(in.revision), nil
	case in.Kind == expr.TableFunction:
		return (&table{instance: in}).allRows, nil
	case in.Kind == expr.AggregateFunction:
		return in.ofNoRows, nil
	}
	return in.call, nil
}

// instance returns the one that serves all of the caller's uses of a function.
func (c *Caller) instance(signature expr.Signature) (*instance, error) {
	rev, err := c.pins.revision(signature)
	if err != nil {
		return nil, err
	}
	if c.instances[rev] == nil {
		if c.instances == nil {
			c.instances = map[*revision]*instance{}
		}
		c.instances[rev] = &instance{revision: rev, caller: c}
	}
	return c.instances[rev], nil
}

// instance is a guest instance that starts when it gets its first row.
type instance struct {
	*revision
	caller      *Caller
	guest       guest.Instance
	memoryBytes int64
}

// start makes the guest, unless there is one.
func (in *instance) start() error {
	if in.guest != nil {
		return nil
	}
	err := in.instantiate()
	if err != nil {
		in.countFault(err)
	}
	return err
}

func (in *instance) instantiate() error {
	c := in.caller
	program, err := in.load(c.env.Context)
	if err != nil {
		return err
	}
	log := in.log()
	started, err := program.Instantiate(c.env.Context, guest.Host{
		Env: c.env, Link: c.link, LinkTable: c.linkTable, Log: func(line string) { log.Info(in.granted().Mask(line)) },
		Redo: func(rows int) { in.redone.Add(int64(rows)) },
	})
	if err != nil {
		return err
	}
	if in.Volatility == builtin.Immutable && in.Kind == expr.ScalarFunction && in.registry.languages[in.Language].Execution() == "interpreted" {
		started = &memo{Instance: started, result: in.Result}
	}
	in.guest = started
	in.instances.Add(1)
	c.pins.mu.Lock()
	defer c.pins.mu.Unlock()
	c.pins.instances = append(c.pins.instances, in)
	return nil
}

// log returns the log with the function and its query, under the keys of package exec/logging.
func (in *instance) log() *slog.Logger {
	log, holder := in.registry.log, in.caller.pins.holder
	if holder.IsJob {
		log = log.With("query", holder.Name)
	}
	return log.With("query_id", holder.QueryID, "function", in.Name, "revision", in.Revision)
}

func (in *instance) close() {
	if err := in.guest.Close(); err != nil {
		in.log().Warn("could not close an instance", "error", err)
	}
	in.instances.Add(-1)
	in.memory.Add(-in.memoryBytes)
}

// call implements builtin.Kernel. It keeps NULLs from a STRICT function, and goes on after a failed row if it may.
func (in *instance) call(env *builtin.Env, args []*vector.Vector, n int) (*vector.Vector, error) {
	all := flatten(args, n)
	pending, rows := all, vector.Range(0, n)
	if valid := in.accepted(all); valid != nil {
		rows = valid.Indices(n)
		pending = all.Take(rows)
	}

	// Every row starts out as the NULL of the first part.
	parts := []*vector.Vector{vector.Constant(in.Result, types.Null, 1)}
	refs := make([]vector.Ref, n)
	for len(rows) > 0 {
		results, err := in.run(env, pending)
		failed, isRowError := errors.AsType[*vector.RowError](err)
		switch {
		case err == nil && pending.Len == n:
			return results, nil
		case err != nil && !isRowError:
			return nil, in.attribute(err)
		case isRowError && !in.NullOnError:
			return nil, &vector.RowError{Row: int(rows[failed.Row]), Err: in.report(failed, pending)}
		}
		done := pending.Len
		if isRowError {
			done = failed.Row
		}
		for i, row := range rows[:done] {
			refs[row] = vector.Ref{Source: int32(len(parts)), Row: int32(i)}
		}
		parts = append(parts, results)
		if isRowError {
			in.reject(failed, pending)
			done++
		}
		// Failures tend to cluster, and each one costs a copy of the rows that were
		// still to come, so offer only about twice what went through.
		rows = rows[done:]
		pending = all.Take(rows[:min(len(rows), 2*done+8)])
	}
	return vector.Interleave(in.Result, parts, refs), nil
}

func flatten(args []*vector.Vector, n int) vector.Batch {
	all := vector.Batch{Len: n}
	for _, arg := range args {
		all.Columns = append(all.Columns, arg.Flat())
	}
	return all
}

// accepted returns the rows that the function is to be called on, or nil if that is all.
func (rev *revision) accepted(args vector.Batch) vector.Bitmap {
	if !rev.Strict {
		return nil
	}
	return vector.Bitmap(vector.AllValid(args.Len, args.Columns...))
}

// run makes one call into the guest, and counts it.
func (in *instance) run(env *builtin.Env, args vector.Batch) (*vector.Vector, error) {
	if err := in.start(); err != nil {
		return nil, err
	}
	in.caller.beginCall(in.revision)
	began, rows := time.Now(), args.Len
	ctx, traced := in.startSpan(env.Context)
	results, err := in.guest.Call(ctx, args.Columns, args.Len)
	failed, isRowError := errors.AsType[*vector.RowError](err)
	if isRowError {
		rows = failed.Row + 1
	}
	in.count(began, rows, err)
	endSpan(traced, rows, err)
	return results, err
}

// reject sets aside a row of args that has failed.
func (in *instance) reject(failed *vector.RowError, args vector.Batch) {
	cause := in.attribute(failed.Err)
	in.caller.rejected(Rejection{
		Function: in.Signature().String(), Message: cause.Message, Blame: cause.Blame,
		Arguments: in.formatArguments(args, failed.Row),
	})
}

// attribute puts the function, its revision and the line of its body before an error's message.
func (in *instance) attribute(err error) *sqlerr.Error {
	cause := in.granted().MaskError(sqlerr.From(err))
	if cancelled := in.caller.env.Context.Err(); cancelled != nil {
		return sqlerr.From(cancelled)
	}
	place := fmt.Sprintf("function %s (revision %d)", in.Name, in.Revision)
	if in.Revision == 0 {
		place = "DO block"
	}
	if strings.Contains(cause.Message, place) {
		return cause // a recursive call has said it already
	}
	if failure, ok := errors.AsType[*guest.Failure](err); ok && failure.Line > 0 {
		place += fmt.Sprintf(", line %d", failure.Line)
	}
	left := cause.OutOf(place)
	if left.Blame.Function == "" {
		left.Blame.Function, left.Blame.Revision = in.Name, in.Revision
	}
	return left
}

func (in *instance) report(failed *vector.RowError, args vector.Batch) *sqlerr.Error {
	err := in.attribute(failed.Err)
	if len(args.Columns) == 0 || in.caller.depth > 0 && err.Detail != "" {
		return err
	}
	detail := fmt.Sprintf("Arguments of %s: %s", in.Name, in.formatArguments(args, failed.Row))
	return err.WithDetail("%s", strings.TrimSpace(detail+"\n"+err.Detail))
}

// maxShownArgument is how many characters of each argument a report shows.
const maxShownArgument = 200

func (in *instance) formatArguments(args vector.Batch, row int) string {
	shown := make([]string, len(args.Columns))
	for i, field := range in.Args[:len(shown)] {
		value := in.granted().Mask(textform.Literal(field.Type, args.Columns[i].Datum(row), in.caller.env.Zone))
		if short := fmt.Sprintf("%.*s", maxShownArgument, value); short != value {
			value = short + "..."
		}
		if field.Name != "" {
			value = field.Name + " = " + value
		}
		shown[i] = value
	}
	return strings.Join(shown, ", ")
}
