package langtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/native"
	"github.com/millrace-sql/millrace/udf/toolchain"
)

// Doors tests the two things that keep a compiler from the server's files, each without the other.
type Doors struct {
	Toolchain native.Toolchain
	// Compiler is the one that Toolchain runs.
	Compiler *toolchain.Compiler
}

// privateFile returns the path of a file that holds a number, which is an expression in any language.
func privateFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "private")
	if err := os.WriteFile(path, []byte("31337"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// WithoutKernel builds bodies of f() RETURNS INTEGER, in which FILE stands for a private file. Each must
// fail with an error that holds the text that it is mapped to, or if that is empty, must build.
func (d Doors) WithoutKernel(t *testing.T, bodies map[string]string) {
	t.Helper()
	d.Compiler.Unconfined = true
	path := privateFile(t)
	for body, want := range bodies {
		def := &guest.Definition{Name: "f", Result: types.Integer, Body: strings.ReplaceAll(body, "FILE", path)}
		if _, err := d.Toolchain.Build(t.Context(), def, "f"); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot  %v\nwant %s", body, err, want)
		}
	}
}

// WithoutLanguage runs the compiler with args on a file named source, whose text reads FILE.
func (d Doors) WithoutLanguage(t *testing.T, text string, args ...string) {
	t.Helper()
	w, err := toolchain.NewWorkspace(map[string]string{"source": strings.ReplaceAll(text, "FILE", privateFile(t))})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for _, d.Compiler.Unconfined = range []bool{true, false} {
		_, err := w.Run(t.Context(), d.Compiler, append(args, "source")...)
		if denied := toolchain.Confines() && !d.Compiler.Unconfined; denied != (err != nil) {
			t.Errorf("unconfined is %t: got %v", d.Compiler.Unconfined, err)
		}
	}
}
