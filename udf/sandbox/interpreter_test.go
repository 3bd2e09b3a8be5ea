package sandbox

import (
	"bytes"
	"context"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/udf/wasm"
)

// toy is an interpreter whose next export returns its state, which is 5, 7 and 1 from its data, its
// _initialize and its boot, and then adds to that in memory and in a global. It counts what it is asked for.
type toy struct{ reads, boots atomic.Int32 }

const (
	toyState = 13
	// grownAt is in the memory that the boot adds.
	grownAt = 40 * wasm.PageSize
)

func (y *toy) interpreter(digest string) Interpreter {
	m := &wasm.Module{Memories: []wasm.Limits{{Min: pages}}}
	global := m.AddGlobal(0)
	m.AddData(3*wasm.PageSize, []byte{5})
	m.ExportFunc("_initialize", m.AddFunc(i32s(0), nil, *code().I32(7).GlobalSet(global).I32(40).Op(wasm.MemoryGrow, wasm.Drop)))
	m.ExportFunc("next", m.AddFunc(wasm.FuncType{Results: i32s(1).Params}, nil, *code().
		I32(3*wasm.PageSize).Mem(wasm.I32Load, 0).I32(grownAt).Mem(wasm.I32Load, 0).GlobalGet(global).Op(wasm.I32Add, wasm.I32Add).
		I32(grownAt).I32(100).Mem(wasm.I32Store, 0).I32(1000).GlobalSet(global)))
	return Interpreter{
		Digest: digest,
		Read:   func() ([]byte, error) { y.reads.Add(1); return m.Encode(), nil },
		Boot: Boot{Run: func(_ context.Context, in *Instance) error {
			y.boots.Add(1)
			in.Memory()[grownAt] = 1
			return nil
		}},
	}
}

// use checks two instances in a row, whose limit on memory is less than the image.
func (y *toy) use(t *testing.T, r *Runtime, digest string, mounts map[string]fs.FS) {
	module, err := r.CompileInterpreter(t.Context(), y.interpreter(digest))
	if err != nil {
		t.Error(err)
		return
	}
	defer module.Close()
	for range 2 {
		in, err := module.Instantiate(t.Context(), Config{MemoryBytes: wasm.PageSize, Timeout: time.Minute, Mounts: mounts})
		if err != nil {
			t.Error(err)
			return
		}
		if state, err := in.Func("next").Call(t.Context()); uint32(state) != toyState || err != nil {
			t.Errorf("an instance began with %d, %v", state, err)
		}
		if err := in.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestAnInterpreterBootsOnceForAllRuntimes(t *testing.T) {
	dir, y := t.TempDir(), &toy{}
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() { y.use(t, NewRuntime(dir), "toy", nil) })
	}
	users.Wait()
	y.use(t, NewRuntime(dir), "toy", nil)
	if y.reads.Load() != 2 || y.boots.Load() != 1 {
		t.Errorf("%d reads and %d boots; want one read to compile, and one for the boot", y.reads.Load(), y.boots.Load())
	}
	if y.use(t, NewRuntime(dir), "toy", map[string]fs.FS{"/granted": embed.FS{}}); y.boots.Load() != 2 {
		t.Error("an instance with other mounts had no boot of its own")
	}
}

func TestAnInterpreterNeedsNowhereToWrite(t *testing.T) {
	y := &toy{}
	y.use(t, NewRuntime(""), "toy", nil)
	t.Setenv("TMPDIR", os.DevNull)
	if y.use(t, NewRuntime(os.DevNull), "toy", nil); y.boots.Load() != 2 {
		t.Errorf("%d boots, want one for each runtime", y.boots.Load())
	}
}

func TestADamagedCacheIsMended(t *testing.T) {
	damages := map[string]func(path string, content []byte) error{
		"removed":   func(path string, _ []byte) error { return os.Remove(path) },
		"emptied":   func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut short": func(path string, content []byte) error { return os.Truncate(path, int64(len(content)/2)) },
		"renamed":   func(path string, _ []byte) error { return os.Rename(path, path+"0") },
		"changed": func(path string, content []byte) error {
			content[len(content)/2]++
			return os.WriteFile(path, content, 0o600)
		},
		"changed near its start": func(path string, content []byte) error {
			content[28]++ // in machine code, among the offsets of the functions
			return os.WriteFile(path, content, 0o600)
		},
		"overwritten": func(path string, content []byte) error {
			return os.WriteFile(path, bytes.Repeat([]byte{0xff}, len(content)), 0o600)
		},
	}
	for name, damage := range damages {
		for _, pattern := range []string{outlineFile, imageFile, codeDir + "/*/*"} {
			dir, y := t.TempDir(), &toy{}
			y.use(t, NewRuntime(dir), "toy", nil)
			paths, _ := filepath.Glob(filepath.Join(dir, "*", pattern))
			content, _ := os.ReadFile(paths[0])
			if err := damage(paths[0], content); err != nil {
				t.Fatal(err)
			}
			y.use(t, NewRuntime(dir), "toy", nil)
			if y.use(t, NewRuntime(dir), "toy", nil); y.reads.Load() != 3 {
				t.Errorf("%s was %s: %d reads, want one more than at first", pattern, name, y.reads.Load())
			}
		}
	}
}

func TestAnotherEntrysFilesAreNotUsed(t *testing.T) {
	dir, other, y := t.TempDir(), t.TempDir(), &toy{}
	y.use(t, NewRuntime(dir), "toy", nil)
	new(toy).use(t, NewRuntime(other), "other", nil)
	for _, name := range []string{outlineFile, imageFile} {
		to, _ := filepath.Glob(filepath.Join(dir, "*", name))
		from, _ := filepath.Glob(filepath.Join(other, "*", name))
		if err := os.Rename(from[0], to[0]); err != nil {
			t.Fatal(err)
		}
	}
	if y.use(t, NewRuntime(dir), "toy", nil); y.reads.Load() != 4 {
		t.Errorf("%d reads, want it compiled and booted twice", y.reads.Load())
	}
}

func TestWazeroIsTheOneThatOutlinesAreKnownToSuit(t *testing.T) {
	required, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(required, []byte("/wazero "+outlinedWazero+"\n")) {
		t.Error("check that the new wazero loads cached code without the functions' bodies, and then change outlinedWazero")
	}
}

func TestTheCacheKeepsWhatWasUsedLast(t *testing.T) {
	dir, y := t.TempDir(), &toy{}
	y.use(t, NewRuntime(dir), "first", nil)
	r := NewRuntime(dir)
	r.cache.maxBytes = 2*treeBytes(dir) + 1
	for _, digest := range []string{"second", "first", "third", "first"} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			info, _ := entry.Info()
			_ = os.Chtimes(filepath.Join(dir, entry.Name()), time.Time{}, info.ModTime().Add(-time.Hour))
		}
		y.use(t, r, digest, nil)
	}
	if y.boots.Load() != 3 || treeBytes(dir) > r.cache.maxBytes {
		t.Errorf("%d boots of three interpreters, and %d bytes for a limit of %d", y.boots.Load(), treeBytes(dir), r.cache.maxBytes)
	}
}
