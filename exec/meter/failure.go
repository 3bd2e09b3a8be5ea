package meter

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Returns notes the outcome of a call of the operator, and returns it.
func (p *Probe) Returns(err error) error {
	if err != nil {
		p.operator.failure.CompareAndSwap(nil, sqlerr.From(err))
	}
	return err
}

// Culprit returns the kind and the ID of the operator in which the run's error began. The kind is empty if that is unknown.
func (r *Run) Culprit(err *sqlerr.Error) (kind string, id int) {
	if r == nil {
		return "", 0
	}
	// An error goes back through the operators that push to the one at fault, and those come later in the plan.
	for _, o := range r.operators {
		if failure := o.failure.Load(); failure != nil && strings.HasSuffix(err.Message, failure.Message) {
			return o.Kind, o.id
		}
	}
	return "", 0
}
