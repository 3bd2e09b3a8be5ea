package toolchain

import (
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestCompilerCannotConnect(t *testing.T) {
	server := httptest.NewServer(nil)
	defer server.Close()
	w, c := standIn(t)
	// Landlock has covered TCP since its fourth version.
	if _, err := w.Run(t.Context(), c, "dial", server.Listener.Addr().String()); (err != nil) != (landlockVersion() >= 4) {
		t.Errorf("confined: got %v", err)
	}
	c.Unconfined = true
	if _, err := w.Run(t.Context(), c, "dial", server.Listener.Addr().String()); err != nil {
		t.Errorf("unconfined: got %v", err)
	}
}

func TestCompilerEndsWithAKilledEngine(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	engine := exec.CommandContext(t.Context(), os.Args[0], "supervise", dir)
	engine.Env = []string{"AS_COMPILER=1"}
	must(engine.Start())
	pipe, err := os.Open(filepath.Join(dir, "pipe"))
	must(err)
	defer pipe.Close()
	must(engine.Process.Kill())
	_ = engine.Wait() // it was killed
	// Without Landlock, only its limit on processor time ends the compiler.
	if Confines() {
		must(pipe.SetReadDeadline(time.Now().Add(15 * time.Second)))
	}
	_, err = io.ReadAll(pipe)
	must(err)
}
