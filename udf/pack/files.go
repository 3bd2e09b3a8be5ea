package pack

import (
	"bytes"
	"io"
	"io/fs"
)

// seekableFS gives the files of a zip the random access that a C library expects.
type seekableFS struct{ fs.FS }

// Seekable returns the files of a zip in a form that can be mounted.
func Seekable(files fs.FS) fs.FS { return seekableFS{files} }

func (s seekableFS) Open(name string) (fs.File, error) {
	file, err := s.FS.Open(name)
	if _, isDir := file.(fs.ReadDirFile); isDir || err != nil {
		return file, err
	}
	return &seekableFile{File: file}, nil
}

// seekableFile is inflated when it is first read, since most files are opened only for Stat.
type seekableFile struct {
	fs.File
	content *bytes.Reader
}

func (f *seekableFile) inflate() error {
	if f.content != nil {
		return nil
	}
	content, err := io.ReadAll(f.File)
	if err == nil {
		f.content = bytes.NewReader(content)
	}
	return err
}

func (f *seekableFile) Read(p []byte) (int, error) {
	if err := f.inflate(); err != nil {
		return 0, err
	}
	return f.content.Read(p)
}

func (f *seekableFile) Seek(offset int64, whence int) (int64, error) {
	if err := f.inflate(); err != nil {
		return 0, err
	}
	return f.content.Seek(offset, whence)
}
