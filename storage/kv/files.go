package kv

import (
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/cockroachdb/pebble/vfs"
)

// filesDir, within the store's directory, holds values that are too large to pass through Pebble's
// log and compactions. Such a file never changes once it is synced, and counts only while a key names it.
const filesDir = "files"

// File is a file of the store, or a temporary one.
type File interface {
	io.Writer
	io.ReaderAt
	io.Closer
	Sync() error
}

// heldFiles puts off the removal of files.
type heldFiles struct {
	mu      sync.Mutex
	holders int
	removed []string
}

func (s *Store) filePath(name string) string { return s.fs.PathJoin(s.dir, filesDir, name) }

// CreateFile returns a new file. It is durable after its Sync and then SyncFiles.
func (s *Store) CreateFile(name string) (File, error) {
	if err := s.fs.MkdirAll(s.filePath(""), 0o700); err != nil {
		return nil, ioError(err)
	}
	file, err := s.fs.Create(s.filePath(name))
	return admittedFile{file, s}, ioError(err)
}

// admittedFile leaves the disk the room that a batch would.
type admittedFile struct {
	File
	store *Store
}

func (f admittedFile) Write(p []byte) (int, error) {
	if err := f.store.Admit(int64(len(p))); err != nil {
		return 0, err
	}
	return f.File.Write(p)
}

// OpenFile opens a file for reading.
func (s *Store) OpenFile(name string) (File, error) {
	file, err := s.fs.Open(s.filePath(name), vfs.RandomReadsOption)
	return file, ioError(err)
}

// SyncFiles makes the names of new files durable.
func (s *Store) SyncFiles() error { return s.syncFilesIn(s.dir) }

func (s *Store) syncFilesIn(storeDir string) error {
	for _, path := range []string{s.fs.PathJoin(storeDir, filesDir), storeDir} {
		dir, err := s.fs.OpenDir(path)
		if err == nil {
			err = errors.Join(dir.Sync(), dir.Close())
		}
		if err != nil {
			return ioError(err)
		}
	}
	return nil
}

// ListFiles returns the name of every file.
func (s *Store) ListFiles() ([]string, error) {
	names, err := s.fs.List(s.filePath(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, ioError(err)
}

// RemoveFile removes a file that no key names. If that fails, the file is left for its owner's next sweep.
func (s *Store) RemoveFile(name string) {
	s.held.mu.Lock()
	defer s.held.mu.Unlock()
	if s.held.holders > 0 {
		s.held.removed = append(s.held.removed, name)
		return
	}
	_ = s.fs.Remove(s.filePath(name))
}

// holdFiles keeps every file in place until release is called.
func (s *Store) holdFiles() (release func()) {
	s.held.mu.Lock()
	defer s.held.mu.Unlock()
	s.held.holders++
	return func() {
		s.held.mu.Lock()
		removed := s.held.removed
		s.held.holders, s.held.removed = s.held.holders-1, nil
		s.held.mu.Unlock()
		for _, name := range removed {
			s.RemoveFile(name)
		}
	}
}

// copyFiles durably adds the files, which the caller holds, to a copy of the store.
func (s *Store) copyFiles(storeDir string) error {
	names, err := s.ListFiles()
	if err != nil || len(names) == 0 {
		return err
	}
	if err := s.fs.MkdirAll(s.fs.PathJoin(storeDir, filesDir), 0o700); err != nil {
		return ioError(err)
	}
	for _, name := range names {
		if err := vfs.LinkOrCopy(s.fs, s.filePath(name), s.fs.PathJoin(storeDir, filesDir, name)); err != nil {
			return ioError(err)
		}
	}
	return s.syncFilesIn(storeDir)
}

// FileError is the error for a failure of a File, or nil.
func FileError(err error) error { return ioError(err) }
