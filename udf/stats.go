package udf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// DurationBounds are the upper bounds of the buckets that calls are counted in. One more bucket has the rest.
var DurationBounds = [...]time.Duration{
	10 * time.Microsecond, 50 * time.Microsecond, 250 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond,
	5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second, time.Minute,
}

// maxFaultLength is how many characters of a revision's last error are kept.
const maxFaultLength = 1000

// Stats is what one revision has done since the engine started, and what it holds now.
type Stats struct {
	Function *catalog.Function
	// Errors includes Timeouts.
	Rows, Errors, Timeouts int64
	// Redone counts the rows that compiled code has left to the interpreter.
	Redone                 int64
	MemoryBytes, Instances int64
	Busy                   time.Duration
	// Within counts the calls into the guest, each with a batch of rows, that took at most each of DurationBounds. The last counts all.
	Within    [len(DurationBounds) + 1]int64
	LastFault Fault
}

// Fault is a failed call.
type Fault struct {
	Message string
	At      time.Time
}

// counters outlast the loaded code of their revision. They go when its record does.
type counters struct {
	of *catalog.Function

	rows, errors, timeouts, redone, nanos, memory, instances atomic.Int64
	calls                                                    [len(DurationBounds) + 1]atomic.Int64
	lastFault                                                atomic.Pointer[Fault]
}

type revisionKey struct {
	signature string
	revision  int
}

func keyOf(f *catalog.Function) revisionKey { return revisionKey{f.Signature().String(), f.Revision} }

// countersOf is called under the registry's lock.
func (r *Registry) countersOf(f *catalog.Function) *counters {
	key := keyOf(f)
	if c := r.counters[key]; c == nil || !c.of.CreatedAt.Equal(f.CreatedAt) {
		r.counters[key] = &counters{of: f}
	}
	return r.counters[key]
}

// forgetCounters removes those of the revisions that are gone. It is called under the registry's lock.
func (r *Registry) forgetCounters(isGone func(*catalog.Function) bool) {
	maps.DeleteFunc(r.counters, func(_ revisionKey, c *counters) bool { return isGone(c.of) })
}

// Stats returns the counts of each revision that has been pinned since the engine started, and is still stored.
func (r *Registry) Stats() []Stats {
	r.mu.Lock()
	counted := slices.Collect(maps.Values(r.counters))
	r.mu.Unlock()
	all := make([]Stats, len(counted))
	for i, c := range counted {
		all[i] = c.read()
	}
	slices.SortFunc(all, func(a, b Stats) int {
		return cmp.Or(cmp.Compare(a.Function.String(), b.Function.String()), a.Function.Revision-b.Function.Revision)
	})
	return all
}

func (c *counters) read() Stats {
	s := Stats{
		Function: c.of, Rows: c.rows.Load(), Errors: c.errors.Load(), Timeouts: c.timeouts.Load(), Redone: c.redone.Load(),
		MemoryBytes: c.memory.Load(), Instances: c.instances.Load(), Busy: time.Duration(c.nanos.Load()),
	}
	var calls int64
	for i := range c.calls {
		calls += c.calls[i].Load()
		s.Within[i] = calls
	}
	if fault := c.lastFault.Load(); fault != nil {
		s.LastFault = *fault
	}
	return s
}

// count adds a call into the guest, which has returned err.
func (in *instance) count(began time.Time, rows int, err error) {
	took, bucket := time.Since(began), 0
	for bucket < len(DurationBounds) && took > DurationBounds[bucket] {
		bucket++
	}
	in.calls[bucket].Add(1)
	in.nanos.Add(int64(took))
	in.rows.Add(int64(rows))
	in.caller.endCall(rows)
	if err != nil {
		in.countFault(err)
	}
	if size := int64(in.guest.MemoryBytes()); size != in.memoryBytes {
		in.memory.Add(size - in.memoryBytes)
		in.memoryBytes = size
	}
}

// countFault leaves out a call that ended because its query did.
func (in *instance) countFault(err error) {
	if in.caller.env.Context.Err() != nil {
		return
	}
	in.errors.Add(1)
	if errors.Is(err, sandbox.ErrTimeLimit) {
		in.timeouts.Add(1)
	}
	message := fmt.Sprintf("%.*s", maxFaultLength, in.granted().Mask(sqlerr.From(err).Message))
	in.lastFault.Store(&Fault{Message: strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", "\ufffd"), "\ufffd"), At: time.Now()})
}
