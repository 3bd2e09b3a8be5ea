package sandbox

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/wasm"
)

const pages = 8

// The functions of a module from assemble.
const (
	host = iota
	exit
	poll
	self
)

func i32s(n int) wasm.FuncType {
	return wasm.FuncType{Params: []wasm.ValType{wasm.I32, wasm.I32, wasm.I32, wasm.I32}[:n]}
}

func code() *wasm.Code { return new(wasm.Code) }

func forever(body *wasm.Code) *wasm.Code {
	return code().Begin(wasm.Loop, wasm.Void).Append(*body).Br(0).Op(wasm.End)
}

// assemble returns a module that exports body as run, with three parameters.
func assemble(body *wasm.Code) []byte {
	m := &wasm.Module{Memories: []wasm.Limits{{Min: pages}}}
	m.ImportFunc("test", "host", i32s(0))
	m.ImportFunc("wasi_snapshot_preview1", "proc_exit", i32s(1))
	m.ImportFunc("wasi_snapshot_preview1", "poll_oneoff", wasm.FuncType{Params: i32s(4).Params, Results: i32s(1).Params})
	m.AddGlobal(0)
	m.ExportFunc("run", m.AddFunc(i32s(3), nil, *body))
	return m.Encode()
}

func start(t *testing.T, r *Runtime, body *wasm.Code, timeout time.Duration, hostFunc func(*Instance)) *Instance {
	module, err := r.Compile(t.Context(), assemble(body), wasm.Options{StackBytes: wasm.PageSize})
	if err != nil {
		t.Fatal(err)
	}
	in, err := module.Instantiate(t.Context(), Config{MemoryBytes: 1 << 20, Timeout: timeout, Imports: map[ImportName]HostFunc{
		{"test", "host"}: func(in *Instance, _ []uint64) error { hostFunc(in); return nil },
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(in.Close(), module.Close()); err != nil {
			t.Error(err)
		}
	})
	return in
}

func TestMisbehaviour(t *testing.T) {
	const timedOut = "time limit of 50ms exceeded"
	recurse := *code().I32(0).I32(0).I32(0).Call(self)
	for name, c := range map[string]struct {
		body *wasm.Code
		want string
	}{
		"loop":       {forever(code()), timedOut},
		"bulk loop":  {forever(code().I32(0).I32(1).I32(pages * wasm.PageSize).Op(wasm.MemoryFill)), timedOut},
		"slow host":  {forever(code().Call(host)), timedOut},
		"sleep":      {code().I32(24).I64(int64(time.Hour)).Mem(wasm.I64Store, 0).I32(0).I32(64).I32(1).I32(128).Call(poll).Op(wasm.Drop), timedOut},
		"deep stack": {code().GlobalGet(0).I32(256).Op(wasm.I32Sub).GlobalSet(0).Append(recurse), "stack depth limit exceeded"},
		"memory":     {code().I32(16).Op(wasm.MemoryGrow, wasm.Drop), "out of memory: the limit is 1.0 MiB"},
		"exit":       {code().I32(0).Call(exit), "the function called exit(0)"},
		"trap":       {code().I32(-1).Mem(wasm.I32Load, 0).Op(wasm.Drop), "WebAssembly trap: out of bounds memory access"},
	} {
		timeout := time.Minute
		if c.want == timedOut {
			timeout = 50 * time.Millisecond
		}
		in := start(t, NewRuntime(""), c.body, timeout, func(*Instance) { time.Sleep(20 * time.Millisecond) })
		if _, err := in.Func("run").Call(t.Context(), 0, 0, 0); err == nil || sqlerr.From(err).Message != c.want {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
		if in.Memory()[pages*wasm.PageSize] != 0 {
			t.Errorf("%s: the memory below the stack changed", name)
		}
	}
}

func TestALoopYieldsToTheCollectorAndToCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	in := start(t, NewRuntime(""), code().Call(host).Append(*forever(code())), time.Hour, func(*Instance) {
		go func() { runtime.GC(); cancel() }()
	})
	if _, err := in.Func("run").Call(ctx, 0, 0, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTheClockRestartsOnlyWithProgress(t *testing.T) {
	for step, wantErr := range map[byte]bool{0: true, 1: false, 3: true} {
		in := start(t, NewRuntime(""), code().Call(host), time.Hour, func(in *Instance) {
			in.Memory()[0], in.clock.started = step, time.Now().Add(-2*time.Hour)
			in.enforceLimits()
		})
		in.WatchProgress(0, 2)
		if _, err := in.Func("run").Call(t.Context(), 0, 0, 0); (err != nil) != wantErr {
			t.Errorf("at step %d of 2, got %v", step, err)
		}
	}
}

func TestBulkMemoryInPiecesIsTheSame(t *testing.T) {
	const half = pages * wasm.PageSize / 2
	for _, op := range []wasm.Opcode{wasm.MemoryCopy, wasm.MemoryFill} {
		in := start(t, NewRuntime(""), code().LocalGet(0).LocalGet(1).LocalGet(2).Op(op), time.Minute, nil)
		source := rand.NewChaCha8([32]byte{})
		for random, round := rand.New(source), 0; round < 20; round++ {
			_, _ = source.Read(in.Memory())
			to, from, n := random.Uint64N(half), random.Uint64N(half), random.Uint64N(half)
			want := bytes.Clone(in.Memory())
			if op == wasm.MemoryCopy {
				copy(want[to:to+n], want[from:])
			} else {
				copy(want[to:], bytes.Repeat([]byte{byte(from)}, int(n)))
			}
			if _, err := in.Func("run").Call(t.Context(), to, from, n); err != nil || !bytes.Equal(in.Memory(), want) {
				t.Errorf("%#x(%d, %d, %d) went wrong: %v", op, to, from, n, err)
			}
		}
	}
}

func TestCodeIsSharedAndImportsAreNot(t *testing.T) {
	r := NewRuntime("")
	t.Cleanup(func() {
		if len(r.compiled) != 0 {
			t.Errorf("%d modules are left", len(r.compiled))
		}
	})
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			calls := 0
			in := start(t, r, code().Call(host), time.Minute, func(*Instance) { calls++ })
			if _, err := in.Func("run").Call(t.Context(), 0, 0, 0); err != nil || calls != 1 {
				t.Errorf("got %d calls and %v", calls, err)
			}
		})
	}
	if group.Wait(); len(r.compiled) != 1 {
		t.Errorf("%d modules were compiled", len(r.compiled))
	}
}

func TestLargeModulesAreCachedWherePossible(t *testing.T) {
	dir, large := t.TempDir(), wasm.Code(bytes.Repeat([]byte{byte(wasm.Nop)}, largeModuleBytes))
	for _, cacheDir := range []string{dir, dir, os.DevNull} {
		start(t, NewRuntime(cacheDir), &large, time.Minute, nil)
	}
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		t.Error("the cache is empty")
	}
}

func TestLongLinesAreCut(t *testing.T) {
	var lines []string
	o := output{log: func(line string) { lines = append(lines, line) }}
	for range 2 {
		o.write([]byte("start "))
		o.write([]byte(strings.Repeat("x", maxLineBytes) + "\n"))
	}
	if len(lines) != 2 || len(lines[0]) != maxLineBytes {
		t.Errorf("got %d lines, the first of %d bytes", len(lines), len(lines[0]))
	}
}
