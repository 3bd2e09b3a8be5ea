package kv

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/millrace-sql/millrace/storage/disk"
)

const (
	// retryDelay paces what failed. Pebble itself tries a flush or a compaction again at once.
	retryDelay = 100 * time.Millisecond
	// warningInterval is the least time between two warnings of such failures.
	warningInterval = time.Minute
)

// guard is the file system under a store on disk. Pebble cannot go on after a failed write to
// its log or its manifest, so it never sees one: for lack of space the write gets the reserve,
// and then waits, and any other failure halts the store in plain words.
type guard struct {
	vfs.FS
	dir   string
	log   *slog.Logger
	halt  func(error)
	space *space
	// running is set once the store is open. Until then a failure is the caller's to report.
	running atomic.Bool
	// failedAt and warnedAt are the Unix nanoseconds of the last failure in the background, and of the last that was logged.
	failedAt, warnedAt atomic.Int64
	failure            atomic.Pointer[error]
	// copies has the context of each CopyTo under way, by its directory. Pebble takes none.
	copies sync.Map
}

func newGuard(files vfs.FS, c Config) *guard {
	dir := filepath.Clean(c.Dir)
	return &guard{FS: files, dir: dir, log: c.Log, halt: c.Halt, space: &space{files: files, dir: dir, log: c.Log}}
}

func (g *guard) backgroundError(err error) {
	now := time.Now().UnixNano()
	g.failure.Store(&err)
	g.failedAt.Store(now)
	if disk.IsFull(err) {
		g.space.spendReserve()
	}
	if now-g.warnedAt.Load() > int64(warningInterval) {
		g.warnedAt.Store(now)
		g.log.Warn("the store could not rewrite its files, and will try again", "error", err)
	}
}

// struggling reports whether a flush or a compaction has failed within the last period.
func (g *guard) struggling(period time.Duration) bool {
	return time.Now().UnixNano()-g.failedAt.Load() < int64(period)
}

// isVital reports whether name is the store's log or manifest, or says which manifest counts.
func (g *guard) isVital(name string) bool {
	base := filepath.Base(name)
	return filepath.Dir(name) == g.dir &&
		(isLog(base) || strings.HasPrefix(base, "MANIFEST") || strings.HasPrefix(base, "marker."))
}

func isLog(name string) bool { return strings.HasSuffix(name, ".log") }

// insist runs a vital operation until it has the space that it needs.
func (g *guard) insist(operation func() error) error {
	err := operation()
	if disk.IsFull(err) {
		g.space.spendReserve()
		err = operation()
	}
	if disk.IsFull(err) && g.running.Load() {
		g.log.Warn("the disk filled up under a write, which waits for space", "directory", g.dir)
		g.space.waiting.Add(1)
		for ; disk.IsFull(err); err = operation() {
			time.Sleep(retryDelay)
		}
		g.space.waiting.Add(-1)
	}
	return g.require(err)
}

func (g *guard) require(err error) error {
	if err != nil && g.running.Load() {
		g.halt(err)
	}
	return err
}

func (g *guard) openVital(name string, open func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	if err := g.insist(func() (err error) { file, err = open(); return err }); err != nil {
		return nil, err
	}
	return vitalFile{padded(name, file), g}, nil
}

func (g *guard) Create(name string) (vfs.File, error) {
	if g.isVital(name) {
		return g.openVital(name, func() (vfs.File, error) { return g.FS.Create(name) })
	}
	for _, dir := range []string{filepath.Dir(name), filepath.Dir(filepath.Dir(name))} {
		if ctx, ok := g.copies.Load(dir); ok && ctx.(context.Context).Err() != nil {
			return nil, context.Canceled
		}
	}
	if strings.HasSuffix(name, ".sst") && g.struggling(retryDelay) {
		time.Sleep(retryDelay)
	}
	return g.FS.Create(name)
}

func (g *guard) ReuseForWrite(from, to string) (vfs.File, error) {
	if err := g.insist(func() error { return g.Rename(from, to) }); err != nil {
		return nil, err
	}
	return g.openVital(to, func() (vfs.File, error) { return g.OpenReadWrite(to) })
}

func (g *guard) OpenDir(name string) (vfs.File, error) {
	dir, err := g.FS.OpenDir(name)
	if err != nil || filepath.Clean(name) != g.dir {
		return dir, err
	}
	return vitalDirectory{dir, g}, nil
}

// Link is refused, so that a backup is a copy: damage to one file must not reach both. An import's file only changes its name.
func (g *guard) Link(from, to string) error {
	if !isImport(from) {
		return errors.ErrUnsupported
	}
	return g.FS.Link(from, to)
}

// vitalFile never syncs again after a failure, when the system may have dropped what it could not write.
type vitalFile struct {
	vfs.File
	guard *guard
}

func (f vitalFile) Write(p []byte) (written int, err error) {
	err = f.guard.insist(func() error {
		n, err := f.File.Write(p[written:])
		written += n
		return err
	})
	return written, err
}

func (f vitalFile) Sync() error     { return f.guard.require(f.File.Sync()) }
func (f vitalFile) SyncData() error { return f.guard.require(f.File.SyncData()) }
func (f vitalFile) Close() error    { return f.guard.require(f.File.Close()) }

type vitalDirectory struct {
	vfs.File
	guard *guard
}

// Sync halts even a store that is opening, where Pebble would panic.
func (d vitalDirectory) Sync() error {
	if err := d.File.Sync(); err != nil {
		d.guard.halt(err)
	}
	return nil
}
