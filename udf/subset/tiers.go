package subset

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

const (
	tierCount   = 3
	interpreter = tierCount - 1
	// A tier that declines most of a sample of rows sits out the next ones.
	sampledRows = 512
	skippedRows = 64 * sampledRows
)

// program implements guest.Program.
type program struct {
	result types.Type
	tiers  [tierCount]tier
}

// tier is loaded when it first gets a row. It has no program if the body does not compile for it.
type tier struct {
	load func(ctx context.Context) (guest.Program, error)

	mu       sync.Mutex
	isLoaded bool
	program  guest.Program
}

// Load returns what interpreted does, unless the body is to be translated. That then gets only the rows that compiled code declines.
func Load(
	ctx context.Context, runtime *sandbox.Runtime, def *guest.Definition, read Reader, interpreted func(context.Context) (guest.Program, error),
) (guest.Program, error) {
	if !def.Translate {
		return interpreted(ctx)
	}
	body, err := read()
	if err != nil {
		return interpreted(ctx)
	}
	p := &program{result: def.Result}
	for i := range interpreter {
		p.tiers[i].load = func(ctx context.Context) (guest.Program, error) {
			t, refusal := translate(def, body, i == 0)
			if refusal != nil {
				return nil, nil //nolint:nilerr // the next tier takes its place
			}
			binary, err := ir.Emit(t.fn)
			if err != nil {
				return nil, err
			}
			return ir.Load(ctx, runtime, def, binary, t.newLibrary)
		}
	}
	p.tiers[interpreter].load = interpreted
	return p, nil
}

func (t *tier) instantiate(ctx context.Context, host guest.Host) (_ guest.Instance, err error) {
	t.mu.Lock()
	if !t.isLoaded {
		t.program, err = t.load(ctx)
		t.isLoaded = err == nil
	}
	loaded := t.program
	t.mu.Unlock()
	if err != nil || loaded == nil {
		return nil, err
	}
	return loaded.Instantiate(ctx, host)
}

func (p *program) Instantiate(_ context.Context, host guest.Host) (guest.Instance, error) {
	return &instance{program: p, host: host}, nil
}

func (p *program) Close() (err error) {
	for i := range p.tiers {
		if t := &p.tiers[i]; t.isLoaded && t.program != nil {
			err = errors.Join(err, t.program.Close())
		}
	}
	return err
}

// instance implements guest.Instance.
type instance struct {
	*program
	host    guest.Host
	running [tierCount]runningTier
}

type runningTier struct {
	guest.Instance
	sampled, declined, toSkip int
}

func (in *instance) Call(ctx context.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	return in.callFrom(ctx, 0, vector.Batch{Columns: args, Len: n})
}

func (in *instance) callFrom(ctx context.Context, level int, args vector.Batch) (_ *vector.Vector, err error) {
	t := &in.running[level]
	if t.Instance == nil {
		if t.Instance, err = in.tiers[level].instantiate(ctx, in.host); err != nil {
			return nil, err
		}
	}
	switch {
	case level == interpreter:
		return in.interpret(ctx, args)
	case t.Instance == nil || t.toSkip > 0:
		t.toSkip -= args.Len
		return in.callFrom(ctx, level+1, args)
	}
	results, declined, stopped := t.call(ctx, args)
	if results == nil || len(declined) == 0 {
		return results, stopped
	}
	redone, err := in.callFrom(ctx, level+1, args.Take(declined))
	failed, isRowError := errors.AsType[*vector.RowError](err)
	finished := args.Len
	switch {
	case isRowError:
		finished, declined = int(declined[failed.Row]), declined[:failed.Row]
		stopped = &vector.RowError{Row: finished, Err: failed.Err}
	case err != nil:
		return nil, sqlerr.From(err)
	case stopped != nil:
		finished = results.Len()
	}
	refs := make([]vector.Ref, finished)
	for row := range refs {
		refs[row].Row = int32(row)
	}
	for i, row := range declined {
		refs[row] = vector.Ref{Source: 1, Row: int32(i)}
	}
	return vector.Interleave(in.result, []*vector.Vector{results, redone}, refs), stopped
}

func (in *instance) interpret(ctx context.Context, args vector.Batch) (*vector.Vector, error) {
	results, err := in.running[interpreter].Call(ctx, args.Columns, args.Len)
	if results != nil && in.host.Redo != nil {
		in.host.Redo(min(results.Len()+1, args.Len))
	}
	return results, err
}

// call runs compiled code. Its error is that of guest.Instance, and the declined rows come before any that it names.
func (t *runningTier) call(ctx context.Context, args vector.Batch) (results *vector.Vector, declined []int32, err error) {
	l := ir.LibraryOf(t.Instance).(*library)
	l.begin()
	results, err = t.Call(ctx, args.Columns, args.Len)
	declined = l.declined
	if failed, isRowError := errors.AsType[*vector.RowError](err); isRowError {
		if last := len(declined) - 1; last >= 0 && int(declined[last]) >= failed.Row {
			declined = declined[:last]
		}
		// The interpreter would be no quicker, but it may need less memory.
		if !errors.Is(err, sandbox.ErrTimeLimit) {
			declined, err = append(declined, vector.Range(failed.Row, args.Len)...), nil
		}
	}
	if t.sampled, t.declined = t.sampled+args.Len, t.declined+len(declined); t.sampled >= sampledRows {
		if 2*t.declined > t.sampled {
			t.toSkip = skippedRows
		}
		t.sampled, t.declined = 0, 0
	}
	return results, declined, err
}

func (in *instance) MemoryBytes() (total uint64) {
	for _, t := range in.running {
		if t.Instance != nil {
			total += t.MemoryBytes()
		}
	}
	return total
}

func (in *instance) Close() (err error) {
	for _, t := range in.running {
		if t.Instance != nil {
			err = errors.Join(err, t.Close())
		}
	}
	return err
}
