package toolchain

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The limits of one run. Those on memory and files are for each of its processes.
const (
	defaultTimeout = time.Minute
	maxMemoryBytes = 2 << 30
	maxFileBytes   = 128 << 20
	maxOutputBytes = 1 << 20
)

// turns keeps a burst of definitions from starting more compilers than the machine can hold.
var turns = make(chan struct{}, max(2, runtime.NumCPU()))

// Workspace is a scratch directory in which compilers run.
type Workspace struct {
	// Dir is absolute, and has no links in it.
	Dir string
}

// NewWorkspace returns one that holds files, by their slash-separated paths. The caller closes it.
func NewWorkspace(files map[string]string) (*Workspace, error) {
	dir, err := os.MkdirTemp("", "millrace-build-")
	if err != nil {
		return nil, scratchError(err)
	}
	w := &Workspace{Dir: dir}
	if err := w.fill(files); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Workspace) fill(files map[string]string) error {
	resolved, err := filepath.EvalSymlinks(w.Dir)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err == nil {
		w.Dir = resolved
		err = os.Mkdir(w.path("tmp"), 0o700)
	}
	if err != nil {
		return scratchError(err)
	}
	for name, content := range files {
		if err := w.Write(name, content); err != nil {
			return err
		}
	}
	return nil
}

// Write adds or replaces a file.
func (w *Workspace) Write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o700); err != nil {
		return scratchError(err)
	}
	return scratchError(os.WriteFile(w.path(name), []byte(content), 0o600))
}

// Copy adds a tree of files.
func (w *Workspace) Copy(files fs.FS) error { return scratchError(os.CopyFS(w.Dir, files)) }

// Read returns a file that a compiler has made.
func (w *Workspace) Read(name string) ([]byte, error) {
	content, err := os.ReadFile(w.path(name))
	return content, scratchError(err)
}

// Close removes the directory.
func (w *Workspace) Close() { _ = os.RemoveAll(w.Dir) }

func (w *Workspace) path(name string) string { return filepath.Join(w.Dir, filepath.FromSlash(name)) }

func scratchError(err error) error {
	if err == nil {
		return nil
	}
	return sqlerr.New(sqlerr.IOError, "could not use the compiler's scratch directory: %w", err)
}

// exhausted matches how Go, LLVM, Rust and C++ say that they were refused memory.
var exhausted = regexp.MustCompile(`(?m)^(fatal error: |runtime: |(rustc-)?LLVM ERROR: |memory allocation of |terminate called ).*(out of memory|cannot allocate memory|bytes failed|bad_alloc)`)

// oversized matches the signal and the error that the limit on files causes.
var oversized = regexp.MustCompile(`(?i)file size limit exceeded|SIGXFSZ|file too large`)

// Run runs a compiler in the directory, and returns what it printed on both of its streams.
// If it ends with a failure of its own accord, the error is a *Rejection.
func (w *Workspace) Run(ctx context.Context, c *Compiler, args ...string) (string, error) {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return "", sqlerr.From(ctx.Err())
	}
	timeout := cmp.Or(c.Timeout, defaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	output := &boundedOutput{overflow: cancel}
	cmd := limitedCommand(limited, timeout, c.Path, args)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w.Dir, output, output, time.Second
	temporary := w.path("tmp")
	cmd.Env = append([]string{"HOME=" + temporary, "TMPDIR=" + temporary, "TMP=" + temporary, "LC_ALL=C"}, c.Env...)
	var err error
	if c.Unconfined || !Confines() {
		err = cmd.Run()
	} else {
		err = runConfined(cmd, append([]string{c.Path}, c.Reads...), append([]string{w.Dir}, c.Writes...))
	}

	printed := strings.ToValidUTF8(strings.ReplaceAll(output.text.String(), w.Dir+string(filepath.Separator), ""), "?")
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", sqlerr.From(ctx.Err())
	case output.full:
		return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "the compiler printed more than %s", humanize.IBytes(maxOutputBytes)).
			WithDetail("%s", excerpt(printed))
	case err == nil:
		return printed, nil
	case limited.Err() != nil:
		return "", sqlerr.New(sqlerr.QueryCanceled, "compiling took longer than its time limit of %s", timeout)
	case !exited:
		return "", sqlerr.New(sqlerr.IOError, "could not run %s: %w", c.Path, err)
	case oversized.MatchString(printed + exit.String()):
		return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "the compiled code is larger than %s", humanize.IBytes(maxFileBytes))
	case exhausted.MatchString(printed):
		return "", sqlerr.New(sqlerr.OutOfMemory, "compiling needs more than its memory limit of %s", humanize.IBytes(maxMemoryBytes))
	}
	return "", &Rejection{Output: cmp.Or(printed, "the compiler ended with "+exit.String())}
}

// boundedOutput keeps the start of what is written, and calls overflow when there is more.
type boundedOutput struct {
	text     strings.Builder
	full     bool
	overflow func()
}

func (b *boundedOutput) Write(p []byte) (int, error) {
	room := maxOutputBytes - b.text.Len()
	b.text.Write(p[:min(room, len(p))])
	if len(p) > room {
		b.full = true
		b.overflow()
	}
	return len(p), nil
}
