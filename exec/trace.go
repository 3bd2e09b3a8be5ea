package exec

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/synopsis"
	"github.com/millrace-sql/millrace/sql/span"
)

// maxTracedText is how many bytes of a statement's text its span is made from.
const maxTracedText = 2048

// Tracer returns that of Config.Traces, or nil.
func (e *Engine) Tracer() trace.Tracer { return e.tracer }

// startSpan returns the statement's context. Engine.end ends the span.
func (s *statement) startSpan(ctx context.Context) context.Context {
	if ctx, s.span = span.Statement(ctx, s.session.engine.tracer); !s.span.IsRecording() {
		return ctx
	}
	text := s.node.Info().Text
	text = strings.ToValidUTF8(text[:min(len(text), maxTracedText)], "")
	operation := "SELECT"
	if _, isQuery := s.node.(*ast.QueryStatement); !isQuery {
		operation = synopsis.Operation(text)
	}
	s.span.Rename(operation)
	s.span.SetText("db.system.name", "millrace")
	s.span.SetText("db.operation.name", operation)
	// Other statements have bodies, and options in forms of their own.
	switch s.node.(type) {
	case *ast.QueryStatement, *ast.Insert, *ast.Update, *ast.Delete:
		s.span.SetText("db.query.text", synopsis.Shape(text))
	}
	return ctx
}
