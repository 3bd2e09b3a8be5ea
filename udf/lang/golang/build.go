package golang

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/toolchain"
)

const (
	// oldestVersion is the first with go:wasmexport.
	oldestVersion = "go1.24"

	// buildTimeout leaves time for a first build, which compiles the parts of the standard library that it uses.
	buildTimeout = 5 * time.Minute

	// Files are initialized in the order of their names, and the glue sets the limits for the body.
	glueFile   = "automatic.go"
	bodyFile   = "body.go"
	moduleFile = "function.wasm"

	// libraryPath is the import path of the library in this repository, and libraryName is the one in a build.
	libraryPath = "github.com/millrace-sql/millrace/udf/lang/golang/millrace"
	libraryName = "millrace"
)

//go:embed millrace/*.go millrace/glue/*.go millrace/glue/*/*.go
var library embed.FS

// isolation keeps the go command from the user's settings, and from any download.
var isolation = []string{"GOTOOLCHAIN=local", "GOENV=off", "GOWORK=off", "GOFLAGS=", "GOPROXY=off", "GOSUMDB=off", "CGO_ENABLED=0"}

// ownPrefix is where the remedy puts a toolchain.
func ownPrefix() string { return cmp.Or(toolchain.CachePath("go"), "/opt/millrace/go") }

func remedy() string {
	return fmt.Sprintf("micromamba create -y -p %q -c conda-forge go-nocgo", ownPrefix())
}

// installation is a Go toolchain.
type installation struct{ program, root, version string }

func findToolchain(ctx context.Context) (*installation, error) {
	missing := sqlerr.New(sqlerr.ObjectNotInRequiredState, "language \"go\" needs the Go toolchain, version %s or later", oldestVersion[len("go"):]).
		WithHint("Install it with `%s`, or have one on PATH, or name it in MILLRACE_GO.", remedy())
	for _, program := range toolchain.Candidates("MILLRACE_GO", "go", filepath.Join(ownPrefix(), "bin", "go"), "/usr/local/go/bin/go") {
		answer, err := toolchain.Ask(ctx, isolation, program, "env", "GOROOT", "GOVERSION")
		if ctx.Err() != nil {
			return nil, sqlerr.From(ctx.Err())
		}
		if err != nil {
			missing = missing.WithDetail("%v", err)
			continue
		}
		root, release, _ := strings.Cut(answer, "\n")
		if release, _, _ = strings.Cut(release, " "); version.Compare(version.Lang(release), oldestVersion) < 0 {
			missing = missing.WithDetail("%s is %s.", program, release)
			continue
		}
		// What was found may be a version manager's proxy, which needs more than a confined compiler has.
		root = strings.TrimSpace(root)
		return &installation{program: filepath.Join(root, "bin", "go"), root: root, version: release}, nil
	}
	return nil, missing
}

// build returns the module of a main package's two files.
func (g *installation) build(ctx context.Context, files map[string]string) ([]byte, error) {
	files["go.mod"] = "module " + libraryName + "\n\ngo " + version.Lang(g.version)[len("go"):] + "\n"
	// Otherwise the go command starts a process of its own for telemetry in each new home.
	files["config/go/telemetry/mode"] = "off"
	if err := addLibrary(files); err != nil {
		return nil, err
	}
	space, err := toolchain.NewWorkspace(files)
	if err != nil {
		return nil, err
	}
	defer space.Close()

	compiler := &toolchain.Compiler{Path: g.program, Reads: g.directories(), Timeout: buildTimeout}
	cache := toolchain.CachePath("go-build")
	if cache != "" && os.MkdirAll(cache, 0o700) == nil {
		compiler.Writes = []string{cache}
	} else {
		cache = filepath.Join(space.Dir, "cache")
	}
	compiler.Env = append([]string{
		"GOOS=wasip1", "GOARCH=wasm", "GOWASM=satconv,signext", "GOROOT=" + g.root, "GOCACHE=" + cache,
		"XDG_CONFIG_HOME=" + filepath.Join(space.Dir, "config"),
	}, isolation...)
	// Files that are named are built whatever their constraints say.
	_, err = space.Run(ctx, compiler, "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-pgo=off",
		"-gcflags=-dwarf=false", "-ldflags=-w -buildid=", "-o", moduleFile, "main/"+bodyFile, "main/"+glueFile)
	if rejection, ok := err.(*toolchain.Rejection); ok { //nolint:errorlint // Run does not wrap it
		rejection.Output = strings.NewReplacer("# command-line-arguments\n", "", "main/"+bodyFile, bodyFile, "main/"+glueFile, glueFile,
			" ("+filepath.Join(g.root, "src")+string(filepath.Separator), " (").Replace(rejection.Output)
	}
	if err != nil {
		return nil, err
	}
	return space.Read(moduleFile)
}

// directories returns all of the installation, parts of which a distribution may keep elsewhere behind links.
func (g *installation) directories() []string {
	found := []string{g.root}
	for _, part := range []string{"bin", "lib", "src", "pkg", "pkg/include", "pkg/tool"} {
		if target, err := filepath.EvalSymlinks(filepath.Join(g.root, part)); err == nil {
			found = append(found, target)
		}
	}
	return found
}

func addLibrary(files map[string]string) error {
	return fs.WalkDir(library, libraryName, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := library.ReadFile(path)
		files[strings.TrimPrefix(path, libraryName+"/")] = strings.ReplaceAll(string(content), libraryPath, libraryName)
		return err
	})
}
