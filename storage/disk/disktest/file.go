package disktest

import (
	"io"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"
)

type file struct {
	fs      *FS
	node    *node
	path    string
	appends bool
	offset  int64
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.fs.do("read", f.path, func() error {
		n = copy(p, f.node.content[min(offset, int64(len(f.node.content))):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) Read(p []byte) (int, error) {
	n, err := f.ReadAt(p, f.offset)
	if f.offset += int64(n); n > 0 {
		return n, nil
	}
	return 0, err
}

// WriteAt writes as much as fits, as a real disk does.
func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.fs.do("write", f.path, func() error {
		size := int64(len(f.node.content))
		if f.appends {
			offset = size
		}
		f.node.resize(max(size, min(offset+int64(len(p)), size+f.fs.free())))
		if n = copy(f.node.content[min(offset, int64(len(f.node.content))):], p); n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	})
	return n, err
}

func (f *file) Write(p []byte) (int, error) {
	n, err := f.WriteAt(p, f.offset)
	f.offset += int64(n)
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.fs.do("truncate", f.path, func() error {
		if size-int64(len(f.node.content)) > f.fs.free() {
			return syscall.ENOSPC
		}
		f.node.resize(size)
		return nil
	})
}

func (n *node) resize(size int64) {
	kept := min(size, int64(len(n.content)))
	n.content = append(n.content[:kept], make([]byte, size-kept)...)
}

func (f *file) Sync() error {
	return f.fs.do("sync", f.path, func() error {
		f.node.sync()
		return nil
	})
}

func (f *file) Stat() (info fs.FileInfo, err error) {
	err = f.fs.do("stat", f.path, func() error {
		info = f.node.describe(f.path)
		return nil
	})
	return info, err
}

func (f *file) Close() error { return f.fs.do("close", f.path, func() error { return nil }) }

type description struct {
	name string
	size int64
	mode fs.FileMode
}

func (n *node) describe(path string) description {
	if n.names != nil {
		return description{filepath.Base(path), 0, fs.ModeDir | 0o700}
	}
	return description{filepath.Base(path), int64(len(n.content)), 0o600}
}

func (d description) Name() string      { return d.name }
func (d description) Size() int64       { return d.size }
func (d description) Mode() fs.FileMode { return d.mode }
func (d description) IsDir() bool       { return d.mode.IsDir() }
func (description) ModTime() time.Time  { return time.Time{} }
func (description) Sys() any            { return nil }
