package span

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
)

const sampled = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func record() (trace.Tracer, *tracetest.SpanRecorder) {
	recorder := tracetest.NewSpanRecorder()
	return Tracer(sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder), sdk.WithSampler(sdk.ParentBased(sdk.AlwaysSample())))), recorder
}

// call makes a call each second, and returns how many had a span.
func call(ctx context.Context, function string, times int) (made int) {
	for range times {
		if _, s := Start(ctx, "call", function); s != nil {
			s.End(nil)
			made++
		}
		time.Sleep(time.Second)
	}
	return made
}

func TestNothingAllocatesWhenOff(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	held := new(context.Context)
	if n := testing.AllocsPerRun(10, func() {
		ctx, statement := Statement(Job(t.Context(), nil, "job"), nil)
		ctx, s := Start(ctx, "call", "f")
		*held, _ = Step(ctx, "commit", "out")
		s.Enter(held)()
		s.SetInt("rows", 1000)
		Send(request).SetStatus(http.StatusOK, http.StatusBadRequest)
		statement.End(context.DeadlineExceeded)
	}); n != 0 || len(request.Header) != 0 {
		t.Errorf("got %v allocations and the headers %v", n, request.Header)
	}
}

func TestJobBeginsFewTraces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracer, recorder := record()
		ctx := Job(t.Context(), tracer, "job")
		if made, want := call(ctx, "f", 3600), rootRate.burst+359; made != want {
			t.Errorf("an hour made %d spans, want %d", made, want)
		}
		for _, s := range recorder.Ended() {
			if s.Parent().IsValid() {
				t.Fatal("a span has a parent")
			}
		}
		request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
		if _, step := Step(ctx, "commit", "out"); step != nil || Send(request) != nil || len(request.Header) != 0 {
			t.Error("a step began a trace")
		}
	})
}

func TestOldStatementLeavesItsTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracer, recorder := record()
		ctx, statement := Statement(t.Context(), tracer)
		call(ctx, "early", 600)
		call(ctx, "late", 600)
		own, inside := statement.recorded.SpanContext(), map[string]int{}
		for _, s := range recorder.Ended() {
			if s.Parent().Equal(own) {
				inside[s.Name()]++
			} else if s.Parent().IsValid() || len(s.Links()) != 1 || !s.Links()[0].SpanContext.Equal(own) {
				t.Fatalf("%s is no root that links to its statement", s.Name())
			}
		}
		if inside["call early"] != familyRate.burst || inside["call late"] != 1 {
			t.Errorf("the statement's trace has %v", inside)
		}
	})
}

func TestMessagesArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracer, _ := record()
		ctx, made := Job(t.Context(), tracer, "job"), 0
		from, _ := ProducerOf([]byte(sampled), nil)
		for range 10_000 {
			if Consume(ctx, "orders", from) != nil {
				made++
			}
			time.Sleep(time.Millisecond)
		}
		if want := messageRate.burst + 99; made != want {
			t.Errorf("ten seconds made %d spans, want %d", made, want)
		}
	})
}

func TestProducerOf(t *testing.T) {
	for header, want := range map[string]bool{
		sampled: true, sampled[:54] + "3": true, sampled[:54] + "0": false, sampled[:54] + "2": false, sampled[:54]: false, "": false,
		"00-00000000000000000000000000000000-b7ad6b7169203331-01": false, "\xff" + sampled: false,
	} {
		if _, got := ProducerOf([]byte(header), []byte("\x00")); got != want {
			t.Errorf("%q: got %v", header, got)
		}
	}
}

func TestSendPassesOnWhatIsNotSampled(t *testing.T) {
	tracer, recorder := record()
	unsampled := sampled[:54] + "0"
	in := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	in.Header.Set(ParentHeader, unsampled)
	in, served := Serve(in, tracer, "/")
	out := httptest.NewRequestWithContext(in.Context(), http.MethodGet, "/", nil)
	Send(out).End(nil)
	served.End(nil)
	if got := out.Header.Get(ParentHeader); len(got) != len(sampled) || got[:36] != unsampled[:36] || got[52:] != "-00" || len(recorder.Ended()) != 0 {
		t.Errorf("got %q and %d spans", got, len(recorder.Ended()))
	}
	out.Header.Set(ParentHeader, "its own")
	if Send(out); out.Header.Get(ParentHeader) != "its own" {
		t.Error("the function's own header was replaced")
	}
}
