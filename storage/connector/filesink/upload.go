package filesink

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

// parallelUploads is how many partitions are uploaded to at once. Within one, objects appear in the order of their names.
const parallelUploads = 16

// uploader moves the published files of an outbox to a bucket.
type uploader struct {
	request connector.SinkRequest
	remote  *file.Remote
	bucket  *objectstore.Bucket
	// isRetry says that an earlier run may have begun to upload the files.
	isRetry bool
}

func (u *uploader) connect(ctx context.Context) (err error) {
	if u.bucket == nil {
		u.bucket, err = u.remote.Connect(ctx)
	}
	return err
}

func (u *uploader) drain(ctx context.Context) error {
	files, outbox := u.request.Files, u.request.Outbox
	partitions, err := published(files, outbox, "")
	if err != nil {
		return writeError(outbox, err)
	}
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(parallelUploads)
	for _, p := range partitions {
		if len(p.names) == 0 {
			continue
		} else if err := u.connect(ctx); err != nil {
			return err
		}
		group.Go(func() error {
			for _, name := range p.names {
				if err := u.move(sending, filepath.Join(p.dir, name)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err = group.Wait()
	for _, p := range partitions {
		if p.dir != "" && err == nil {
			err = files.Remove(filepath.Join(outbox, p.dir))
		}
	}
	return cmp.Or(ctx.Err(), writeError(outbox, err))
}

// move uploads the file that has the given name within the outbox, and removes it.
func (u *uploader) move(ctx context.Context, name string) error {
	path, key := filepath.Join(u.request.Outbox, name), u.remote.Under(filepath.ToSlash(name))
	if u.isRetry {
		if err := u.bucket.AbortUploads(ctx, key); err != nil {
			u.request.Log.Debug("a sink could not drop the parts of an earlier upload", "error", err)
		}
	}
	err := use(u.request.Files, path, os.O_RDONLY, func(content disk.File) error {
		info, err := content.Stat()
		if err != nil {
			return err
		}
		if err = u.bucket.Put(ctx, key, content, info.Size(), objectstore.Keep); errors.Is(err, objectstore.ErrConflict) {
			return u.checkUploaded(ctx, key, info.Size())
		}
		return err
	})
	if err != nil {
		return err
	}
	return u.request.Files.Remove(path)
}

// checkUploaded fails unless the object at key can be this sink's own, whose upload was not known to have succeeded.
func (u *uploader) checkUploaded(ctx context.Context, key string, size int64) error {
	switch found, err := u.bucket.Stat(ctx, key); {
	case errors.Is(err, objectstore.ErrDenied): // the sink may only write, and its mark in the name must do
	case err != nil:
		return err
	case found.Size != size:
		return nameTaken(u.bucket.URL(key))
	}
	return nil
}

// listing holds the names of the published files in one directory, which is given within the sink's.
type listing struct {
	dir   string
	names []string
}

// published lists the directory dir within root, after each of those under it.
func published(files disk.FS, root, dir string) (all []listing, _ error) {
	names, err := files.List(filepath.Join(root, dir))
	if err != nil {
		return nil, err
	}
	own := listing{dir: dir}
	for _, name := range names {
		if isStaged(name) {
			continue
		}
		info, err := files.Stat(filepath.Join(root, dir, name))
		if err != nil {
			return nil, err
		} else if !info.IsDir() {
			own.names = append(own.names, name)
			continue
		}
		below, err := published(files, root, filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		all = append(all, below...)
	}
	return append(all, own), nil
}

// checkOutbox fails if a sink that has been given a local path had yet to upload files.
func checkOutbox(request connector.SinkRequest) error {
	if request.Outbox == "" {
		return nil
	}
	partitions, err := published(request.Files, request.Outbox, "")
	for _, p := range partitions {
		if len(p.names) > 0 {
			return sqlerr.New(sqlerr.ObjectNotInRequiredState, "the sink has files in %q that it had yet to upload", request.Outbox).
				WithHint("Move them to where they belong and resume the sink, or give it an s3:// path again.")
		}
	}
	if isAbsent(err) {
		return nil
	}
	return writeError(request.Outbox, err)
}
