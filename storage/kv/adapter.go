package kv

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/millrace-sql/millrace/storage/disk"
)

// pebbleFS returns files as Pebble wants it. For the operating system's, Pebble has its own, which is tuned to it.
func pebbleFS(files disk.FS) vfs.FS {
	if files == (disk.OS{}) {
		return vfs.Default
	}
	return adapter{files}
}

type adapter struct{ disk.FS }

func (a adapter) open(name string, flag int) (vfs.File, error) {
	file, err := a.OpenFile(name, flag, 0o600)
	if err != nil {
		return nil, err
	}
	return adaptedFile{file}, nil
}

func (a adapter) Create(name string) (vfs.File, error) {
	return a.open(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
}

func (a adapter) Open(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	return a.open(name, os.O_RDONLY)
}

func (a adapter) OpenReadWrite(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	return a.open(name, os.O_RDWR|os.O_CREATE)
}

func (a adapter) ReuseForWrite(from, to string) (vfs.File, error) {
	if err := a.Rename(from, to); err != nil {
		return nil, err
	}
	return a.OpenReadWrite(to)
}

// Lock locks nothing: no other process sees a replaced file system.
func (a adapter) Lock(name string) (io.Closer, error) { return a.Create(name) }

func (a adapter) GetDiskUsage(path string) (vfs.DiskUsage, error) {
	sized, ok := a.FS.(disk.Sized)
	if !ok {
		return vfs.DiskUsage{}, errors.ErrUnsupported
	}
	free, total := sized.Space(path)
	return vfs.DiskUsage{AvailBytes: uint64(free), TotalBytes: uint64(total)}, nil
}

func (a adapter) OpenDir(name string) (vfs.File, error)       { return a.Open(name) }
func (a adapter) RemoveAll(name string) error                 { return disk.RemoveAll(a.FS, name) }
func (a adapter) MkdirAll(dir string, mode os.FileMode) error { return disk.MkdirAll(a.FS, dir, mode) }
func (adapter) Link(_, _ string) error                        { return errors.ErrUnsupported }
func (adapter) PathBase(path string) string                   { return filepath.Base(path) }
func (adapter) PathJoin(elements ...string) string            { return filepath.Join(elements...) }
func (adapter) PathDir(path string) string                    { return filepath.Dir(path) }

type adaptedFile struct{ disk.File }

// Preallocate is only asked of the reserve: Pebble leaves it out for a file with no descriptor.
func (f adaptedFile) Preallocate(offset, length int64) error { return f.Truncate(offset + length) }
func (f adaptedFile) SyncData() error                        { return f.Sync() }
func (adaptedFile) SyncTo(int64) (bool, error)               { return false, nil }
func (adaptedFile) Prefetch(_, _ int64) error                { return nil }
func (adaptedFile) Fd() uintptr                              { return vfs.InvalidFd }
