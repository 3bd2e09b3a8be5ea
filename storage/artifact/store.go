// Package artifact stores compiled functions under the SHA-256 of their bytes.
package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

// Store holds artifacts. It is safe for concurrent use.
type Store interface {
	// Put stores content, and returns its digest once it is durable.
	Put(content []byte) (digest string, err error)
	// Get returns the content with the given digest.
	Get(digest string) ([]byte, error)
	// URL says where an artifact is kept.
	URL(digest string) string
	// Retain removes every artifact whose digest is not needed, and returns how many. No Put may be under way.
	Retain(needed map[string]bool) (removed int, err error)
}

// Digest returns the SHA-256 of content in hexadecimal.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// IsDigest reports whether Digest could have returned name.
func IsDigest(name string) bool {
	sum, err := hex.DecodeString(name)
	return err == nil && len(sum) == sha256.Size
}

const remedy = "Run the function's CREATE OR REPLACE again to rebuild it."

// Damaged is the error for an artifact at the given place that is not what its digest says.
func Damaged(place string) error {
	return sqlerr.New(sqlerr.DataCorrupted, "artifact %s is damaged: its content does not match its digest", place).WithHint(remedy)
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

// Retain implements Store.
func (m *Memory) Retain(needed map[string]bool) (removed int, _ error) {
	for digest := range m.contents.Range {
		if !needed[digest.(string)] {
			m.contents.Delete(digest)
			removed++
		}
	}
	return removed, nil
}

// Directory is a Store with one file for each artifact.
type Directory struct {
	FS disk.FS
	// Path is absolute.
	Path string
}

// Put implements Store. It always writes, so creating a function again mends a damaged file.
func (d Directory) Put(content []byte) (string, error) {
	digest := Digest(content)
	err := disk.MkdirAll(d.FS, d.Path, 0o700)
	if err == nil {
		err = disk.WriteFile(d.FS, d.path(digest), content, 0o600)
	}
	return digest, disk.Error(err, "could not store the function's artifact")
}

// Get implements Store.
func (d Directory) Get(digest string) ([]byte, error) {
	content, err := disk.ReadFile(d.FS, d.path(digest))
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not read artifact: %w", err).WithHint(remedy)
	}
	if Digest(content) != digest {
		return nil, Damaged(d.path(digest))
	}
	return content, nil
}

// URL implements Store.
func (d Directory) URL(digest string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(d.path(digest))}).String()
}

// Retain implements Store. It also removes what a crash has left of a Put, and no file that Put did not write.
func (d Directory) Retain(needed map[string]bool) (removed int, _ error) {
	names, err := d.FS.List(d.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, name := range names {
		if IsDigest(name) && !needed[name] || strings.HasPrefix(name, disk.PartialPrefix) {
			if err = d.FS.Remove(d.path(name)); err != nil {
				break
			}
			removed++
		}
	}
	return removed, disk.Error(err, "could not remove unused artifacts")
}

func (d Directory) path(digest string) string { return filepath.Join(d.Path, digest) }
