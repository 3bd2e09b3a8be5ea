package lake

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	iceio "github.com/apache/iceberg-go/io"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

// Other engines read a table, so the umask decides who may.
const dirMode, fileMode = 0o777, 0o666

// LocalPath returns the path of a location, unless that is the URL of something else than a local file.
func LocalPath(location string) (path string, isLocal bool) {
	if path, isURL := strings.CutPrefix(location, "file:"); isURL {
		return filepath.FromSlash(strings.TrimPrefix(path, "//")), true
	}
	if strings.Contains(location, "://") {
		return "", false
	}
	return location, true
}

type localFiles struct{}

// onLocal calls do with the path of a location.
func onLocal[T any](location string, do func(path string) (T, error)) (result T, _ error) {
	path, isLocal := LocalPath(location)
	if !isLocal {
		return result, sqlerr.New(sqlerr.FeatureNotSupported, "a local Iceberg table names %q, which is not a local file", location)
	}
	return do(path)
}

func (localFiles) Open(name string) (iceio.File, error) {
	return onLocal(name, func(path string) (iceio.File, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return file, nil
	})
}

func (localFiles) ReadFile(name string) ([]byte, error) { return onLocal(name, os.ReadFile) }

// Remove succeeds if the file is gone already, as in S3: two commits may both clear away an old one.
func (localFiles) Remove(name string) error {
	_, err := onLocal(name, func(path string) (any, error) { return nil, os.Remove(path) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (localFiles) Create(name string) (iceio.FileWriter, error) { return createLocal(name, os.O_TRUNC) }

func (localFiles) WriteFile(name string, content []byte) error {
	return writeLocal(name, content, os.O_TRUNC)
}

func (localFiles) CreateNew(name string, content []byte) error {
	return writeLocal(name, content, os.O_EXCL)
}

func writeLocal(name string, content []byte, flag int) error {
	file, err := createLocal(name, flag)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func createLocal(name string, flag int) (iceio.FileWriter, error) {
	return onLocal(name, func(path string) (iceio.FileWriter, error) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, fileMode)
		if errors.Is(err, fs.ErrNotExist) {
			if err = disk.MkdirAll(disk.OS{}, filepath.Dir(path), dirMode); err == nil {
				file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, fileMode)
			}
		}
		if err != nil {
			return nil, err
		}
		return syncedFile{file}, nil
	})
}

// syncedFile is durable once it is closed, so that no commit names a file that a power cut can take.
type syncedFile struct{ *os.File }

func (f syncedFile) Close() error {
	if err := f.Sync(); err != nil {
		_ = f.File.Close()
		return err
	}
	return errors.Join(f.File.Close(), disk.SyncDir(disk.OS{}, filepath.Dir(f.Name())))
}

func (localFiles) WalkDir(root string, visit fs.WalkDirFunc) error {
	_, err := onLocal(root, func(path string) (any, error) {
		return nil, fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if name == "." {
				return visit(root, entry, err)
			}
			return visit(strings.TrimSuffix(root, "/")+"/"+name, entry, err)
		})
	})
	return err
}
