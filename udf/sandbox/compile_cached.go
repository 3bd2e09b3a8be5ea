package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"

	"github.com/tetratelabs/wazero"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// Before wazero looks in its cache, it decodes, validates and hashes every function
// of a module, which for an interpreter takes several times as long as loading the code.
// So an entry holds the module's outline, which has no function bodies, and the whole
// module's machine code in the file where wazero looks for that of the outline.
const (
	// outlineFile has the checksum of the machine code, and then the outline.
	outlineFile = "outline"
	codeDir     = "code"
	// wholeDir has the machine code until it is moved to codeDir.
	wholeDir = "whole"
)

// loadCode returns the code in a cache entry.
func loadCode(ctx context.Context, dir string, options wasm.Options) (*machineCode, error) {
	content, err := os.ReadFile(filepath.Join(dir, outlineFile))
	if err == nil {
		content, err = unseal(dir, content)
	}
	if err != nil {
		return nil, err
	}
	stored, outline := binary.LittleEndian.Uint64(content), content[checksumBytes:]
	path, before, err := codeFile(filepath.Join(dir, codeDir))
	if err != nil {
		return nil, err
	}
	// wazero's own checksum leaves out where each function starts, and which module the code is for.
	if sum, err := fileChecksum(dir, path); err != nil || sum != stored {
		return nil, errBadEntry
	}
	code, err := compileInto(ctx, filepath.Join(dir, codeDir), outline, options)
	if err != nil {
		return nil, err
	}
	// A file that wazero has written shows that it compiled the outline itself, as it does on another processor.
	if _, after, err := codeFile(filepath.Join(dir, codeDir)); err != nil || !os.SameFile(before, after) || after.Size() != before.Size() {
		return nil, errors.Join(errBadEntry, code.close())
	}
	return code, nil
}

// compileAndStore compiles an instrumented module, and makes dir an entry for it if it can.
func compileAndStore(ctx context.Context, dir string, module *wasm.Module, options wasm.Options) (*machineCode, error) {
	whole := module.Encode()
	if dir != "" {
		if code, err := compileInto(ctx, filepath.Join(dir, wholeDir), whole, options); err == nil {
			_ = storeOutline(ctx, dir, module.Outline().Encode(), options) // without it, the entry is never used
			return code, nil
		}
	}
	return newMachineCode(ctx, whole, options, nil)
}

func storeOutline(ctx context.Context, dir string, outline []byte, options wasm.Options) error {
	hollow, err := compileInto(ctx, filepath.Join(dir, codeDir), outline, options)
	if err != nil {
		return err
	}
	from, _, fromErr := codeFile(filepath.Join(dir, wholeDir))
	to, _, toErr := codeFile(filepath.Join(dir, codeDir))
	if err := errors.Join(hollow.close(), fromErr, toErr); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	sum, err := fileChecksum(dir, to)
	if err != nil {
		return err
	}
	content := append(binary.LittleEndian.AppendUint64(nil, sum), outline...)
	return errors.Join(os.RemoveAll(filepath.Join(dir, wholeDir)), os.WriteFile(filepath.Join(dir, outlineFile), seal(dir, content), 0o600))
}

func fileChecksum(dir, path string) (sum uint64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	err = viewFile(file, func(content []byte) error {
		sum = checksum(dir, content)
		return nil
	})
	return sum, err
}

// compileInto compiles with dir as wazero's cache.
func compileInto(ctx context.Context, dir string, module []byte, options wasm.Options) (*machineCode, error) {
	files, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return nil, err
	}
	return newMachineCode(ctx, module, options, files)
}

// codeFile returns the one file that wazero has written in dir.
func codeFile(dir string) (string, fs.FileInfo, error) {
	names, err := fs.Glob(os.DirFS(dir), "*/*")
	if err != nil || len(names) != 1 {
		return "", nil, errBadEntry
	}
	path := filepath.Join(dir, names[0])
	info, err := os.Stat(path)
	return path, info, err
}

// outlinedWazero is the release of wazero that is known to need no function's body once it has the machine code.
// A program that is built with another keeps no machine code on disk.
const outlinedWazero = "v1.12.0"

// listedWazero returns the release that the program's build information names, by which wazero
// names its files. It is empty in a test's binary, which lists no dependencies.
var listedWazero = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			if dependency.Path != "github.com/tetratelabs/wazero" {
				continue
			}
			if dependency.Replace != nil {
				return "replaced"
			}
			return dependency.Version
		}
	}
	return ""
})
