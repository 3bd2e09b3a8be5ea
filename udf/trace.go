package udf

import (
	"context"

	"github.com/millrace-sql/millrace/sql/span"
)

// startSpan starts the span of one call into the guest, if one is due.
func (r *revision) startSpan(ctx context.Context) (context.Context, *span.Span) {
	ctx, s := span.Start(ctx, "call", r.Name)
	s.SetText("millrace.function.name", r.Name)
	s.SetInt("millrace.function.revision", int64(r.Revision))
	s.SetText("millrace.function.language", r.Language)
	return ctx, s
}

func endSpan(s *span.Span, rows int, err error) {
	s.SetInt("millrace.rows", int64(rows))
	s.End(err)
}
