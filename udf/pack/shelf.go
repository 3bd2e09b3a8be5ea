package pack

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/sandbox"
	"github.com/millrace-sql/millrace/udf/wasm"
)

// Spec is what a language says of its packs.
type Spec struct {
	Language string
	// Interface numbers what the host and a pack agree on. New functions need a pack
	// with this number. Stored ones may have a lower one, which the language must still run.
	Interface int
	// Sources are the language's own files that go into making a pack. When they
	// change, installing builds the pack again.
	Sources fs.FS
	// Options are for compiling the interpreter.
	Options wasm.Options
	// Mount is the directory in which the interpreter sees the pack's files.
	Mount string
	// Boot readies an interpreter, once for all of its instances. Its Mounts are filled in. Run may be nil.
	// Its result is cached by the pack's digest, so what Run does is part of the interface.
	Boot sandbox.Boot
}

// Shelf holds the packs of one language. Embedding it gives guest.Packed,
// guest.Dependent and io.Closer. It is safe for concurrent use.
type Shelf struct {
	spec    Spec
	runtime *sandbox.Runtime
	current atomic.Pointer[installed]

	mu     sync.Mutex // never held while compiling
	opened map[string]*Interpreter
}

// Interpreter is an opened pack. It is valid until its Shelf is closed.
type Interpreter struct {
	Manifest
	// Module makes instances that have booted. The Shelf closes it.
	Module *sandbox.Module
	// Files are those of the pack.
	Files fs.FS
	// Mounts has Files at Spec.Mount. Each instance must be given it.
	Mounts map[string]fs.FS
}

// NewShelf returns a shelf, which does no work until it is asked for a pack.
func NewShelf(runtime *sandbox.Runtime, spec Spec) *Shelf {
	return &Shelf{spec: spec, runtime: runtime, opened: map[string]*Interpreter{}}
}

// Packs leads from a language to the shelf that it embeds.
func (s *Shelf) Packs() *Shelf { return s }

// Build returns a pack of files, by their paths, of which one is InterpreterFile. version is the interpreter's.
func (s *Shelf) Build(version string, files map[string][]byte) ([]byte, error) {
	recipe, err := s.Recipe()
	if err != nil {
		return nil, err
	}
	return build(Manifest{Language: s.spec.Language, Version: version, Interface: s.spec.Interface, Recipe: recipe}, files)
}

// Recipe returns the Manifest.Recipe of the packs that this release builds.
func (s *Shelf) Recipe() (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(s.spec.Sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(s.spec.Sources, name)
		hash.Write(fmt.Appendf(nil, "%s %x\n", name, sha256.Sum256(content)))
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Open returns the interpreter of a pack, and compiles it if this is its first use.
func (s *Shelf) Open(ctx context.Context, pack guest.Pack) (*Interpreter, error) {
	s.mu.Lock()
	interpreter := s.opened[pack.Digest]
	s.mu.Unlock()
	if interpreter != nil {
		return interpreter, nil
	}
	// Callers that race here share the compiling, which the runtime does once.
	interpreter, err := s.open(ctx, pack)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if first := s.opened[pack.Digest]; first != nil {
		return first, interpreter.Module.Close()
	}
	s.opened[pack.Digest] = interpreter
	return interpreter, nil
}

func (s *Shelf) open(ctx context.Context, pack guest.Pack) (*Interpreter, error) {
	a, err := s.archiveOf(pack)
	if err != nil {
		return nil, err
	}
	files := seekableFS{a.files}
	boot := s.spec.Boot
	boot.Mounts = map[string]fs.FS{s.spec.Mount: files}
	module, err := s.runtime.CompileInterpreter(ctx, sandbox.Interpreter{
		Digest: pack.Digest, Options: s.spec.Options, Boot: boot,
		Read: func() ([]byte, error) { return fs.ReadFile(a.files, InterpreterFile) },
	})
	if err != nil {
		return nil, err
	}
	return &Interpreter{Manifest: a.Manifest, Module: module, Files: files, Mounts: boot.Mounts}, nil
}

func (s *Shelf) archiveOf(pack guest.Pack) (*archive, error) {
	if current := s.current.Load(); current != nil && current.Digest == pack.Digest {
		return current.archive, nil
	}
	content, err := pack.Read()
	if err != nil {
		return nil, err
	}
	a, err := readArchive(content)
	if err != nil {
		return nil, damaged(pack.Digest, err)
	}
	if a.Interface > s.spec.Interface {
		return nil, s.otherInterface(pack.Digest, a).WithHint("Use the newer release that created the function.")
	}
	return a, nil
}

// Close lets go of every interpreter, after their instances are closed.
func (s *Shelf) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, interpreter := range s.opened {
		err = errors.Join(err, interpreter.Module.Close())
	}
	clear(s.opened)
	return err
}
