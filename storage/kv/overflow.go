package kv

import (
	"cmp"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/vfs"
)

// overflowFS is the file system of a store without a directory. It is in memory, but once
// that holds more than its allowance, new tables and large values go to temporary files.
type overflowFS struct {
	*vfs.MemFS
	allowance int64
	// isShort is set while a temporary file may lack some of its content.
	isShort atomic.Bool

	mu sync.Mutex
	// outside has the content of the files that are empty in memory.
	outside map[string]*outsideContent
}

func newOverflowFS(allowance int64) *overflowFS {
	return &overflowFS{MemFS: vfs.NewMem(), allowance: allowance, outside: map[string]*outsideContent{}}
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
	fs.outside[name] = &outsideContent{file: temporary, mayFail: isValue, isShort: &fs.isShort}
	return outsideFile{file, fs.outside[name]}, nil
}

func (fs *overflowFS) find(name string) *outsideContent {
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
		return temporary.stat()
	}
	return fs.MemFS.Stat(name)
}

// Link hands the content over, since Pebble links only an import's file, whose first name it then removes.
func (fs *overflowFS) Link(from, to string) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	err := fs.MemFS.Link(from, to)
	if content := fs.outside[from]; err == nil && content != nil {
		fs.outside[to] = content
		delete(fs.outside, from)
	}
	return err
}

func (fs *overflowFS) Remove(name string) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if temporary := fs.outside[name]; temporary != nil {
		delete(fs.outside, name)
		temporary.close()
	}
	return fs.MemFS.Remove(name)
}

func (fs *overflowFS) close() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, temporary := range fs.outside {
		temporary.close()
	}
	clear(fs.outside)
}

// admit refuses a write while the temporary files cannot take all that belongs in them.
func (fs *overflowFS) admit() (err error) {
	if !fs.isShort.Load() {
		return nil
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.isShort.Store(false)
	for _, content := range fs.outside {
		err = cmp.Or(err, content.catchUp())
	}
	return TempError(err)
}
