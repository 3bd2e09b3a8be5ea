// Package tracing sends spans over OTLP, as the standard OTEL_ variables say.
package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/grpclog"
)

// flushTimeout is the longest that a collector holds up the exit.
const flushTimeout = 2 * time.Second

// maxBatcherSetting bounds the batcher's sizes, which it allocates at once, and its delay in milliseconds.
const maxBatcherSetting = 10_000_000

// Start returns the provider that the environment asks for, or nil, and what sends its last spans.
// A wrong setting is logged, and leaves tracing off: it is no reason to keep a pipeline down.
//
// The provider is not made the global one, since libraries would then add spans that nobody has checked for data.
func Start(log *slog.Logger, version string) (_ trace.TracerProvider, flush func()) {
	to, err := destinationOf(os.Getenv)
	var exporter sdk.SpanExporter
	if to != nil {
		otel.SetLogger(logr.New(settingErrors{log}))
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing failed", "error", err) }))
		grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, slog.NewLogLogger(log.Handler(), slog.LevelWarn).Writer()))
		exporter, err = to.open()
	}
	if err != nil {
		log.Warn("tracing is off", "error", err)
	}
	if err != nil || to == nil {
		return nil, func() {}
	}
	// The provider reads the environment's attributes too, and reports what is wrong with them.
	service, _ := resource.New(context.Background(),
		resource.WithAttributes(attribute.String("service.name", "millrace"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	// When the batcher's queue is full it drops spans, so no query waits for it.
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	return provider, func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("tracing failed", "error", fmt.Errorf("the collector did not take the last spans: %w", err))
		}
	}
}

// destination is where spans go. The exporters read the rest of their settings themselves.
type destination struct {
	grpc bool
	// isDefault says that no endpoint is set.
	isDefault bool
}

// destinationOf returns nil if tracing is off.
func destinationOf(getenv func(string) string) (*destination, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	setting := func(name string) string {
		return cmp.Or(get("OTEL_EXPORTER_OTLP_TRACES_"+name), get("OTEL_EXPORTER_OTLP_"+name))
	}
	exporter, endpoint := strings.ToLower(get("OTEL_TRACES_EXPORTER")), setting("ENDPOINT")
	switch {
	case strings.EqualFold(get("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && endpoint == "":
		return nil, nil
	case exporter != "" && exporter != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER must be otlp or none, not %q", exporter)
	}
	// Given a bad endpoint, an exporter would send to its default instead. The text may hold a password.
	if u, err := url.Parse(endpoint); endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the OTLP endpoint must be a URL that starts with http:// or https://")
	}
	// Given other numbers, the batcher would panic or spin.
	for _, name := range []string{"OTEL_BSP_MAX_QUEUE_SIZE", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "OTEL_BSP_SCHEDULE_DELAY"} {
		if n, err := strconv.Atoi(get(name)); get(name) != "" && (err != nil || n < 1 || n > maxBatcherSetting) {
			return nil, fmt.Errorf("%s must be a number from 1 to %d", name, maxBatcherSetting)
		}
	}
	switch protocol := setting("PROTOCOL"); protocol {
	case "", "http/protobuf", "http/json", "grpc":
		return &destination{grpc: protocol == "grpc", isDefault: endpoint == ""}, nil
	default:
		return nil, fmt.Errorf("the OTLP protocol must be http/protobuf, http/json or grpc, not %q", protocol)
	}
}

// open makes no connection yet. The standard's default endpoints are without TLS, unlike the library's.
func (d *destination) open() (sdk.SpanExporter, error) {
	ctx := context.Background()
	switch {
	case d.grpc && d.isDefault:
		return otlptracegrpc.New(ctx, otlptracegrpc.WithInsecure())
	case d.grpc:
		return otlptracegrpc.New(ctx)
	case d.isDefault:
		return otlptracehttp.New(ctx, otlptracehttp.WithInsecure())
	}
	return otlptracehttp.New(ctx)
}

// settingErrors is the library's logger. It leaves out the details, which quote the setting, and headers are credentials.
type settingErrors struct{ log *slog.Logger }

func (s settingErrors) Error(_ error, step string, _ ...any) {
	s.log.Warn("an OTEL_ setting is ignored", "failed", step)
}

func (settingErrors) Init(logr.RuntimeInfo)            {}
func (settingErrors) Enabled(int) bool                 { return false }
func (settingErrors) Info(int, string, ...any)         {}
func (s settingErrors) WithValues(...any) logr.LogSink { return s }
func (s settingErrors) WithName(string) logr.LogSink   { return s }
