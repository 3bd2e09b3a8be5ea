package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"
)

const (
	// maxCacheBytes is the size past which the entries that were used longest ago are removed.
	maxCacheBytes = 1 << 30
	// cacheLayout changes with the files of an entry.
	cacheLayout = 2

	lockFile = "lock"
	lockPoll = 20 * time.Millisecond
	// maxLockWait keeps a stopped process from holding up the others.
	maxLockWait = 10 * time.Minute
)

// cache is a directory with a subdirectory for each entry. Processes share it.
// Whatever goes wrong with it costs only time: readers check what they find.
type cache struct {
	dir      string // empty if there is no cache
	maxBytes int64
}

// cached returns what load makes of the entry for key. Failing that, it returns what fill makes,
// which also writes the entry into an empty directory, unless it is given "". One process
// at a time fills an entry, and those that waited for it load the result.
func cached[T any](ctx context.Context, c cache, key string, load, fill func(dir string) (T, error)) (T, error) {
	if c.dir == "" {
		return fill("")
	}
	dir := filepath.Join(c.dir, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, cacheLayout, key))))
	if value, err := loadShared(dir, load); err == nil {
		_ = os.Chtimes(dir, time.Time{}, time.Now()) // a cache that is read-only is never trimmed
		return value, nil
	}
	if os.MkdirAll(dir, 0o700) != nil {
		return fill("")
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	waiting, cancel := context.WithTimeout(ctx, maxLockWait)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, lockPoll); err != nil {
		return fill("")
	}
	defer lock.Close()
	if value, err := load(dir); err == nil {
		return value, nil
	}
	if empty(dir) != nil {
		return fill("")
	}
	value, err := fill(dir)
	if err != nil {
		_ = os.RemoveAll(dir) // the first failure is the one to report
	}
	c.trim()
	return value, err
}

// loadShared keeps other processes from filling an entry again during a load. That could hide from its checks
// that wazero had compiled an outline, in which every function traps.
func loadShared[T any](dir string, load func(dir string) (T, error)) (none T, _ error) {
	lock := flock.New(filepath.Join(dir, lockFile))
	if locked, err := lock.TryRLock(); !locked {
		return none, errors.Join(errBadEntry, err)
	}
	defer lock.Close()
	return load(dir)
}

// empty removes all of an entry but its lock.
func empty(dir string) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if err == nil && file.Name() != lockFile {
			err = os.RemoveAll(filepath.Join(dir, file.Name()))
		}
	}
	return err
}

// trim keeps the most recently used entries that fit, and any that are being filled.
// A process that has loaded an entry does not need its files any more.
func (c cache) trim() {
	listed, _ := os.ReadDir(c.dir)
	var entries []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, entry := range entries {
		dir := filepath.Join(c.dir, entry.Name())
		if total += treeBytes(dir); total <= c.maxBytes {
			continue
		}
		lock := flock.New(filepath.Join(dir, lockFile))
		if locked, _ := lock.TryLock(); locked {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

func treeBytes(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return nil
	})
	return total
}

const checksumBytes = 8

// checksum is against accidents only. It covers the name of the entry, so a file of another entry fails it.
func checksum(dir string, content []byte) uint64 {
	return xxh3.Hash(content) ^ xxh3.HashString(filepath.Base(dir))
}

// seal appends the checksum of a file in dir.
func seal(dir string, content []byte) []byte {
	return binary.LittleEndian.AppendUint64(content, checksum(dir, content))
}

// unseal returns what was given to seal.
func unseal(dir string, sealed []byte) ([]byte, error) {
	end := len(sealed) - checksumBytes
	if end < 0 || binary.LittleEndian.Uint64(sealed[end:]) != checksum(dir, sealed[:end]) {
		return nil, errBadEntry
	}
	return sealed[:end], nil
}

var errBadEntry = errors.New("the cache entry is damaged")
