package kafka

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/disk"
)

// outbox has a file for each part that is too large to go into the checkpoint itself. A file is
// written once, and is removed only when its part has been written to Kafka or no checkpoint names it.
type outbox struct {
	files disk.FS
	dir   string
}

func outboxOf(request connector.SinkRequest) outbox { return outbox{request.Files, request.Outbox} }

func (o outbox) use(name string, flag int, do func(disk.File) error) error {
	file, err := o.files.OpenFile(filepath.Join(o.dir, name), flag, 0o600)
	if err != nil {
		return err
	}
	err = do(file)
	return cmp.Or(err, file.Close())
}

func (o outbox) failure(err error) error {
	return disk.Error(err, "could not stage messages in %q", o.dir)
}

// add returns a part in a new file, which is not synced.
func (o outbox) add(data []byte) (part, error) {
	p := part{File: rand.Text(), Size: len(data)}
	err := disk.MkdirAll(o.files, o.dir, 0o700)
	if err == nil {
		err = o.use(p.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, func(file disk.File) error {
			_, err := file.Write(data)
			return err
		})
	}
	return p, o.failure(err)
}

func (o outbox) sync(parts []part) (err error) {
	hasFiles := false
	for _, p := range parts {
		if p.File != "" && err == nil {
			hasFiles, err = true, o.use(p.File, os.O_RDONLY, disk.File.Sync)
		}
	}
	if hasFiles && err == nil {
		err = disk.SyncDir(o.files, o.dir)
	}
	return o.failure(err)
}

func (o outbox) read(p part) ([]byte, error) {
	if p.File == "" {
		return p.Data, nil
	}
	data := make([]byte, p.Size)
	err := o.use(p.File, os.O_RDONLY, func(file disk.File) error {
		_, err := io.ReadFull(file, data)
		return err
	})
	if isAny(err, fs.ErrNotExist, io.EOF, io.ErrUnexpectedEOF) {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "could not read the messages that a checkpoint has in %q: %w", filepath.Join(o.dir, p.File), err).
			WithHint("A backup lacks them if the original wrote them while it was taken. To go on without them, set on_duplicates = 'allow'.")
	}
	return data, o.failure(err)
}

func (o outbox) remove(parts []part) (err error) {
	for _, p := range parts {
		if p.File != "" && err == nil {
			if err = o.files.Remove(filepath.Join(o.dir, p.File)); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	return o.failure(err)
}

// clear removes every file.
func (o outbox) clear() error {
	names, err := o.files.List(o.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	parts := make([]part, len(names))
	for i, name := range names {
		parts[i].File = name
	}
	return cmp.Or(o.failure(err), o.remove(parts))
}
