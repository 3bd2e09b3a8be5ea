// Package disktest is a file system in memory for tests: it can fail any operation, fill up, and crash.
//
// It promises no more than POSIX does. A power cut keeps a file's content as of its last
// Sync and a directory's names as of its own, and perhaps some of what was appended since.
package disktest

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/millrace-sql/millrace/storage/disk"
)

// Operation is one call of the file system.
type Operation struct {
	// Kind is the method's name in lower case, with "create" for an OpenFile that may make a file.
	Kind, Path string
}

// FS implements disk.FS and disk.Sized, for absolute paths.
type FS struct {
	mu       sync.Mutex
	root     *node
	capacity int64
	// taken is the space of other processes.
	taken  int64
	inject func(Operation) error
}

// node is a file, or a directory if it has names.
type node struct {
	content, syncedContent []byte
	names, syncedNames     map[string]*node
}

func newDirectory() *node { return &node{names: map[string]*node{}} }

// New returns an empty file system of the given size.
func New(capacity int64) *FS { return &FS{root: newDirectory(), capacity: capacity} }

// Inject has every operation call fault first, and fail with what that returns. fault may use the file system's other methods.
func (f *FS) Inject(fault func(Operation) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inject = fault
}

// Leave has another process take all the space but free bytes. With the capacity, it gives all back.
func (f *FS) Leave(free int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.taken = max(0, f.capacity-f.root.size()-free)
}

// Space implements disk.Sized.
func (f *FS) Space(string) (free, total int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.free(), f.capacity
}

func (f *FS) free() int64 { return f.capacity - f.taken - f.root.size() }

func (n *node) size() int64 {
	size := int64(len(n.content))
	for _, child := range n.names {
		size += child.size()
	}
	return size
}

// AfterKill returns the file system as the next process would find it, with what is unsynced still at risk.
func (f *FS) AfterKill() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	copies := map[*node]*node{}
	var clone func(*node) *node
	clone = func(n *node) *node {
		if copies[n] == nil {
			copies[n] = &node{
				content: slices.Clone(n.content), syncedContent: n.syncedContent,
				names: mapNames(n.names, clone), syncedNames: mapNames(n.syncedNames, clone),
			}
		}
		return copies[n]
	}
	return &FS{root: clone(f.root), capacity: f.capacity}
}

// AfterPowerCut returns the file system as it would be found if the machine stopped now. random tears the writes in flight.
func (f *FS) AfterPowerCut(random *rand.Rand) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	var survivor func(*node) *node
	survivor = func(n *node) *node {
		if n.names != nil {
			kept := newDirectory()
			maps.Copy(kept.names, mapNames(n.syncedNames, survivor))
			kept.sync()
			return kept
		}
		kept := &node{content: slices.Clone(n.syncedContent)}
		if appended := len(n.content) - len(kept.content); appended > 0 && random.IntN(2) == 0 {
			kept.content = append(kept.content, n.content[len(kept.content):][:random.IntN(appended+1)]...)
		}
		kept.sync()
		return kept
	}
	return &FS{root: survivor(f.root), capacity: f.capacity}
}

func mapNames(names map[string]*node, convert func(*node) *node) map[string]*node {
	converted := maps.Clone(names)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		converted[name] = convert(names[name])
	}
	return converted
}

func (n *node) sync() { n.syncedContent, n.syncedNames = slices.Clone(n.content), maps.Clone(n.names) }

// do runs one operation under the lock, unless a fault is injected.
func (f *FS) do(kind, path string, operation func() error) (err error) {
	f.mu.Lock()
	inject := f.inject
	f.mu.Unlock()
	if inject != nil {
		err = inject(Operation{kind, path})
	}
	if err == nil {
		f.mu.Lock()
		err = operation()
		f.mu.Unlock()
	}
	if err != nil {
		return &fs.PathError{Op: kind, Path: path, Err: err}
	}
	return nil
}

// entry is a name in a directory. Its node is nil if the name is free.
type entry struct {
	*node
	directory *node
	name      string
}

func (f *FS) find(path string) (entry, error) {
	found := entry{node: f.root}
	for name := range strings.FieldsFuncSeq(filepath.Clean(path), func(r rune) bool { return r == filepath.Separator }) {
		if found.node == nil {
			return found, syscall.ENOENT
		} else if found.names == nil {
			return found, syscall.ENOTDIR
		}
		found = entry{found.names[name], found.node, name}
	}
	return found, nil
}

// at is do for an operation on a name.
func (f *FS) at(kind, path string, mustExist bool, operation func(entry) error) error {
	return f.do(kind, path, func() error {
		found, err := f.find(path)
		if err != nil {
			return err
		} else if mustExist && found.node == nil {
			return syscall.ENOENT
		}
		return operation(found)
	})
}

// OpenFile implements disk.FS.
func (f *FS) OpenFile(name string, flag int, _ fs.FileMode) (opened disk.File, err error) {
	kind := "open"
	if flag&os.O_CREATE != 0 {
		kind = "create"
	}
	err = f.at(kind, name, flag&os.O_CREATE == 0, func(e entry) error {
		switch {
		case e.node == nil:
			e.node = &node{}
			e.directory.names[e.name] = e.node
		case flag&os.O_EXCL != 0:
			return syscall.EEXIST
		case flag&os.O_TRUNC != 0:
			e.content = nil
		}
		opened = &file{fs: f, node: e.node, path: name, appends: flag&os.O_APPEND != 0}
		return nil
	})
	return opened, err
}

// Mkdir implements disk.FS.
func (f *FS) Mkdir(name string, _ fs.FileMode) error {
	return f.at("mkdir", name, false, func(e entry) error {
		if e.node != nil {
			return syscall.EEXIST
		}
		e.directory.names[e.name] = newDirectory()
		return nil
	})
}

// Remove implements disk.FS.
func (f *FS) Remove(name string) error {
	return f.at("remove", name, true, func(e entry) error {
		if len(e.names) > 0 {
			return syscall.ENOTEMPTY
		}
		delete(e.directory.names, e.name)
		return nil
	})
}

// Rename implements disk.FS.
func (f *FS) Rename(from, to string) error { return f.rename(from, to, true) }

// RenameNew implements disk.FS.
func (f *FS) RenameNew(from, to string) error { return f.rename(from, to, false) }

func (f *FS) rename(from, to string, mayReplace bool) error {
	return f.at("rename", from, true, func(e entry) error {
		target, err := f.find(to)
		if err != nil {
			return err
		} else if target.node != nil && !mayReplace {
			return syscall.EEXIST
		}
		delete(e.directory.names, e.name)
		target.directory.names[target.name] = e.node
		return nil
	})
}

// Stat implements disk.FS.
func (f *FS) Stat(name string) (info fs.FileInfo, err error) {
	err = f.at("stat", name, true, func(e entry) error {
		info = e.describe(name)
		return nil
	})
	return info, err
}

// List implements disk.FS.
func (f *FS) List(dir string) (names []string, err error) {
	err = f.at("list", dir, true, func(e entry) error {
		if e.names == nil {
			return syscall.ENOTDIR
		}
		names = slices.Sorted(maps.Keys(e.names))
		return nil
	})
	return names, err
}
