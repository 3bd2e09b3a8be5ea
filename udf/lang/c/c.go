// Package c is LANGUAGE c: a body compiled by clang against wasi-libc.
//
// clang runs twice. It first reports the type of the body's function, which is checked
// against the SQL types. It then compiles the body with a loop over rows made for that
// signature, and links the files in support.
//
// Whether or not the kernel confines it, clang sees a virtual file system that holds
// only the workspace and the standard headers, and has inline assembly turned off.
// Those are the only two ways from C source to a file.
package c

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/lang/native"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/toolchain"
)

//go:embed support
var support embed.FS

const (
	bodyFile    = "body.c"
	probeFile   = "probe.c"
	loopFile    = "loop.c"
	overlayFile = "overlay.json"
	moduleFile  = "module.wasm"
)

// New returns LANGUAGE c.
func New(runtime *sandbox.Runtime) *native.Language { return native.New("C", runtime, find) }

var (
	// These mistakes, which old C lets pass, would give wrong results.
	errorFlags = []string{
		"-Wno-everything", "-Werror=implicit-function-declaration", "-Werror=implicit-int", "-Werror=int-conversion",
		"-Werror=incompatible-pointer-types", "-Wno-incompatible-pointer-types-discards-qualifiers", "-Werror=return-type",
		"-Werror=return-stack-address", "-Werror=date-time", "-fno-caret-diagnostics", "-fno-crash-diagnostics",
	}
	// An endless loop or recursion stays one, and so meets its limit.
	codeFlags = []string{
		"-O2", "-fwrapv", "-fno-strict-aliasing", "-fno-finite-loops", "-fno-optimize-sibling-calls", "-msign-ext", "-mnontrapping-fptoint",
		// Address 0 is valid in WebAssembly, and a trap has no line. support/host.c reports what these checks find.
		"-fsanitize=null,integer-divide-by-zero", "-fno-sanitize-recover=all", "-fno-sanitize-link-runtime",
	}
	linkFlags = []string{
		"-mexec-model=reactor", "-lc-printscan-long-double", "-lwasi-emulated-process-clocks",
		"-Wl,--strip-all,--fatal-warnings,-z,stack-size=1024,--wrap=strerror",
		"-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=aligned_alloc,--wrap=posix_memalign,--wrap=malloc_usable_size",
	}
)

// Build implements native.Toolchain.
func (c *clang) Build(ctx context.Context, def *guest.Definition, handler string) ([]byte, error) {
	// The directive numbers the lines from the body's first, under a name that is the same in every workspace.
	body := "#line 1 \"" + bodyFile + "\"\n" + def.Body + "\n\n"
	w, err := toolchain.NewWorkspace(map[string]string{bodyFile: body, probeFile: body + probe(handler)})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if err := errors.Join(w.Copy(support), w.Write(overlayFile, c.overlay(w))); err != nil {
		return nil, err
	}
	flags := slices.Concat(c.sourceFlags(w), errorFlags, []string{"-fno-builtin-" + handler})

	dump, err := w.Run(ctx, &c.Compiler, slices.Concat(flags, probeFlags, []string{probeFile})...)
	if _, rejected := errors.AsType[*toolchain.Rejection](err); rejected {
		// An open bracket would put the body's error in the probe, so the body is tried alone.
		if _, err = w.Run(ctx, &c.Compiler, slices.Concat(flags, []string{"-fsyntax-only", bodyFile})...); err == nil {
			err = native.Undefined(handler)
		}
	}
	if err != nil {
		return nil, diagnose(err)
	}
	found, err := readSignature(dump, handler)
	if err == nil {
		err = found.check(def, handler)
	}
	if err == nil {
		err = w.Write(loopFile, body+rowLoop(def, handler, found))
	}
	if err != nil {
		return nil, err
	}
	files, _ := fs.Glob(support, "support/*.c") // the pattern is valid
	files = append(files, loopFile, "-fuse-ld="+c.linker, "-o", moduleFile)
	if _, err := w.Run(ctx, &c.Compiler, slices.Concat(flags, codeFlags, files, linkFlags)...); err != nil {
		return nil, diagnose(err)
	}
	return w.Read(moduleFile)
}

func (c *clang) sourceFlags(w *toolchain.Workspace) []string {
	flags := []string{
		"--target=" + c.target, "-std=gnu17", "-D_WASI_EMULATED_PROCESS_CLOCKS", "-fno-gnu-inline-asm", "-ivfsoverlay", overlayFile,
		"-ffile-prefix-map=" + w.Dir + "=.", "-nostdinc", "-isystem", filepath.Join(w.Dir, "support"), "-include", "millrace.h",
	}
	for _, dir := range c.headers {
		flags = append(flags, "-isystem", dir)
	}
	return flags
}

// overlay describes the file system that clang sees. Nothing falls through to the real one.
func (c *clang) overlay(w *toolchain.Workspace) string {
	var roots []map[string]string
	for _, dir := range append([]string{w.Dir}, c.headers...) {
		roots = append(roots, map[string]string{"type": "directory-remap", "name": dir, "external-contents": dir})
	}
	text, _ := json.Marshal(map[string]any{"version": 0, "fallthrough": false, "use-external-names": false, "roots": roots}) // strings always encode
	return string(text)
}

var undefinedSymbol = regexp.MustCompile(`undefined symbol: (\S+)`)

func diagnose(err error) error {
	if rejection, ok := errors.AsType[*toolchain.Rejection](err); ok {
		if match := undefinedSymbol.FindStringSubmatch(rejection.Output); match != nil {
			return sqlerr.New(sqlerr.InvalidFunctionDefinition, "undefined symbol: %s", match[1]).
				WithHint("Neither the body nor the C library defines it. The library has no processes, threads or sockets: for HTTP, use sql_http and the allow_http option.")
		}
	}
	return toolchain.Diagnose(err, bodyFile)
}
