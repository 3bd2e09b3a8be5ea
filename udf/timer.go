package udf

import (
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
)

// Timer is told, on a Caller's goroutine, of each call that it makes. Calls between functions are part of the first.
type Timer interface {
	BeginCall(f *catalog.Function)
	EndCall(rows int)
}

// TimeWith sets the caller's Timer, before it is first used.
func (c *Caller) TimeWith(timer Timer) { c.timer = timer }

func (c *Caller) beginCall(rev *revision) {
	if c.timer != nil {
		c.timer.BeginCall(rev.Function)
	}
}

func (c *Caller) endCall(rows int) {
	if c.timer != nil {
		c.timer.EndCall(rows)
	}
}

// timed returns a kernel whose calls other callers make, as one call of c. That includes waits for a seat, and retries.
func (c *Caller) timed(rev *revision, kernel builtin.Kernel) builtin.Kernel {
	if c.timer == nil {
		return kernel
	}
	return func(env *builtin.Env, args []*vector.Vector, n int) (*vector.Vector, error) {
		rows := n
		if valid := rev.accepted(flatten(args, n)); valid != nil {
			rows = valid.Count(n)
		}
		c.beginCall(rev)
		defer c.endCall(rows)
		return kernel(env, args, n)
	}
}

// Revision returns the record of a function that the statement holds, or nil.
func (p *Pins) Revision(f *expr.UserFunc) *catalog.Function {
	if rev := p.held[f.Signature.String()]; rev != nil {
		return rev.Function
	}
	return nil
}
