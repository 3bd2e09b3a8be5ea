//go:build unix

package tokens

import (
	"bytes"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec"
)

func TestLoad(t *testing.T) {
	t.Setenv("MILLRACE_TOKEN", "")
	t.Setenv("MILLRACE_READ_TOKEN", "")
	var logged bytes.Buffer
	dir, log := filepath.Join(t.TempDir(), "new"), slog.New(slog.NewTextHandler(&logged, nil))
	made, err := Load(dir, log)
	if err != nil || len(made[exec.Admin]) < 26 || len(made[exec.Reader]) < 26 || strings.Contains(logged.String(), made[exec.Admin]) {
		t.Fatalf("got %v, %v and the log %s", made, err, &logged)
	}
	if again, err := Load(dir, log); err != nil || !maps.Equal(again, made) {
		t.Errorf("the second time: %v, %v", again, err)
	}
	if err := os.Chmod(filepath.Join(dir, "admin.token"), 0o640); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(dir, log); err == nil {
		t.Error("a file that others can read was accepted")
	}
	t.Setenv("MILLRACE_TOKEN", "given\n")
	if got, err := Load(dir, log); err != nil || got[exec.Admin] != "given" {
		t.Errorf("from the environment: %v, %v", got, err)
	}
	t.Setenv("MILLRACE_READ_TOKEN", "given")
	if _, err := Load(dir, log); err == nil {
		t.Error("one token for both users was accepted")
	}
}
