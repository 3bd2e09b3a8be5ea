package span

import (
	"context"
	"net/http"
	"strconv"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// The headers of W3C Trace Context. Baggage is data, and is not passed on.
const (
	ParentHeader = "traceparent"
	StateHeader  = "tracestate"
)

// Serve starts the span of a request to a route, in the client's trace if the headers name one. tracer may be nil.
func Serve(r *http.Request, tracer trace.Tracer, route string) (*http.Request, *Span) {
	if tracer == nil {
		return r, nil
	}
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	s := (&owner{tracer: tracer}).begin(ctx, r.Method+" "+route, trace.WithSpanKind(trace.SpanKindServer))
	s.SetText("http.request.method", r.Method)
	s.SetText("http.route", route)
	return r.WithContext(s.Into(ctx)), s
}

// Send starts the span of a request that is about to be sent, as Step does. Whether or not
// there is one, the headers then name the trace, unless they have named one already.
func Send(r *http.Request) *Span {
	ctx := r.Context()
	parent := From(ctx)
	if parent == nil || parent.isEndless() {
		return nil
	}
	method := r.Method
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
	default:
		method = "HTTP" // it is a user's text
	}
	s := parent.child(ctx, name{verb: method}, familyRate, trace.WithSpanKind(trace.SpanKindClient))
	s.SetText("http.request.method", method)
	if r.Header.Get(ParentHeader) == "" {
		propagation.TraceContext{}.Inject(s.Into(ctx), propagation.HeaderCarrier(r.Header))
	}
	return s
}

// SetStatus gives the span of a request its response's status, which is a failure if it is at least failsFrom.
func (s *Span) SetStatus(status, failsFrom int) {
	if s.SetInt("http.response.status_code", int64(status)); status >= failsFrom && s.IsRecording() {
		s.failAs(strconv.Itoa(status))
	}
}

// EndRequest ends the span of a request that was sent. err says that no whole response came, which has no SQLSTATE.
func (s *Span) EndRequest(err error) {
	if err != nil && s.IsRecording() {
		s.failAs("no_response")
	}
	s.End(nil)
}

// Producer is the span that sent a message.
type Producer struct{ context trace.SpanContext }

// ProducerOf reads a message's headers. It returns false unless they name a trace that is sampled.
func ProducerOf(parent, state []byte) (Producer, bool) {
	// Most messages are not sampled, which the last digit of the flags tells without an allocation.
	const flagsEnd = len("00-") + 32 + len("-") + 16 + len("-00")
	if len(parent) < flagsEnd || parent[flagsEnd-1] == '0' {
		return Producer{}, false
	}
	headers := propagation.MapCarrier{ParentHeader: string(parent), StateHeader: string(state)}
	found := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), headers))
	return Producer{found}, found.IsValid() && found.IsSampled()
}

// Consume starts the span of the work on one message, in its producer's trace, unless the source has had enough of those for now.
func Consume(ctx context.Context, source string, from Producer) *Span {
	reader, n := From(ctx), name{"process", source}
	if reader == nil || !reader.owner.messages.take(n, messageRate) {
		return nil
	}
	return reader.owner.begin(trace.ContextWithSpanContext(ctx, from.context), n.String(), trace.WithSpanKind(trace.SpanKindConsumer), reader.link())
}

// Link notes that s has read a message. It returns false if the source has had enough of those for now.
func (s *Span) Link(source string, to Producer) bool {
	if !s.IsRecording() || !s.owner.messages.take(name{"link", source}, messageRate) {
		return false
	}
	s.recorded.AddLink(trace.Link{SpanContext: to.context})
	return true
}
