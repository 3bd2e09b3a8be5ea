package c

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/udf/lang/native"
	"github.com/millrace-sql/millrace/udf/toolchain"
)

// oldestClang is the first whose virtual file system can hold whole directories.
const oldestClang = 13

// clang is an installation that has a linker and a C library for WebAssembly.
type clang struct {
	toolchain.Compiler
	version, target, linker string
	headers                 []string
}

func (c *clang) String() string { return fmt.Sprintf("clang %s (%s)", c.version, c.Path) }

func find(ctx context.Context) (native.Toolchain, string) {
	for _, path := range toolchain.Candidates("MILLRACE_CLANG",
		"clang", "/opt/wasi-sdk/bin/clang", "/opt/homebrew/opt/llvm/bin/clang", "/usr/local/opt/llvm/bin/clang") {
		for _, target := range []string{"wasm32-wasi", "wasm32-wasip1"} {
			if found := examine(ctx, path, target); found != nil {
				return found, ""
			}
		}
	}
	if runtime.GOOS == "darwin" {
		return nil, "brew install llvm lld wasi-libc wasi-runtimes"
	}
	return nil, "sudo apt-get install clang lld wasi-libc libclang-rt-dev-wasm32"
}

// examine returns nil unless the compiler at path has every part for target.
func examine(ctx context.Context, path, target string) *clang {
	var version, libc, builtins, linker, resources string
	for _, question := range []struct {
		flag   string
		answer *string
	}{
		{"-print-file-name=libc.a", &libc}, {"-print-libgcc-file-name", &builtins}, {"-print-prog-name=wasm-ld", &linker},
		{"-print-resource-dir", &resources}, {"-dumpversion", &version},
	} {
		answer, err := toolchain.Ask(ctx, nil, path, "--target="+target, question.flag)
		// clang repeats the bare name of a file that it does not find.
		if err != nil || question.answer != &version && !exists(answer) {
			return nil
		}
		*question.answer = filepath.Clean(answer)
	}
	major, _, _ := strings.Cut(version, ".")
	if n, _ := strconv.Atoi(major); n < oldestClang {
		return nil
	}
	libraries := filepath.Dir(libc)
	include := filepath.Join(libraries, "..", "..", "include")
	for _, dir := range []string{filepath.Join(include, filepath.Base(libraries)), include} {
		if exists(filepath.Join(dir, "wasi", "api.h")) {
			reads := []string{linker, libraries, builtins, dir, resources, filepath.Join(resources, "..", "..")}
			return &clang{
				Compiler: toolchain.Compiler{Path: path, Reads: append(reads, configurations(path)...)},
				version:  version, target: target, linker: linker, headers: []string{filepath.Join(resources, "include"), dir},
			}
		}
	}
	return nil
}

// configurations returns the files beside a compiler from which it takes default flags, such as its sysroot.
func configurations(path string) []string {
	resolved, _ := filepath.EvalSymlinks(path) // it has just been run
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(resolved), "*.cfg"))
	return files
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil && filepath.IsAbs(path)
}
