//go:build unix

package toolchain

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
)

// TestMain lets the test binary stand in for a compiler.
func TestMain(m *testing.M) {
	if os.Getenv("AS_COMPILER") == "" {
		os.Exit(m.Run())
	}
	if err := act(os.Args[1], os.Args[2]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func act(verb, object string) (err error) {
	var content []byte
	switch verb {
	case "read":
		content, err = os.ReadFile(object)
	case "supervise":
		// The shell holds a pipe open for as long as it lives.
		script := `exec 3>pipe; echo >&3; while :; do :; done`
		_, err = (&Workspace{Dir: object}).Run(context.Background(), &Compiler{Path: shell, Timeout: 5 * time.Second}, "-c", script)
	case "write":
		err = os.WriteFile(object, []byte("made"), 0o600)
	case "getenv":
		content = []byte(os.Getenv(object))
	case "dial":
		_, err = net.Dial("tcp", object)
	case "shell":
		content, err = exec.Command(shell, "-c", object).CombinedOutput()
	case "flood":
		for err == nil {
			_, err = fmt.Println(strings.Repeat(object, 1000))
		}
	}
	fmt.Print(string(content))
	return err
}

func standIn(t *testing.T) (*Workspace, *Compiler) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	w, err := NewWorkspace(map[string]string{"src/body": "inside"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return w, &Compiler{Path: self, Env: []string{"AS_COMPILER=1", "GORACE=atexit_sleep_ms=0"}}
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCompilerReachesOnlyItsOwn(t *testing.T) {
	t.Setenv("SERVER_SECRET", "hidden")
	w, c := standIn(t)
	installed, private, cache := fileWith(t, "installed"), fileWith(t, "private"), t.TempDir()
	c.Reads, c.Writes = []string{filepath.Dir(installed)}, []string{cache}
	for _, test := range []struct {
		verb, object, want string
		denied             bool
	}{
		{verb: "read", object: "src/body", want: "inside"},
		{verb: "read", object: installed, want: "installed"},
		{verb: "write", object: "out"},
		{verb: "write", object: filepath.Join(cache, "out")},
		{verb: "getenv", object: "SERVER_SECRET"},
		{verb: "shell", object: "ulimit -d", want: fmt.Sprintln(maxMemoryBytes >> 10)},
		{verb: "read", object: private, want: "private", denied: Confines()},
		{verb: "write", object: installed, denied: Confines()},
	} {
		got, err := w.Run(t.Context(), c, test.verb, test.object)
		if test.denied != (err != nil) || (err == nil && got != test.want) {
			t.Errorf("%s %s: got %q, %v", test.verb, test.object, got, err)
		}
	}
	if made, err := w.Read("out"); err != nil || string(made) != "made" {
		t.Errorf("the compiler's file: got %q, %v", made, err)
	}
	if _, err := os.ReadFile(private); err != nil {
		t.Errorf("this process was confined too: %v", err)
	}
}

func TestLimits(t *testing.T) {
	w, c := standIn(t)
	if _, err := w.Run(t.Context(), c, "flood", "x"); sqlerr.From(err).Code != sqlerr.ProgramLimitExceeded {
		t.Errorf("endless output: got %v", err)
	}
	c.Timeout = 100 * time.Millisecond
	if _, err := w.Run(t.Context(), c, "shell", "while :; do :; done"); !strings.Contains(fmt.Sprint(err), "time limit of 100ms") {
		t.Errorf("an endless child: got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := w.Run(ctx, c, "read", "src/body"); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled run: got %v", err)
	}
}

func TestCandidates(t *testing.T) {
	first, second := fileWith(t, ""), fileWith(t, "")
	t.Setenv("PATH", filepath.Dir(first))
	if got := Candidates("CHOSEN", "missing", "file", "", first, second); !slices.Equal(got, []string{first, second}) {
		t.Errorf("got %v", got)
	}
	t.Setenv("CHOSEN", second)
	if got := Candidates("CHOSEN", "file"); !slices.Equal(got, []string{second}) {
		t.Errorf("with the variable: got %v", got)
	}
}

func TestDiagnose(t *testing.T) {
	for output, want := range map[string]string{
		"# udf\n./glue.go:9:1: other\n./body:3:5: undefined: x\n":         "3 undefined: x",
		"body:1:1: warning: unused\nbody:4:2: fatal error: no such\n":     "4 no such",
		"body:2:7: error[E0308]: mismatched types\nerror: aborting\n":     "2 mismatched types",
		"In file included:\nglue.c:8:1: error: clash\nbody:1:1: note: at": "0 clash",
		"wasm-ld: error: undefined symbol: g\nclang: error: failed":       "0 wasm-ld: error: undefined symbol: g",
	} {
		failure, _ := errors.AsType[*guest.Failure](Diagnose(&Rejection{Output: output}, "body"))
		if got := fmt.Sprint(failure.Line, " ", failure.Err.Message); got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}
