package ir

import (
	"context"
	"errors"
	"iter"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
)

// YieldFunc is the function of every Library by which a table function gives a row. It takes a value for each column.
const YieldFunc = "yield"

// stretchBytes of variable-length values end a Resume early.
const stretchBytes = 1 << 20

var errAbandoned = sqlerr.New(sqlerr.QueryCanceled, "no more rows are wanted")

// tableInstance implements guest.TableInstance. The module of a table function is that of
// a scalar one, which calls YieldFunc. It runs as a coroutine, so that this can suspend it.
type tableInstance struct {
	*instance
	outputs []types.Type

	args  vector.Batch
	next  func() (error, bool)
	stop  func()
	pause func(error) bool

	// The state of the current Resume.
	ctx              context.Context
	limit, heapBytes int
	ends             []bool
	columns          []*vector.Builder
}

// Begin implements guest.TableInstance.
func (t *tableInstance) Begin(args []*vector.Vector, n int) {
	t.abandon()
	t.args = vector.Batch{Columns: args, Len: n}
	t.next, t.stop = iter.Pull(t.run)
}

// abandon makes a suspended call return.
func (t *tableInstance) abandon() {
	if t.stop != nil {
		t.stop()
	}
}

// run makes the calls. It pauses with the error of one that fails, and with nil when the steps are used up.
func (t *tableInstance) run(pause func(error) bool) {
	t.pause = pause
	row, nulls := make([]types.Datum, len(t.args.Columns)), make([]types.Datum, len(t.outputs))
	for i := range nulls {
		nulls[i] = types.Null
	}
	for call := range t.args.Len {
		for i, column := range t.args.Columns {
			row[i] = column.Datum(call)
		}
		if _, err := t.CallRow(t.ctx, row); err != nil {
			if errors.Is(err, errAbandoned) || !pause(err) {
				return
			}
		} else if !t.step(nulls, true) {
			return
		}
	}
}

// step records a step, and reports whether more are wanted.
func (t *tableInstance) step(row []types.Datum, ends bool) bool {
	for i, value := range row {
		t.columns[i].AppendDatum(value)
		t.heapBytes += len(value.Bytes)
	}
	t.ends = append(t.ends, ends)
	return len(t.ends) < t.limit && t.heapBytes < stretchBytes || t.pause(nil)
}

func (t *tableInstance) yield(_ *builtin.Env, row []types.Datum) (types.Datum, error) {
	if !t.step(row, false) {
		return types.Null, errAbandoned
	}
	t.Sandbox().RestartClock()
	return types.Null, nil
}

// Resume implements guest.TableInstance.
func (t *tableInstance) Resume(ctx context.Context, limit int) (guest.Steps, error) {
	t.ctx, t.limit, t.heapBytes, t.ends, t.columns = ctx, limit, 0, nil, t.columns[:0]
	for _, output := range t.outputs {
		t.columns = append(t.columns, vector.NewBuilder(output, limit))
	}
	err, _ := t.next()
	if _, failed := errors.AsType[*guest.Failure](err); err != nil && !failed {
		return guest.Steps{}, err
	}
	steps := guest.Steps{Ends: t.ends}
	for _, column := range t.columns {
		steps.Columns = append(steps.Columns, column.Finish())
	}
	return steps, err
}

// Close implements guest.Instance.
func (t *tableInstance) Close() error {
	t.abandon()
	return t.instance.Close()
}
