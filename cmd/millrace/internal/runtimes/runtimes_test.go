package runtimes

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/javascript"
	"github.com/millrace-sql/millrace/udf/pack"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// toy has a pack, and leaves the running of bodies to JavaScript.
type toy struct {
	guest.Language
	*pack.Shelf
}

func (y toy) BuildPack(ctx context.Context, _, source string, progress io.Writer) ([]byte, error) {
	fmt.Fprintln(progress, "building")
	content, err := y.Build(filepath.Base(cmp.Or(source, "1.0")), map[string][]byte{pack.InterpreterFile: {0}})
	return content, cmp.Or(err, ctx.Err())
}

func (y toy) Compile(ctx context.Context, def *guest.Definition, binder guest.Binder) (_ []byte, err error) {
	if def.Pack, err = y.Language.(guest.Packed).CurrentPack(); err != nil {
		return nil, err
	}
	return y.Language.Compile(ctx, def, binder)
}

// compiler needs a toolchain that is not there.
type compiler struct{ guest.Language }

func (compiler) Status(context.Context) guest.Status { return guest.Status{Remedy: "get-it"} }

func TestCommands(t *testing.T) {
	home, other := t.TempDir(), t.TempDir()
	t.Setenv(pack.PathVariable, home)
	runtime, glue := sandbox.NewRuntime(sandbox.DefaultCacheDir()), fstest.MapFS{}
	script := javascript.New(runtime)
	defer script.Close()
	ctx := t.Context()
	// expect looks for each of wants in what a command prints, or with a leading "!", for its absence.
	expect := func(command string, wants ...string) {
		t.Helper()
		var out strings.Builder
		shelf := pack.NewShelf(runtime, pack.Spec{Language: "toy", Sources: glue})
		c := Command{Stdout: &out, Stderr: &out, Languages: map[string]guest.Language{
			"toy": toy{script, shelf}, "script": struct{ guest.Language }{script}, "compiler": compiler{script},
		}}
		if err := c.Run(ctx, strings.Fields(command)); err != nil {
			out.WriteString(err.Error())
		}
		got := strings.Join(strings.Fields(out.String()), " ")
		for _, want := range wants {
			if text, absent := strings.CutPrefix(want, "!"); strings.Contains(got, text) == absent {
				t.Errorf("%s\ngot  %s\nwant %s", command, got, want)
			}
		}
	}
	installed := filepath.Join(home, "toy.pack")

	expect("list", "compiler missing run: get-it", "script ready built in", "toy missing run: millrace runtime install toy")
	expect("install toy", "building", "toy 1.0 is installed at "+installed, "!"+pack.PathVariable)
	expect("list", "toy ready toy 1.0 at "+installed)
	expect("install toy", "!building", "already installed")
	expect("install toy --force", "building", "is installed")
	glue["new"] = &fstest.MapFile{}
	expect("install toy", "building", "is installed")
	expect("install toy --from "+installed, "already installed")
	expect("install toy --dir "+other+" --from "+installed, "!building", "is installed at "+other)
	expect("install toy --dir "+other+" --source "+installed, "toy toy.pack is installed", "first in "+pack.PathVariable)

	if err := os.Truncate(installed, 50); err != nil {
		t.Fatal(err)
	}
	expect("list", "toy unusable", "is damaged")
	expect("install toy --dir "+other+" --from "+installed, "is damaged")
	expect("install toy", "is installed")

	expect("install compiler", "ERROR", "Run: get-it")
	expect("install script", "script is ready")
	expect("install cobol", "The languages are compiler, script, toy.")
	expect("install toy --source "+filepath.Join(other, "absent"), "could not read the source")
	expect("install toy --from a --source b", "cannot be used together")
	expect("install", "--help")
	expect("--help", "--from FILE")

	ctx, cancel := context.WithCancel(ctx)
	cancel()
	expect("install toy --force --source "+installed, "nothing was installed")
	ctx = t.Context()
	expect("list", "toy ready toy 1.0")
}
