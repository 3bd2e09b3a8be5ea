// Package artifact stores compiled functions under the SHA-256 of their bytes.
package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Store holds artifacts. It is safe for concurrent use.
type Store interface {
	// Put stores content, and returns its digest once it is durable.
	Put(content []byte) (digest string, err error)
	// Get returns the content with the given digest.
	Get(digest string) ([]byte, error)
	// URL says where an artifact is kept.
	URL(digest string) string
}

// Digest returns the SHA-256 of content in hexadecimal.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Memory is a Store that keeps nothing once the process ends.
type Memory struct{ contents sync.Map }

// Put implements Store.
func (m *Memory) Put(content []byte) (string, error) {
	digest := Digest(content)
	m.contents.Store(digest, content)
	return digest, nil
}

// Get implements Store.
func (m *Memory) Get(digest string) ([]byte, error) {
	content, ok := m.contents.Load(digest)
	if !ok {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "artifact %s does not exist", digest)
	}
	return content.([]byte), nil
}

// URL implements Store.
func (*Memory) URL(digest string) string { return "memory:" + digest }

// Directory is a Store with one file for each artifact, in the directory at this absolute path.
type Directory string

// Put implements Store. It always writes, so creating a function again mends a damaged file.
func (d Directory) Put(content []byte) (string, error) {
	digest := Digest(content)
	if err := d.write(digest, content); err != nil {
		return "", sqlerr.New(sqlerr.IOError, "could not store the function's artifact: %w", err)
	}
	return digest, nil
}

func (d Directory) write(digest string, content []byte) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return WriteFile(d.path(digest), content, 0o600)
}

// WriteFile replaces a file durably and at once: a reader sees all of content, or what was there before.
func WriteFile(path string, content []byte, mode os.FileMode) error {
	dir := filepath.Dir(path)
	file, err := os.CreateTemp(dir, ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return errors.Join(syncDirectory(dir), syncDirectory(filepath.Dir(dir)))
}

func syncDirectory(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Get implements Store.
func (d Directory) Get(digest string) ([]byte, error) {
	const remedy = "Run the function's CREATE OR REPLACE again to rebuild it."
	content, err := os.ReadFile(d.path(digest))
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not read artifact: %w", err).WithHint(remedy)
	}
	if Digest(content) != digest {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "artifact %s is damaged: its content does not match its digest",
			d.path(digest)).WithHint(remedy)
	}
	return content, nil
}

// URL implements Store.
func (d Directory) URL(digest string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(d.path(digest))}).String()
}

func (d Directory) path(digest string) string { return filepath.Join(string(d), digest) }
