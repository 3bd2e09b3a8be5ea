package rust

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/millrace-sql/millrace/udf/lang/native"
	"github.com/millrace-sql/millrace/udf/toolchain"
)

const (
	// oldestMinor is the first release with the 2024 edition.
	oldestMinor = 85

	bareTarget = "wasm32-unknown-unknown"
	wasiTarget = "wasm32-wasip1"
)

// rustc is an installation that has the standard library for WebAssembly.
type rustc struct {
	toolchain.Compiler
	version, target string
	// llvm is the major version of its code generator.
	llvm int
}

func (r *rustc) String() string { return fmt.Sprintf("rustc %s (%s)", r.version, r.Path) }

func find(ctx context.Context) (native.Toolchain, string) {
	places, prefix := []string{"rustc"}, "~/.cache/millrace-rust"
	if cache := toolchain.CachePath(); cache != "" {
		prefix = shellquote.Join(cache + "-rust")
		places = append(places, filepath.Join(cache+"-rust", "bin", "rustc"))
	}
	outdated := false
	for _, path := range toolchain.Candidates("MILLRACE_RUSTC", places...) {
		found, tooOld := examine(ctx, path)
		if found != nil {
			return found, ""
		}
		outdated = outdated || tooOld
	}
	switch _, err := exec.LookPath("rustup"); {
	case err != nil:
		return nil, fmt.Sprintf("micromamba create -y -p %s -c conda-forge rust rust-std-%s", prefix, bareTarget)
	case outdated:
		return nil, "rustup default stable && rustup update stable && rustup target add " + bareTarget
	}
	return nil, "rustup target add " + bareTarget
}

// examine looks behind path, which may be rustup's proxy, for a compiler that can be used.
func examine(ctx context.Context, path string) (_ *rustc, tooOld bool) {
	offline := []string{"RUSTUP_AUTO_INSTALL=0"}
	root, err := toolchain.Ask(ctx, offline, path, "--print=sysroot")
	if err != nil {
		return nil, false
	}
	bin, lib := filepath.Join(root, "bin"), filepath.Join(root, "lib")
	if inner, err := exec.LookPath(filepath.Join(bin, "rustc")); err == nil {
		path = inner
	}
	var minor, patch, llvm int
	banner, _ := toolchain.Ask(ctx, offline, path, "-vV") // no answer is no version
	if _, err := fmt.Sscanf(banner, "rustc 1.%d.%d", &minor, &patch); err != nil || minor < oldestMinor {
		return nil, true
	}
	_, generator, _ := strings.Cut(banner, "LLVM version: ")
	_, _ = fmt.Sscanf(generator, "%d", &llvm) // one that is not known counts as old
	for _, target := range []string{bareTarget, wasiTarget} {
		if _, err := os.Stat(filepath.Join(lib, "rustlib", target, "lib")); err == nil {
			compiler := toolchain.Compiler{Path: path, Reads: []string{bin, lib}, Env: []string{"PATH=" + bin}}
			return &rustc{Compiler: compiler, version: fmt.Sprintf("1.%d.%d", minor, patch), target: target, llvm: llvm}, false
		}
	}
	return nil, false
}
