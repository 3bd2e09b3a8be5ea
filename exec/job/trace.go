package job

import (
	"context"
	"errors"

	"github.com/millrace-sql/millrace/sql/span"
)

// traceCheckpoint starts the span of a checkpoint, if one is due.
func (r *run) traceCheckpoint(reason Reason) (_ context.Context, end func(error)) {
	ctx, s := span.Start(r.ctx, "checkpoint", r.record.Name)
	s.SetText("millrace.checkpoint.reason", string(reason))
	return ctx, func(err error) {
		if errors.Is(err, errRunEnded) {
			err = r.err // nil if the input has ended first
		}
		s.End(err)
	}
}

// traceOutput runs the output's step of a checkpoint in a span, and on its meter. A view has none worth showing.
func (r *run) traceOutput(ctx context.Context, verb string, step func() error) error {
	if r.view != nil {
		return step()
	}
	_, s := span.Step(ctx, verb, r.record.Name)
	err := r.pipeline.AsOutput(step)
	s.End(err)
	return err
}
