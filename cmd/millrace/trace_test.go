//go:build unix

package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-sql/millrace/storage/connector/kafka/kafkatest"
)

// receiver is an OTLP collector, and a service for functions to call.
type receiver struct {
	otlp.UnimplementedTraceServiceServer
	t       *testing.T
	service string

	mu    sync.Mutex
	spans []*tracepb.Span
	// text has all that was exported, with the header "key".
	text string
	// parents has the traceparent of each call of the service, by its query.
	parents map[string]string
}

func startReceiver(t *testing.T, protocol string) *receiver {
	r := &receiver{t: t, parents: map[string]string{}}
	web := httptest.NewServer(r)
	t.Cleanup(web.Close)
	r.service = web.Listener.Addr().String()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", web.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		r.must(err)
		server := grpc.NewServer()
		otlp.RegisterTraceServiceServer(server, r)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	}
	return r
}

func (r *receiver) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	if request.URL.Path != "/v1/traces" {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.parents[request.URL.RawQuery] = request.Header.Get("Traceparent")
		return
	}
	var export otlp.ExportTraceServiceRequest
	body, _ := io.ReadAll(request.Body)
	if err := proto.Unmarshal(body, &export); err != nil {
		r.t.Error(err)
	}
	r.add(&export, request.Header.Values("Key"))
}

func (r *receiver) Export(ctx context.Context, export *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	r.add(export, metadata.ValueFromIncomingContext(ctx, "key"))
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (r *receiver) add(export *otlp.ExportTraceServiceRequest, key []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text += fmt.Sprintln(key, export)
	for _, resource := range export.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			r.spans = append(r.spans, scope.GetSpans()...)
		}
	}
}

// traceparent returns the header of a made-up caller.
func traceparent(n int) string { return fmt.Sprintf("00-%032x-%016x-01", n, n) }

func headerOf(traceID, spanID []byte) string {
	return "00-" + hex.EncodeToString(traceID) + "-" + hex.EncodeToString(spanID) + "-01"
}

// path returns the names of the spans down to the one that header names, after the header of any parent from outside.
func (r *receiver) path(header string) string {
	i := slices.IndexFunc(r.spans, func(s *tracepb.Span) bool { return headerOf(s.GetTraceId(), s.GetSpanId()) == header })
	if i < 0 {
		return header
	}
	s := r.spans[i]
	if len(s.GetParentSpanId()) == 0 {
		return s.GetName()
	}
	return r.path(headerOf(s.GetTraceId(), s.GetParentSpanId())) + " > " + s.GetName()
}

func (r *receiver) expectPaths(wanted ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	var paths []string
	for _, s := range r.spans {
		paths = append(paths, r.path(headerOf(s.GetTraceId(), s.GetSpanId())))
	}
	for _, want := range wanted {
		if !slices.Contains(paths, want) {
			r.t.Errorf("no %q among\n%s", want, strings.Join(paths, "\n"))
		}
	}
}

func (r *receiver) expectCall(query, want string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := r.path(r.parents[query]); got != want {
		r.t.Errorf("the call with %s came from %q, want %q", query, got, want)
	}
}

// expectText also checks that nothing called private was exported.
func (r *receiver) expectText(wanted ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if strings.Contains(r.text, "private") || slices.ContainsFunc(wanted, func(want string) bool { return !strings.Contains(r.text, want) }) {
		r.t.Errorf("want %q and nothing private in %s", wanted, r.text)
	}
}

// functions defines ask and ask_async, which call the service.
func (r *receiver) functions() string {
	const create = `CREATE FUNCTION %[1]s(v TEXT) RETURNS TEXT LANGUAGE javascript AS $$
		async function %[1]s(v) { await fetch("http://%[2]s/private?" + v); return v }
	$$ WITH (allow_http = '%[2]s', async = %[3]v);`
	return fmt.Sprintf(create, "ask", r.service, false) + fmt.Sprintf(create, "ask_async", r.service, true)
}

func runToEnd(t *testing.T, args ...string) (printed string) {
	t.Helper()
	p := newProcess(t, args...)
	output, err := p.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestTraceFromHTTPRequestToFunctionsRequest(t *testing.T) {
	r := startReceiver(t, "http/protobuf")
	s := startServer(t, "serve", "--udf-allow-http", r.service, writeFile(t, "start.sql", []byte(r.functions())))
	for i, sql := range []string{
		"SELECT ask('private1') /* private */", "SELECT ask_async('private' || n) FROM generate_series(2, 100) n", "SELECT ask('private')::int",
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.http+"/v1/sql", strings.NewReader(fmt.Sprintf(`{"sql": %q}`, sql)))
		r.must(err)
		request.Header.Set("Authorization", "Bearer admin-token")
		request.Header.Set("Traceparent", traceparent(i+1))
		response, err := http.DefaultClient.Do(request)
		r.must(err)
		_, err = io.Copy(io.Discard, response.Body)
		r.must(err)
		r.must(response.Body.Close())
	}
	s.stop()
	const statement = " > POST /v1/sql > SELECT"
	r.expectCall("private1", traceparent(1)+statement+" > call ask > GET")
	r.expectPaths("CREATE FUNCTION > compile ask", traceparent(1)+statement+" > compile query", traceparent(2)+statement+" > call ask_async > GET")
	r.expectCall("private100", traceparent(2)+statement) // past the spans that one trace takes
	r.expectText(`"SELECT ask(?)"`, `"22P02"`, `"millrace"`, `"127.0.0.1"`)
}

func TestTraceFromKafkaHeader(t *testing.T) {
	r := startReceiver(t, "grpc")
	cluster, err := kafkatest.Start(kfake.NumBrokers(1), kfake.SeedTopics(1, "in"))
	r.must(err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Brokers), kgo.DefaultProduceTopic("in"))
	r.must(err)
	defer client.Close()
	var records []*kgo.Record
	for i, header := range []string{"", traceparent(1), traceparent(2), "private", traceparent(4), traceparent(5)} {
		value := fmt.Sprintf(`{"v": "private%d"}`, i)
		if i == 4 {
			value = "private"
		}
		records = append(records, &kgo.Record{Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "traceparent", Value: []byte(header)}}})
	}
	r.must(client.ProduceSync(t.Context(), records...).FirstErr())

	printed := runToEnd(t, "--udf-allow-http", r.service, "-c", r.functions()+`
		CREATE SOURCE orders (v TEXT) WITH (connector = 'kafka', brokers = '`+cluster.Brokers+`', topic = 'in', on_error = 'skip');
		CREATE MATERIALIZED VIEW asked AS SELECT ask(v) AS a, ask_async('async-' || v) AS b FROM orders;
		CREATE MATERIALIZED VIEW plain AS SELECT ask('plain-' || v) FROM orders;
		FLUSH; SELECT 'rows: ' || count(*) FROM asked; SELECT ask('once-' || v) FROM orders`)
	if !strings.Contains(printed, "rows: 5") {
		t.Error(printed)
	}
	for _, i := range []int{1, 2, 5} {
		r.expectCall(fmt.Sprint("private", i), traceparent(i)+" > process orders > call ask > GET")
		r.expectCall(fmt.Sprint("plain-private", i), traceparent(i)+" > process orders > call ask > GET")
		r.expectCall(fmt.Sprint("async-private", i), traceparent(i)+" > process orders > call ask_async > GET")
	}
	r.expectCall("async-private3", "read orders > call ask_async > GET")
	r.expectCall("once-private1", "SELECT > read orders > call ask > GET")
	r.expectPaths(traceparent(4)+" > process orders", "checkpoint asked")
	r.expectText()
}

func TestTraceSettingsAndSinkCommits(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		r := startReceiver(t, protocol)
		t.Setenv("OTEL_SERVICE_NAME", "billing")
		t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "region=north")
		t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "key=opens,private")
		printed := runToEnd(t, "-c", `CREATE SINK out AS SELECT * FROM '`+writeFile(t, "private.csv", []byte("v\nprivate\n"))+`'
			WITH (connector = 'file', format = 'json', path = '`+t.TempDir()+`/private')`)
		if strings.Contains(printed, "private") || !strings.Contains(printed, "setting is ignored") {
			t.Error(printed)
		}
		r.expectPaths("CREATE SINK", "read path", "checkpoint out > stage out", "checkpoint out > commit out")
		r.expectText("[opens]", `"billing"`, `"north"`)
	}
}

func TestTracingOffSendsNothing(t *testing.T) {
	for name, value := range map[string]string{"OTEL_SDK_DISABLED": "true", "OTEL_TRACES_EXPORTER": "none", "OTEL_TRACES_SAMPLER": "always_off"} {
		t.Run(name, func(t *testing.T) {
			r := startReceiver(t, "http/protobuf")
			t.Setenv(name, value)
			printed := runToEnd(t, "-Atc", "SELECT 1")
			r.mu.Lock()
			defer r.mu.Unlock()
			if printed != "1\n" || r.text != "" {
				t.Errorf("printed %q and sent %s", printed, r.text)
			}
		})
	}
}

func TestSilentCollectorOnlyWarns(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
	// The process would be killed long before these ran out.
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "600000")
	t.Setenv("OTEL_BSP_EXPORT_TIMEOUT", "600000")
	t.Setenv("OTEL_BSP_MAX_QUEUE_SIZE", "4")
	printed := runToEnd(t, "-Atc", strings.Repeat("SELECT 1;", 50))
	if !strings.HasPrefix(printed, strings.Repeat("1\n", 50)) || !strings.Contains(printed, "did not take the last spans") {
		t.Error(printed)
	}
}
