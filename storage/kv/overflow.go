package kv

import (
	"os"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/vfs"
)

// overflowFS is the file system of a store without a directory. It is in memory, but once
// that holds more than its allowance, new tables and large values go to temporary files.
type overflowFS struct {
	*vfs.MemFS
	allowance int64

	mu sync.Mutex
	// outside has the content of the files that are empty in memory.
	outside map[string]*os.File
}

func newOverflowFS(allowance int64) *overflowFS {
	return &overflowFS{MemFS: vfs.NewMem(), allowance: allowance, outside: map[string]*os.File{}}
}

func (fs *overflowFS) isFull() bool {
	var size int64
	names, _ := fs.List("") // the root is always there
	for _, name := range names {
		if info, err := fs.MemFS.Stat(name); err == nil {
			size += info.Size()
		}
	}
	return size >= fs.allowance
}

func (fs *overflowFS) Create(name string) (vfs.File, error) {
	file, err := fs.MemFS.Create(name)
	isValue := fs.PathBase(fs.PathDir(name)) == filesDir
	if err != nil || !isValue && (!strings.HasSuffix(name, ".sst") || !fs.isFull()) {
		return file, err
	}
	temporary, err := TempFile("")
	if err != nil && !isValue {
		return file, nil // Pebble would try again for ever, and hold up every write meanwhile
	} else if err != nil {
		return nil, err
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.outside[name] = temporary
	return outsideFile{file, temporary}, nil
}

func (fs *overflowFS) find(name string) *os.File {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.outside[name]
}

func (fs *overflowFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.MemFS.Open(name, options...)
	if temporary := fs.find(name); err == nil && temporary != nil {
		return outsideFile{file, temporary}, nil
	}
	return file, err
}

func (fs *overflowFS) Stat(name string) (os.FileInfo, error) {
	if temporary := fs.find(name); temporary != nil {
		return temporary.Stat()
	}
	return fs.MemFS.Stat(name)
}

func (fs *overflowFS) Remove(name string) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if temporary := fs.outside[name]; temporary != nil {
		delete(fs.outside, name)
		_ = temporary.Close() // nothing in it is needed
	}
	return fs.MemFS.Remove(name)
}

func (fs *overflowFS) close() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, temporary := range fs.outside {
		_ = temporary.Close() // nothing in it is needed
	}
	clear(fs.outside)
}

// outsideFile is written once from start to end, and read at offsets.
type outsideFile struct {
	vfs.File
	content *os.File
}

func (f outsideFile) Write(p []byte) (int, error) { return f.content.Write(p) }

func (f outsideFile) ReadAt(p []byte, offset int64) (int, error) { return f.content.ReadAt(p, offset) }

func (f outsideFile) Stat() (os.FileInfo, error) { return f.content.Stat() }
