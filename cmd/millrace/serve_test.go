//go:build unix

package main

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/cli"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/remote"
	engine "github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// server is a running "serve" or "run --http".
type server struct {
	*process
	postgres, http string
}

func startServer(t *testing.T, args ...string) *server {
	t.Setenv("MILLRACE_TOKEN", "admin-token")
	t.Setenv("MILLRACE_READ_TOKEN", "reader-token")
	if args = append(args, "--http", "127.0.0.1:0"); args[0] == "serve" {
		args = append(args, "--listen", "127.0.0.1:0")
	}
	s := &server{process: &process{Cmd: exec.CommandContext(t.Context(), os.Args[0], args...), t: t}}
	s.Env = append(os.Environ(), asCommand+"=1")
	var err error
	s.out, err = s.StderrPipe()
	s.must(err)
	s.must(s.Start())
	address := func(protocol string) string {
		s.expect("protocol=" + protocol + " address=")
		address, _, _ := bytes.Cut(s.unread, []byte(" "))
		return string(address)
	}
	if args[0] == "serve" {
		s.postgres = address("postgresql")
	}
	s.http = address("http")
	go func() { _, _ = io.Copy(io.Discard, s.out) }()
	return s
}

func (s *server) stop() {
	s.must(s.Process.Signal(syscall.SIGTERM))
	s.expectStatus(0)
}

func (s *server) get(client *http.Client, url string) string {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, url, nil)
	s.must(err)
	request.Header.Set("Authorization", "Bearer reader-token")
	response, err := client.Do(request)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return string(body)
}

func runShell(script string, args ...string) (printed string, status int) {
	var out bytes.Buffer
	status = cli.Main(args, strings.NewReader(script), &out, &out)
	return out.String(), status
}

func writeFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConnectPrintsWhatAnEmbeddedShellDoes(t *testing.T) {
	script, err := os.ReadFile("testdata/connect.sql")
	if err != nil {
		t.Fatal(err)
	}
	s := startServer(t, "serve")
	defer s.stop()
	for _, format := range []string{"-Pnull=?", "--csv", "--json"} {
		want, wantStatus := runShell(string(script), format, "-vON_ERROR_STOP=0")
		got, status := runShell(string(script), format, "-vON_ERROR_STOP=0", "--connect", s.postgres)
		if got != want || status != wantStatus {
			t.Errorf("%s: got status %d and\n%s\nwant %d and\n%s", format, status, got, wantStatus, want)
		}
	}
	for user, code := range map[string]string{"reader": "42501", "admin:wrong": "28P01"} {
		if got, status := runShell("FLUSH", "--connect", "postgres://"+user+"@"+s.postgres); status == 0 || !strings.Contains(got, code) {
			t.Errorf("%s: got status %d and %s", user, status, got)
		}
	}
}

func TestServeStopsInOrderAndKeepsItsData(t *testing.T) {
	args := []string{"serve", "--data", t.TempDir(), writeFile(t, "start.sql", []byte("CREATE TABLE IF NOT EXISTS t (n INTEGER); INSERT INTO t VALUES (1)"))}
	for _, want := range []string{"+,1", "+,2"} {
		s := startServer(t, args...)
		client := newProcess(t, "--connect", s.postgres, "--csv", "-c", "SELECT count(*) FROM t EMIT CHANGES")
		stderr := client.startPiped()
		client.expect(want)
		if want == "+,1" {
			client.must(client.Process.Signal(os.Interrupt))
			client.expectStatus(cli.ExitFailure)
			s.stop()
			continue
		}
		s.stop()
		if client.expectStatus(cli.ExitFailure); !strings.Contains(stderr.String(), "57P01") {
			t.Errorf("the client was told %s", stderr)
		}
	}
}

func TestConnectedCopyFailsWithoutWaitingForData(t *testing.T) {
	s := startServer(t, "serve")
	defer s.stop()
	silent, feed := io.Pipe()
	defer feed.Close()
	var out bytes.Buffer
	if cli.Main([]string{"--connect", s.postgres, "-c", "COPY missing FROM STDIN"}, silent, &out, &out); !strings.Contains(out.String(), "42P01") {
		t.Errorf("got %s", &out)
	}
}

func TestConnectedTerminalReconnects(t *testing.T) {
	s := startServer(t, "serve")
	defer s.stop()
	session, err := remote.Open(t.Context(), s.postgres, func(engine.Notice) {})
	s.must(err)
	defer session.Close()
	session.Reconnects = true
	statements, err := session.Parse(&sqlerr.Source{Text: "FLUSH"})
	s.must(err)
	session.Close()
	_, err = session.Execute(t.Context(), statements[0])
	s.must(err)
}

func TestServeWithTLS(t *testing.T) {
	// This is only here for its certificate, and a client that trusts it.
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certFile := writeFile(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))
	s := startServer(t, "serve", "--tls-cert", certFile, "--tls-key", writeFile(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	defer s.stop()
	if got, _ := runShell("SELECT 7", "-tA", "--connect", s.postgres+"?sslmode=verify-full&sslrootcert="+certFile); got != "7\n" {
		t.Errorf("got %q", got)
	}
	if got := s.get(issuer.Client(), "https://"+s.http+"/v1/functions"); got != `{"functions":[]}`+"\n" {
		t.Errorf("got %q", got)
	}
}

func TestRunServesHTTP(t *testing.T) {
	s := startServer(t, "run", writeFile(t, "live.sql", []byte(liveScript(t))))
	defer s.stop()
	if got := s.get(http.DefaultClient, "http://"+s.http+"/metrics"); !strings.Contains(got, "millrace_http_connections 1") {
		t.Errorf("got %s", got)
	}
}
