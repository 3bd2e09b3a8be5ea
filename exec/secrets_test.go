package exec

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASecretThatAServerRepeatsIsMasked(t *testing.T) {
	const value = "correct-horse"
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("MILLRACE_SECRET_S3_KEY", value)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<Error><Code>InvalidArgument</Code><Message>%s is wrong</Message></Error>", value)
	}))
	defer server.Close()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	s := openSession(t, Config{Logger: slog.New(slog.NewTextHandler(log, nil))})
	options := fmt.Sprintf("endpoint = '%s', region = 'r', access_key_id = 'id', secret_access_key = SECRET s3_key", server.URL)
	run(t, s, "CREATE SOURCE s (id INT) WITH (connector = 'file', path = 's3://bucket/*.csv', "+options+")")
	for _, sql := range []string{
		"SELECT * FROM s",
		"SELECT * FROM 's3://bucket/*.csv' WITH (" + options + ")",
		"CREATE MATERIALIZED VIEW v AS SELECT * FROM s",
		"CREATE SINK k AS SELECT 1 WITH (connector = 'file', path = 's3://bucket/out', " + options + ")",
	} {
		_, err := try(t.Context(), s, sql)
		if err == nil {
			_, err = try(t.Context(), s, "FLUSH")
		}
		if shown := fmt.Sprint(err); strings.Contains(shown, value) || !strings.Contains(shown, "[secret] is wrong") {
			t.Errorf("%s\ngave %s", sql, shown)
		}
	}
	if logged := readText(t, log.Name()); strings.Contains(logged, value) {
		t.Errorf("the log has the secret:\n%s", logged)
	}
}
