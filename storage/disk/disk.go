// Package disk is the file system under everything that the engine writes: the store,
// artifacts, backups and the files of sinks. Tests replace it with one that fails, fills
// up and loses power (package disktest).
//
// What is written to a file survives a crash once the file is synced. A name that is made,
// changed or removed does so once its directory is synced.
package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// FS is a file system. Methods that package os has too behave as they do there. It is safe for concurrent use.
type FS interface {
	// OpenFile opens a file, or a directory to sync it.
	OpenFile(name string, flag int, mode fs.FileMode) (File, error)
	Mkdir(name string, mode fs.FileMode) error
	Remove(name string) error
	Rename(from, to string) error
	// RenameNew is Rename that fails with fs.ErrExist rather than replace anything.
	RenameNew(from, to string) error
	Stat(name string) (fs.FileInfo, error)
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
}

// Sized is a replacement for OS that knows how many bytes its disk has.
type Sized interface {
	Space(path string) (free, total int64)
}

// File is an open file.
type File interface {
	io.ReadWriteCloser
	io.ReaderAt
	io.WriterAt
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(size int64) error
}

// PartialPrefix starts the name of a file that WriteFile has not finished. A crash may leave one behind.
const PartialPrefix = ".partial-"

// IsFull reports whether err is for lack of space, or of quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Error words a failed file operation as "<what>: <err>", with the SQLSTATE for its cause. It keeps nil, and an error that has both.
func Error(err error, what string, args ...any) error {
	if _, isWorded := errors.AsType[*sqlerr.Error](err); err == nil || isWorded {
		return err
	}
	what = fmt.Sprintf(what, args...)
	if IsFull(err) {
		return sqlerr.New(sqlerr.DiskFull, "%s: %w", what, err).WithHint("Check free disk space.")
	}
	return sqlerr.New(sqlerr.IOError, "%s: %w", what, err)
}

// SyncDir makes the names in a directory durable.
func SyncDir(files FS, dir string) error {
	file, err := files.OpenFile(dir, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// MkdirAll makes a directory and its missing parents, durably.
func MkdirAll(files FS, dir string, mode fs.FileMode) error {
	parent := filepath.Dir(dir)
	info, err := files.Stat(dir)
	switch {
	case err == nil && !info.IsDir():
		return &fs.PathError{Op: "mkdir", Path: dir, Err: syscall.ENOTDIR}
	case errors.Is(err, fs.ErrNotExist) && parent != dir:
		if err := MkdirAll(files, parent, mode); err != nil {
			return err
		}
		if err := files.Mkdir(dir, mode); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	case err != nil:
		return err
	}
	// An earlier attempt may have made dir and stopped there. A parent that cannot be read was not made here.
	if err := SyncDir(files, parent); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// ReadFile returns the content of a file.
func ReadFile(files FS, name string) ([]byte, error) {
	file, err := files.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}

// WriteFile replaces a file durably and at once: a reader sees all of content, or what was there before.
func WriteFile(files FS, name string, content []byte, mode fs.FileMode) error {
	dir := filepath.Dir(name)
	partial := filepath.Join(dir, PartialPrefix+rand.Text())
	file, err := files.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = files.Rename(partial, name)
	}
	if err != nil {
		_ = files.Remove(partial) // the first failure is the one to report
		return err
	}
	return SyncDir(files, dir)
}

// RemoveAll removes a file, or a directory that the engine made with all that is in it. It need not exist.
func RemoveAll(files FS, name string) error {
	err := files.Remove(name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if !errors.Is(err, fs.ErrExist) { // as is a directory that is not empty, and never a link to one
		return err
	}
	children, err := files.List(name)
	for _, child := range children {
		err = errors.Join(err, RemoveAll(files, filepath.Join(name, child)))
	}
	if err != nil {
		return err
	}
	return files.Remove(name)
}
