package dataflow

import (
	"context"

	"github.com/millrace-sql/millrace/sql/span"
)

// carrier takes spans across exchanges, so that the work on a batch stays in one trace.
type carrier struct {
	// working is the context of one goroutine's operators, or nil if they are not traced.
	working *context.Context
}

// CarrySpans has each batch that reaches out, the Sink that a task or a worker was given, leave with the span
// that working has then. A task's working gets the span of each batch that it receives.
func CarrySpans(out Sink, working *context.Context) {
	if span.From(*working) != nil {
		out.(interface{ carry(carrier) }).carry(carrier{working})
	}
}

func (c *carrier) carry(from carrier) { *c = from }

func (c *carrier) span() *span.Span {
	if c.working == nil {
		return nil
	}
	return span.From(*c.working)
}
