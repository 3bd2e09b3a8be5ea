package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// entry is a regular file or an object as a listing saw it.
type entry struct {
	path string
	info fs.FileInfo
}

// localTree is the tree of a local path.
type localTree struct {
	path string
	// distinct lists a file that has several names only once.
	distinct bool
}

func (localTree) open(listed entry) (handle, error) {
	path := listed.path
	file, err := os.Open(path)
	if isAbsent(err) {
		return nil, errMoved
	} else if err != nil {
		return nil, ioError(path, err)
	}
	if info, err := file.Stat(); err != nil || identityOf(path, info) != listed.identity() {
		_ = file.Close() // nothing was written
		return nil, errMoved
	}
	return file, nil
}

func (t localTree) list(ctx context.Context) ([]entry, error) {
	paths, err := expand(ctx, t.path)
	if err != nil {
		return nil, err
	}
	var files []entry
	seen := map[identity]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case isAbsent(err):
		case err != nil:
			return nil, ioError(path, err)
		case info.IsDir():
		case !info.Mode().IsRegular():
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is a pipe, a socket or a device, not a regular file", path).
				WithHint("Write the data to a file. With follow = true, it is read as it grows.")
		case t.distinct && seen[identityOf(path, info)]: // a link such as "current"
		default:
			seen[identityOf(path, info)] = true
			files = append(files, entry{path, info})
		}
	}
	return files, nil
}

// expand returns the paths that a path or a pattern stands for. What exists is
// taken literally, so a directory may have a name such as "[2024] data".
func expand(ctx context.Context, path string) ([]string, error) {
	base := path
	info, err := os.Stat(base)
	for isAbsent(err) && isGlob(base) {
		base = filepath.Dir(base)
		info, err = os.Stat(base)
	}
	if isDir := err == nil && info.IsDir(); base == path && !isDir {
		return []string{path}, nil
	}
	pattern := "**"
	if base != path {
		pattern = strings.TrimPrefix(filepath.ToSlash(path[len(base):]), "/")
	}
	paths, err := doublestar.Glob(visibleFS{ctx, base}, pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	switch {
	case errors.Is(err, doublestar.ErrBadPattern):
		return nil, badGlob(path)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, ioError(path, err)
	}
	for i, relative := range paths {
		paths[i] = filepath.Join(base, relative)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

const globCharacters = "*?[{"

func isGlob(path string) bool { return strings.ContainsAny(path, globCharacters) }

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// visibleFS is a tree whose listings leave out hidden and uncommitted names.
type visibleFS struct {
	ctx  context.Context
	root string
}

func (v visibleFS) Open(name string) (fs.File, error) { return os.Open(filepath.Join(v.root, name)) }

func (v visibleFS) Stat(name string) (fs.FileInfo, error) {
	info, err := os.Stat(filepath.Join(v.root, name))
	if isAbsent(err) {
		return nil, fs.ErrNotExist
	}
	return info, err
}

func (v visibleFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := v.ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(v.root, name))
	if isAbsent(err) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isHidden(e.Name()) }), err
}

// ioError describes a failure to read, unless it is described already.
func ioError(path string, err error) error {
	if _, described := errors.AsType[*sqlerr.Error](err); described {
		return err
	}
	code := sqlerr.IOError
	if isAbsent(err) {
		code = sqlerr.UndefinedFile
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = pathErr.Path, pathErr.Err
	}
	return sqlerr.New(code, "could not read file %q: %w", path, err)
}
