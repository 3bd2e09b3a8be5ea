package udf

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/sql/wait"
)

// maxRetryDelay is where a delay stops doubling.
const maxRetryDelay = 10 * time.Second

// role says which functions a Caller borrows from the statement's pools, and which it has instances of.
type role struct {
	// lane says that the caller is one of many that mostly wait, so an instance for each would be a waste.
	lane bool
	// seated says that the caller runs inside a borrowed seat, and holder which async function that is a call of, if any.
	seated bool
	holder *revision
}

// NewLane is NewCaller for one of the goroutines of an async operator.
func (p *Pins) NewLane(env *builtin.Env, rejected func(Rejection)) *Caller {
	c := p.NewCaller(env, rejected)
	c.lane = true
	return c
}

// borrows reports whether c takes a seat in a pool for each call of rev.
func (c *Caller) borrows(rev *revision) bool {
	if !c.seated {
		return c.lane || c.pins.overlap(rev).Calls > 0
	}
	// Recursion is part of the call that began it. Waiting for a second seat could wait for ever.
	return rev.Async != nil && !slices.Contains(c.pins.reach(rev), c.holder)
}

// reach returns rev and every function that a call of it may lead to.
func (p *Pins) reach(rev *revision) []*revision {
	reached := []*revision{rev}
	for i := 0; i < len(reached); i++ {
		for _, signature := range reached[i].Uses.Functions {
			if callee := p.held[signature.String()]; callee != nil && !slices.Contains(reached, callee) {
				reached = append(reached, callee)
			}
		}
	}
	return reached
}

// overlap returns how calls of rev overlap. A scalar function that calls async ones overlaps as they do.
func (p *Pins) overlap(rev *revision) (overlap expr.Overlap) {
	if rev.Async != nil {
		return expr.Overlap{Calls: rev.Async.Concurrency, Ordered: rev.Async.Ordered}
	}
	for _, callee := range p.reach(rev) {
		if async := callee.Async; async != nil && rev.Kind == expr.ScalarFunction {
			overlap.Calls, overlap.Ordered = overlap.Calls+async.Concurrency, overlap.Ordered || async.Ordered
		}
	}
	return overlap
}

// pool holds the instances of one function that all of a statement's goroutines share.
type pool struct {
	*revision
	pins *Pins
	// taken has an element for each seat that is in use, so its capacity is the bound on calls in flight.
	taken chan struct{}

	mu sync.Mutex
	// idle is a stack, so that no more instances start than have been needed at once.
	idle []*seat
}

// seat is one instance of a pool's function, with those of the functions that it calls.
type seat struct {
	env    builtin.Env
	caller *Caller
	kernel builtin.Kernel
	// rejected is the borrower's.
	rejected func(Rejection)
	// While mayRetry is set, a failure that on_error would set aside only sets failed.
	mayRetry, failed bool
}

func (p *Pins) pool(rev *revision) *pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pools == nil {
		p.pools = map[*revision]*pool{}
	}
	if p.pools[rev] == nil {
		seats := p.overlap(rev).Calls
		if seats == 0 {
			seats = runtime.GOMAXPROCS(0)
		}
		p.pools[rev] = &pool{revision: rev, pins: p, taken: make(chan struct{}, seats)}
	}
	return p.pools[rev]
}

// borrowed returns a kernel that makes a call for each row, as many at a time as rev's pool allows.
func (c *Caller) borrowed(rev *revision) builtin.Kernel {
	p, result := c.pins.pool(rev), rev.Result
	if rev.Kind == expr.TableFunction {
		result = types.Bytea
	}
	return c.timed(rev, func(env *builtin.Env, args []*vector.Vector, n int) (*vector.Vector, error) {
		if n == 1 {
			return p.call(*env, args, c.rejected)
		}
		all, results, shared := flatten(args, n), make([]types.Datum, n), *env
		var calls *errgroup.Group
		calls, shared.Context = errgroup.WithContext(env.Context)
		calls.SetLimit(cap(p.taken))
		for row := 0; row < n && shared.Context.Err() == nil; row++ {
			calls.Go(func() (err error) {
				defer sqlerr.Recover(&err)
				value, err := p.call(shared, all.Slice(row, row+1).Columns, c.rejected)
				if failed, ok := errors.AsType[*vector.RowError](err); ok {
					return &vector.RowError{Row: row, Err: failed.Err}
				} else if err == nil {
					results[row] = value.Datum(0)
				}
				return err
			})
		}
		if err := calls.Wait(); err != nil {
			return nil, err
		}
		return vector.Generate(result, n, func(row int) (types.Datum, error) { return results[row], env.Context.Err() })
	})
}

// call runs the function on one row. It keeps its seat between attempts, so that a service which is failing gets less work.
func (p *pool) call(env builtin.Env, args []*vector.Vector, rejected func(Rejection)) (*vector.Vector, error) {
	select {
	case p.taken <- struct{}{}:
		defer func() { <-p.taken }()
	case <-env.Context.Done():
		return nil, env.Context.Err()
	}
	s, err := p.take()
	if err != nil {
		return nil, err
	}
	defer p.giveBack(s)
	s.env, s.rejected = env, rejected
	s.caller.announce()

	for attempt := 1; ; attempt++ {
		s.mayRetry, s.failed = p.Async != nil && attempt <= p.Async.Retries, false
		result, err := s.kernel(&s.env, args, 1)
		failed, isRowError := errors.AsType[*vector.RowError](err)
		switch {
		case s.mayRetry && (isRowError || s.failed):
			if err := backOff(env.Context, p.Async.RetryDelay, attempt); err != nil {
				return nil, err
			}
		case isRowError && attempt > 1:
			cause := sqlerr.From(failed.Err)
			cause = cause.WithDetail("%s\nThe call failed %d times.", cause.Detail, attempt)
			cause.Detail = strings.TrimSpace(cause.Detail)
			return nil, &vector.RowError{Err: cause}
		default:
			return result, err
		}
	}
}

func (p *pool) take() (s *seat, err error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()
	if s != nil {
		return s, nil
	}
	s = &seat{}
	s.caller = &Caller{pins: p.pins, env: &s.env, role: role{seated: true}, rejected: func(call Rejection) {
		if s.mayRetry && call.Function == p.Signature().String() {
			s.failed = true
		} else {
			s.rejected(call)
		}
	}}
	if p.Async != nil {
		s.caller.holder = p.revision
	}
	s.kernel, err = s.caller.Kernel(p.Signature())
	return s, err
}

func (p *pool) giveBack(s *seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}

// backOff waits after a failed attempt: twice as long each time, and by up to half as much
// again at random, so that calls which failed together do not come back together.
func backOff(ctx context.Context, first time.Duration, attempt int) error {
	delay := first
	for ; attempt > 1 && delay < maxRetryDelay; attempt-- {
		delay = min(2*delay, maxRetryDelay)
	}
	return wait.Sleep(ctx, delay+rand.N(delay/2+1)) //nolint:gosec // the spread guards no secret
}
