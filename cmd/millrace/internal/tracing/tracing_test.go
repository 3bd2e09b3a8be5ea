package tracing

import (
	"strings"
	"testing"
)

func TestDestination(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://collector.test "
	for settings, want := range map[string]string{
		"":                                  "off",
		"SERVICE_NAME=x":                    "off",
		endpoint + "SDK_DISABLED=TRUE":      "off",
		endpoint + "TRACES_EXPORTER=none":   "off",
		endpoint + "SDK_DISABLED=false":     "http",
		"TRACES_EXPORTER=otlp":              "http",
		endpoint + "TRACES_EXPORTER=zipkin": "error",

		endpoint + "BSP_MAX_QUEUE_SIZE=4096":              "http",
		endpoint + "BSP_MAX_QUEUE_SIZE=99999999999999999": "error",
		endpoint + "BSP_MAX_EXPORT_BATCH_SIZE=-5":         "error",
		endpoint + "BSP_SCHEDULE_DELAY=0":                 "error",

		"EXPORTER_OTLP_TRACES_ENDPOINT=https://collector.test/v1/traces":                 "http",
		"EXPORTER_OTLP_ENDPOINT=collector.test:4317":                                     "error",
		"EXPORTER_OTLP_ENDPOINT=http://me:password@collector.test:port":                  "error",
		endpoint + "EXPORTER_OTLP_PROTOCOL=thrift":                                       "error",
		endpoint + "EXPORTER_OTLP_PROTOCOL=http/json EXPORTER_OTLP_TRACES_PROTOCOL=grpc": "grpc",
	} {
		environment := map[string]string{}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			environment["OTEL_"+name] = value
		}
		got := "http"
		switch to, err := destinationOf(func(name string) string { return environment[name] }); {
		case err != nil && strings.Contains(err.Error(), "password"):
			got = err.Error()
		case err != nil:
			got = "error"
		case to == nil:
			got = "off"
		case to.grpc:
			got = "grpc"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}
