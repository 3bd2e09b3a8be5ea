// Package span records the engine's work as OpenTelemetry spans, and bounds how many it makes.
//
// A context carries the span that work belongs to. Where nothing is traced it carries none, every
// span is nil, and nothing here allocates. A nil *Span is valid, and does nothing.
//
// A trace takes only the first few spans of each name. Work without an end, that of a job or of
// an old statement, is no trace: now and then a piece of it begins one.
//
// Spans leave the process, so they are given names from the catalog and counts, and never values.
package span

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Span is a piece of work. It is safe for concurrent use, and may be a parent after its end.
type Span struct {
	// recorded is nil for a job.
	recorded trace.Span
	owner    *owner
	// family counts the spans below the request, statement or root that this one is or belongs to.
	family *allowances
	// outgrown, unless it is zero, is when a statement's trace stops taking its work.
	outgrown time.Time
}

// owner is a request, a statement or a job.
type owner struct {
	tracer trace.Tracer
	// labels are on each of its spans.
	labels []attribute.KeyValue
	// roots paces the traces that its work begins, and messages those that it joins.
	roots, messages allowances
}

// statementAge is how long a statement's work is part of its trace.
const statementAge = time.Minute

// Tracer returns the engine's tracer of a provider, or nil if that is nil.
func Tracer(provider trace.TracerProvider) trace.Tracer {
	if provider == nil {
		return nil
	}
	return provider.Tracer("github.com/millrace-sql/millrace")
}

type key struct{}

// From returns the span that ctx carries, or nil.
func From(ctx context.Context) *Span {
	s, _ := ctx.Value(key{}).(*Span)
	return s
}

// Into returns ctx with s as its span.
func (s *Span) Into(ctx context.Context) context.Context {
	if s == nil {
		return ctx
	}
	return context.WithValue(trace.ContextWithSpan(ctx, s.recorded), key{}, s)
}

// Enter makes s the span of a context that belongs to the calling goroutine, until leave is called.
func (s *Span) Enter(ctx *context.Context) (leave func()) {
	if s == nil || From(*ctx) == s {
		return func() {}
	}
	before := *ctx
	*ctx = s.Into(before)
	return func() { *ctx = before }
}

// Statement starts the span of a statement, below the caller's if ctx has one. Without a tracer it takes that of the caller's span.
func Statement(ctx context.Context, tracer trace.Tracer) (context.Context, *Span) {
	if tracer == nil {
		caller := trace.SpanFromContext(ctx)
		if !caller.SpanContext().IsValid() {
			return ctx, nil
		}
		tracer = Tracer(caller.TracerProvider())
	}
	s := (&owner{tracer: tracer}).begin(ctx, "statement")
	s.outgrown = time.Now().Add(statementAge)
	return s.Into(ctx), s
}

// Job returns the context of a job's work. tracer may be nil.
func Job(ctx context.Context, tracer trace.Tracer, name string) context.Context {
	if tracer == nil {
		return ctx
	}
	s := &Span{owner: &owner{tracer: tracer, labels: []attribute.KeyValue{attribute.String("millrace.query.name", name)}}}
	return s.Into(ctx)
}

// begin starts a span that heads a family.
func (o *owner) begin(ctx context.Context, name string, options ...trace.SpanStartOption) *Span {
	_, recorded := o.tracer.Start(ctx, name, append(options, trace.WithAttributes(o.labels...))...)
	return &Span{recorded: recorded, owner: o, family: &allowances{}}
}

// Start starts a span named by a verb and its object, which may be empty, unless there have been
// enough of that name. Then it returns ctx and nil. In work without an end, the span begins a trace.
func Start(ctx context.Context, verb, object string) (context.Context, *Span) {
	parent, n := From(ctx), name{verb, object}
	var s *Span
	switch {
	case parent == nil:
	case !parent.isEndless():
		s = parent.child(ctx, n, familyRate)
	default:
		// However old a statement is, it shows the first of each thing that it does.
		if s = parent.child(ctx, n, firstOnly); s == nil && parent.owner.roots.take(n, rootRate) {
			s = parent.owner.begin(ctx, n.String(), trace.WithNewRoot(), parent.link())
		}
	}
	return s.Into(ctx), s
}

// Step is Start for what means nothing alone, and so never begins a trace.
func Step(ctx context.Context, verb, object string) (context.Context, *Span) {
	parent := From(ctx)
	if parent == nil || parent.isEndless() {
		return ctx, nil
	}
	s := parent.child(ctx, name{verb, object}, familyRate)
	return s.Into(ctx), s
}

func (s *Span) isEndless() bool {
	return s.recorded == nil || !s.outgrown.IsZero() && time.Now().After(s.outgrown)
}

func (s *Span) isSampled() bool { return s.recorded != nil && s.recorded.SpanContext().IsSampled() }

func (s *Span) child(ctx context.Context, n name, limit rate, options ...trace.SpanStartOption) *Span {
	if !s.isSampled() || !s.family.take(n, limit) {
		return nil
	}
	child := s.owner.begin(trace.ContextWithSpan(ctx, s.recorded), n.String(), options...)
	child.family = s.family
	return child
}

// link leads back to s from a span of another trace.
func (s *Span) link() trace.SpanStartOption {
	if !s.isSampled() {
		return trace.WithLinks()
	}
	return trace.WithLinks(trace.Link{SpanContext: s.recorded.SpanContext()})
}

// IsRecording reports whether what is said of s is kept.
func (s *Span) IsRecording() bool { return s != nil && s.recorded != nil && s.recorded.IsRecording() }

// Rename changes the span's name.
func (s *Span) Rename(to string) {
	if s.IsRecording() {
		s.recorded.SetName(to)
	}
}

// SetInt adds an attribute.
func (s *Span) SetInt(key string, value int64) {
	if s.IsRecording() {
		s.recorded.SetAttributes(attribute.Int64(key, value))
	}
}

// SetText adds an attribute, which must hold nothing of a row, a literal or a secret.
func (s *Span) SetText(key, value string) {
	if s.IsRecording() {
		s.recorded.SetAttributes(attribute.String(key, value))
	}
}

// Fail marks the span with the SQLSTATE of err, unless that is nil or a cancellation. The message may quote data, and is left out.
func (s *Span) Fail(err error) {
	if err != nil && s.IsRecording() && !errors.Is(err, context.Canceled) {
		s.failAs(string(sqlerr.From(err).Code))
	}
}

func (s *Span) failAs(kind string) {
	s.SetText("error.type", kind)
	s.recorded.SetStatus(codes.Error, kind)
}

// End ends the span, which has failed as by Fail.
func (s *Span) End(err error) {
	if s != nil {
		s.Fail(err)
		s.recorded.End()
	}
}
