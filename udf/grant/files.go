package grant

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// maxOpenFiles keeps one instance from using up the process's descriptors.
const maxOpenFiles = 128

// within returns path relative to dir, if it is dir or lies below it.
func within(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// openDir opens path by way of an allowed directory, so a link that is swapped in meanwhile cannot lead out of that.
func (p *Policy) openDir(path string) (*os.Root, error) {
	target, err := filepath.EvalSymlinks(path)
	// Whether something exists is told only of what the policy allows.
	if err != nil && slices.ContainsFunc(p.dirs, func(dir string) bool { _, ok := within(dir, path); return ok }) {
		return nil, unreadableDir(path, err)
	}
	for _, dir := range p.dirs {
		dir, missing := filepath.EvalSymlinks(dir)
		if relative, ok := within(dir, target); ok && err == nil && missing == nil {
			root, err := openBelow(dir, relative)
			if err != nil {
				return nil, unreadableDir(path, err)
			}
			return root, nil
		}
	}
	return nil, notAllowed("read", path, "--udf-allow-read")
}

func openBelow(dir, relative string) (*os.Root, error) {
	if info, err := os.Stat(filepath.Join(dir, relative)); err == nil && !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	outer, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	return outer.OpenRoot(relative)
}

func unreadableDir(path string, err error) error {
	code := sqlerr.IOError
	if errors.Is(err, fs.ErrNotExist) {
		code = sqlerr.UndefinedFile
	}
	return sqlerr.New(code, "could not open directory %q of allow_read: %w", path, reason(err))
}

// reason strips an error of the operation and the path.
func reason(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// directory is an fs.FS of the regular files and directories below one that is granted.
type directory struct {
	path   string
	root   *os.Root
	access *Access
}

func (d *directory) Open(name string) (fs.File, error) {
	opened, err := d.open(name)
	if err != nil {
		return nil, refusal(name, err)
	}
	return opened, nil
}

// Lstat implements fs.ReadLinkFS. It lets a listing describe the entries that cannot be opened.
func (d *directory) Lstat(name string) (fs.FileInfo, error) {
	info, err := d.root.Lstat(name)
	return info, refusal(name, err)
}

// ReadLink implements fs.ReadLinkFS.
func (d *directory) ReadLink(name string) (string, error) {
	target, err := d.root.Readlink(name)
	return target, refusal(name, err)
}

// refusal makes fs.ErrPermission of the error for a path that leaves an os.Root, which is its only one that is not the system's.
func refusal(name string, err error) error {
	if _, isSystems := errors.AsType[syscall.Errno](err); err == nil || isSystems {
		return err
	}
	return &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
}

func (d *directory) open(name string) (*file, error) {
	if d.access.openFiles >= maxOpenFiles {
		return nil, syscall.EMFILE
	}
	// Merely opening a device can act on it, so look first. The name may then come to mean a pipe, so look again.
	if _, err := d.readable(d.root.Stat(name)); err != nil {
		return nil, err
	}
	handle, err := d.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := d.readable(handle.Stat())
	if err != nil {
		_ = handle.Close() // nothing was written
		return nil, err
	}
	d.access.openFiles++
	return &file{SectionReader: io.NewSectionReader(handle, 0, info.Size()), handle: handle, access: d.access}, nil
}

func (d *directory) readable(info fs.FileInfo, err error) (fs.FileInfo, error) {
	if err == nil && !info.IsDir() && (!info.Mode().IsRegular() || d.access.grants.policy.secrets.Holds(info)) {
		err = fs.ErrPermission
	}
	return info, err
}

// file ends at the size that it had when it was opened. So those that the kernel makes up, which
// may block or show the engine's own environment and memory, are empty.
type file struct {
	*io.SectionReader
	handle *os.File
	access *Access
}

func (f *file) Stat() (fs.FileInfo, error) { return f.handle.Stat() }

func (f *file) ReadDir(n int) ([]fs.DirEntry, error) { return f.handle.ReadDir(n) }

func (f *file) Close() error {
	f.access.openFiles--
	return f.handle.Close()
}

// ReadFile returns the content of a granted file, by its absolute path, if it has at most limit bytes.
func (a *Access) ReadFile(path string, limit int64) ([]byte, error) {
	err := fs.ErrPermission
	for _, dir := range a.dirs {
		// A link that leaves one granted directory may stay within another.
		if relative, ok := within(dir.path, path); ok && errors.Is(err, fs.ErrPermission) {
			var content []byte
			if content, err = dir.readFile(relative, limit); err == nil {
				return content, nil
			}
		}
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, denied("file", path, "allow_read")
	}
	return nil, fmt.Errorf("could not read file %q: %w", path, reason(err))
}

func (d *directory) readFile(name string, limit int64) ([]byte, error) {
	opened, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	size := opened.(*file).Size()
	if size > limit {
		return nil, tooLarge("it", limit)
	}
	content := make([]byte, size)
	n, err := io.ReadFull(opened, content)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // it is shorter than it said
	}
	return content[:n], err
}

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %s", what, humanize.IBytes(uint64(limit)))
}
