package file

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

// Target is the place of one file or object that is to be written whole.
type Target struct {
	path   string
	remote *Remote // nil for a local path
}

// Draft is a file that no reader sees until it is committed. It belongs to one goroutine.
type Draft interface {
	io.Writer
	// Commit makes the file durable, and puts it in the place of any that had its name.
	Commit() error
	// Discard drops what has not been committed. It is always called last.
	Discard()
}

// NewTarget returns the target at path. The caller checks opts.Err afterwards.
func NewTarget(path string, opts *options.Set) (_ *Target, err error) {
	t := &Target{}
	if t.path, err = AbsolutePath(path); err == nil {
		t.remote, err = NewRemote(path, opts)
	}
	return t, err
}

// Create begins the file. A pipe or a device takes the bytes as they are written.
func (t *Target) Create(ctx context.Context, files disk.FS) (Draft, error) {
	if t.remote != nil {
		return t.createObject(ctx)
	}
	d := &localDraft{files: files, path: t.path}
	mode := fs.FileMode(0o666)
	switch info, err := files.Stat(t.path); {
	case err != nil:
	case info.IsDir():
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is a directory", t.path)
	case !info.Mode().IsRegular():
		d.file, err = files.OpenFile(t.path, os.O_WRONLY, 0)
		return d, d.describe(err)
	default:
		// What is replaced keeps its permissions, and a link keeps leading to it.
		mode = info.Mode().Perm()
		if resolved, err := filepath.EvalSymlinks(t.path); err == nil {
			d.path = resolved
		}
	}
	d.partial = filepath.Join(filepath.Dir(d.path), disk.PartialPrefix+rand.Text())
	var err error
	d.file, err = files.OpenFile(d.partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return d, d.describe(err)
}

func (t *Target) createObject(ctx context.Context) (Draft, error) {
	if key := t.remote.Key; key == "" || strings.HasSuffix(key, "/") {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is a directory", t.path).WithHint("Name the object to write.")
	}
	bucket, err := t.remote.ConnectChecked(ctx)
	if err != nil {
		return nil, err
	}
	return bucket.NewWriter(ctx, t.remote.Key), nil
}

type localDraft struct {
	files disk.FS
	file  disk.File
	// partial is the name under which the file is written, if that is not path.
	path, partial string
	unsynced      int
}

func (d *localDraft) Write(p []byte) (int, error) {
	const syncBytes = 8 << 20
	n, err := d.file.Write(p)
	if d.unsynced += n; d.unsynced >= syncBytes && d.partial != "" {
		disk.StartSync(d.file)
		d.unsynced = 0
	}
	return n, d.describe(err)
}

func (d *localDraft) Commit() error {
	if d.partial == "" {
		return nil
	}
	err := d.file.Sync()
	if err == nil {
		err = d.files.Rename(d.partial, d.path)
	}
	if err == nil {
		d.partial, err = "", disk.SyncDir(d.files, filepath.Dir(d.path))
	}
	return d.describe(err)
}

func (d *localDraft) Discard() {
	_ = d.file.Close() // what counts has been synced
	if d.partial != "" {
		_ = d.files.Remove(d.partial) // readers skip it if it stays
	}
}

// describe words a failure in terms of the name that the user gave.
func (d *localDraft) describe(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if isAbsent(err) {
		return sqlerr.New(sqlerr.UndefinedFile, "could not open file %q for writing: %w", d.path, err)
	}
	return disk.Error(err, "could not write to file %q", d.path)
}
