package millrace_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A process reads the system's roots once, so no test before this one may verify a certificate.
func TestHTTPS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Proto+" "+r.URL.Path)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	roots := filepath.Join(t.TempDir(), "roots.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", roots)

	for language, body := range getters {
		t.Run(language, func(t *testing.T) {
			db := defineGet(t, language, body, 1)
			var got string
			if err := db.QueryRow("SELECT get($1)", server.URL+"/a").Scan(&got); err != nil || got != "HTTP/2.0 /a" {
				t.Errorf("got %q, %v", got, err)
			}
			// The certificate is for the address, and not for the name.
			err := db.QueryRow("SELECT get($1)", strings.Replace(server.URL, "127.0.0.1", "localhost", 1)).Scan(&got)
			if !strings.Contains(fmt.Sprint(err), "failed to verify certificate") {
				t.Errorf("got %v, want a refusal of the certificate", err)
			}
		})
	}
}
