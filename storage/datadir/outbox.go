package datadir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/storage/disk"
)

const (
	outboxName   = "outbox"
	outboxPrefix = "sink-"
)

// Outboxes is a directory that has one for each sink, which holds what that has yet to upload.
type Outboxes struct {
	FS   disk.FS
	Path string
}

// Outboxes returns those of d.
func (d *Dir) Outboxes() Outboxes { return Outboxes{d.files, d.join(outboxName)} }

// Of returns the path of the outbox of the sink with the given mark, which need not exist.
func (o Outboxes) Of(mark string) string { return filepath.Join(o.Path, outboxPrefix+mark) }

// marks returns those of the sinks that have an outbox.
func (o Outboxes) marks() (marks []string, _ error) {
	names, err := o.FS.List(o.Path)
	for _, name := range names {
		if mark, ok := strings.CutPrefix(name, outboxPrefix); ok {
			marks = append(marks, mark)
		}
	}
	return marks, unlessGone(err)
}

// Retain removes the outboxes of all but the sinks with the given marks.
func (o Outboxes) Retain(needed map[string]bool) error {
	marks, err := o.marks()
	for _, mark := range marks {
		if !needed[mark] {
			err = errors.Join(err, disk.RemoveAll(o.FS, o.Of(mark)))
		}
	}
	return err
}

// copyTo copies the outboxes while their sinks run, after the checkpoints have been copied. A file that
// one of those names only grows, and moves from a hidden name to a visible one and then to the bucket. So
// it is not missed if the hidden names are copied first, unless it has been uploaded.
func (o Outboxes) copyTo(ctx context.Context, target Outboxes) error {
	marks, err := o.marks()
	for _, mark := range marks {
		for _, hidden := range []bool{true, false} {
			if err == nil {
				err = o.copyTree(ctx, o.Of(mark), target.Of(mark), hidden)
			}
		}
	}
	return err
}

func (o Outboxes) copyTree(ctx context.Context, from, to string, hidden bool) error {
	names, err := o.FS.List(from)
	if err != nil {
		return unlessGone(err)
	}
	if err := disk.MkdirAll(o.FS, to, 0o700); err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasPrefix(name, ".") != hidden {
			continue
		}
		from, to := filepath.Join(from, name), filepath.Join(to, name)
		info, err := o.FS.Stat(from)
		if err == nil && info.IsDir() {
			err = o.copyTree(ctx, from, to, hidden)
		} else if err == nil {
			err = o.copyFile(from, to)
		}
		if err := errors.Join(unlessGone(err), ctx.Err()); err != nil {
			return err
		}
	}
	return disk.SyncDir(o.FS, to)
}

func (o Outboxes) copyFile(from, to string) error {
	source, err := o.FS.OpenFile(from, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	target, err := o.FS.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = io.Copy(target, source)
		err = errors.Join(err, target.Sync(), target.Close())
	}
	return errors.Join(err, source.Close())
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
