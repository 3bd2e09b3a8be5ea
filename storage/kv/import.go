package kv

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/sstable"
)

const (
	// importPrefix starts the name of an Import's file, in the store's directory.
	importPrefix = "import-"
	// importFileBytes is how much of keys and values one such file takes.
	importFileBytes = 16 << 20
	// admitBytes is how much is written between two looks at the free space.
	admitBytes = 256 << 10
)

// Setter is a Batch or an Import.
type Setter interface{ Set(key, value []byte) }

// Import is a Batch of any size whose keys come in order. It writes Pebble's files itself, and so
// spares the log, the memtable and most compactions. It belongs to one goroutine.
//
// Keys must rise from one Break to the next, and no two such runs may overlap.
type Import struct {
	store *Store
	paths []string
	file  *sstable.Writer // nil between files
	bytes int             // in file
	// admitted is how many more bytes the disk is known to have room for.
	admitted int
	err      error
}

// NewImport returns an empty import. The caller calls Discard last.
func (s *Store) NewImport() *Import { return &Import{store: s} }

// Set stores a value. A failure is kept for Err and Commit.
func (m *Import) Set(key, value []byte) {
	if m.makeRoom(len(key) + len(value)) {
		m.err = m.file.Set(key, value)
	}
}

// Delete removes a key.
func (m *Import) Delete(key []byte) {
	if m.makeRoom(len(key)) {
		m.err = m.file.Delete(key)
	}
}

func (m *Import) makeRoom(size int) bool {
	if m.bytes >= importFileBytes {
		m.Break()
	}
	if m.file == nil && m.err == nil {
		m.err = m.startFile()
	}
	if m.admitted -= size; m.admitted < 0 && m.err == nil {
		m.admitted, m.err = admitBytes, m.store.Admit(admitBytes)
	}
	m.bytes += size
	return m.err == nil
}

func (m *Import) startFile() error {
	path := m.store.fs.PathJoin(m.store.dir, importPrefix+rand.Text()+".sst")
	file, err := m.store.fs.Create(path)
	if err == nil {
		m.paths, m.file = append(m.paths, path), sstable.NewWriter(objstorageprovider.NewFileWritable(file), m.store.fileOptions)
	}
	return err
}

// Break ends a run of keys.
func (m *Import) Break() {
	if m.file != nil {
		if err := m.file.Close(); m.err == nil {
			m.err = err
		}
	}
	m.file, m.bytes = nil, 0
}

// Err returns the first failure.
func (m *Import) Err() error { return ioError(m.err) }

// Commit applies all the writes at once, and returns when they are durable.
func (m *Import) Commit() error {
	if m.Break(); m.err == nil {
		m.err = m.store.Admit(0)
	}
	if m.err == nil {
		m.err = m.store.db.Ingest(m.paths)
	}
	return m.Err()
}

// Discard removes the files that a commit has not taken.
func (m *Import) Discard() {
	m.Break()
	for _, path := range m.paths {
		_ = m.store.fs.Remove(path) // the next Open removes what is left
	}
}

func isImport(path string) bool { return strings.HasPrefix(filepath.Base(path), importPrefix) }

// removeImports removes the files of imports that a crash has cut short.
func (s *Store) removeImports() error {
	names, err := s.fs.List(s.dir)
	for _, name := range names {
		if isImport(name) {
			err = errors.Join(err, s.fs.Remove(s.fs.PathJoin(s.dir, name)))
		}
	}
	return ioError(err)
}
