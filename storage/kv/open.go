package kv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

const (
	cacheBytes    = 64 << 20
	memTableBytes = 16 << 20
	// Below fullMemory, those two shrink with Config.Memory, as far as they do at leastMemory.
	fullMemory, leastMemory = 1 << 30, 64 << 20
	blockBytes              = 16 << 10
)

var versionKey = []byte{spaceMeta, 'v'}

// Config says where a store is kept. Only Log is needed.
type Config struct {
	// Dir is created if need be. Without it the store lives in memory.
	Dir string
	// FS is what Dir is in. The default is disk.OS.
	FS  disk.FS
	Log *slog.Logger
	// Memory is the engine's limit in bytes, of which the store takes about an eighth at most.
	Memory int64
	// Halt is called when the store can no longer tell what is on disk, and must not return. The default ends the process.
	Halt func(error)
}

// Open opens the store in dir with the default Config.
func Open(dir string, log *slog.Logger) (*Store, error) { return Config{Dir: dir, Log: log}.Open() }

// Open opens the store. The caller closes it.
func (c Config) Open() (*Store, error) {
	c.FS = cmp.Or[disk.FS](c.FS, disk.OS{})
	if c.Halt == nil {
		c.Halt = exit
	}
	c.Memory = cmp.Or(c.Memory, fullMemory)
	s := &Store{dir: c.Dir, durable: &pebble.WriteOptions{Sync: c.Dir != ""}}
	s.reclaimer = &reclaimer{store: s, pending: spans{}}
	if c.Dir == "" {
		s.overflow = newOverflowFS(c.Memory / 32)
		s.fs = s.overflow
	} else {
		if err := disk.MkdirAll(c.FS, c.Dir, 0o700); err != nil {
			return nil, ioError(err)
		}
		s.guard = newGuard(pebbleFS(c.FS), c)
		s.fs = s.guard
	}
	var err error
	if s.lock, err = lockDirectory(c.Dir, s.fs); err != nil {
		return nil, err
	}
	if err := s.start(c.options()); err != nil {
		return nil, ioError(errors.Join(err, s.lock.Close()))
	}
	if err := s.checkVersion(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := cmp.Or(s.removeImports(), s.recoverStaged()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// IsStore reports whether dir holds a store, without opening it.
func IsStore(files disk.FS, dir string) (bool, error) {
	names, err := files.List(dir)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	for _, name := range names {
		if strings.HasPrefix(name, "OPTIONS-") {
			options, err := disk.ReadFile(files, filepath.Join(dir, name))
			return bytes.Contains(options, []byte(counters.Name)), err
		}
	}
	return false, err
}

func lockDirectory(dir string, fs vfs.FS) (*pebble.Lock, error) {
	lock, err := pebble.LockDirectory(dir, fs)
	if _, cannotOpen := errors.AsType[*os.PathError](err); cannotOpen {
		return nil, ioError(err)
	} else if err != nil {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "the data directory is in use: %s is locked: %w", dir, err).
			WithHint("Only one engine can have a data directory open. Stop the other one first.")
	}
	return lock, nil
}

// options returns Pebble's options. The caller gives up its hold on their cache.
func (c Config) options() *pebble.Options {
	scaled := func(size int64) int64 { return size * min(max(c.Memory, leastMemory), fullMemory) / fullMemory }
	return &pebble.Options{
		DisableWAL: c.Dir == "", Logger: logger{c}, Comparer: wholeKeys(), Merger: counters, Cache: pebble.NewCache(scaled(cacheBytes)),
		Levels:       []pebble.LevelOptions{{BlockSize: blockBytes}},
		MemTableSize: uint64(min(memTableBytes, 2*scaled(memTableBytes))), FormatMajorVersion: pebble.FormatVirtualSSTables,
	}
}

func (s *Store) start(options *pebble.Options) (err error) {
	defer options.Cache.Unref()
	options.FS, options.Lock = s.fs, s.lock
	if s.guard != nil {
		if err := s.guard.space.fit(options); err != nil {
			return err
		}
		options.EventListener = &pebble.EventListener{BackgroundError: s.guard.backgroundError, FlushEnd: s.reclaimer.flushEnded}
	}
	// An import is then durable by the manifest alone, whether or not the store has a log.
	options.Experimental.DisableIngestAsFlushable = func() bool { return true }
	s.fileOptions = options.Clone().EnsureDefaults().MakeWriterOptions(0, options.FormatMajorVersion.MaxTableFormat())
	if s.db, err = pebble.Open(s.dir, options); err == nil && s.guard != nil {
		s.guard.running.Store(true)
	}
	return err
}

// wholeKeys is Pebble's bytewise order, with each key as its own prefix.
func wholeKeys() *pebble.Comparer {
	comparer := *pebble.DefaultComparer
	comparer.Split = func(key []byte) int { return len(key) }
	return &comparer
}

func (s *Store) checkVersion() error {
	stored, closer, err := s.db.Get(versionKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return ioError(s.db.Set(versionKey, []byte(strconv.Itoa(FormatVersion)), s.durable))
	} else if err != nil {
		return ioError(err)
	}
	defer closer.Close()
	return CheckVersion(string(stored))
}

// CheckVersion refuses any format version but this build's.
func CheckVersion(stored string) error {
	if stored == strconv.Itoa(FormatVersion) {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState,
		"the data directory has format version %s, and this build reads version %d", stored, FormatVersion).
		WithHint("Open it with the release of Millrace that wrote it, or a newer one.")
}

// Close closes the store.
func (s *Store) Close() error {
	if s.reclaimer.stop(); s.guard == nil {
		defer s.overflow.close()
	} else {
		defer s.guard.space.keepForOpening()
	}
	return ioError(errors.Join(s.db.Close(), s.lock.Close()))
}

func exit(cause error) {
	fmt.Fprintf(os.Stderr, "ERROR:  the store failed, and the process stops: %v\n"+
		"HINT:  Every write that has returned is safe. Mend the disk, and open the data directory again.\n", cause)
	os.Exit(1)
}

type logger struct{ Config }

func (l logger) Infof(format string, args ...any) {
	l.Log.Debug(fmt.Sprintf(format, args...), "component", "store")
}

func (l logger) Fatalf(format string, args ...any) { l.Halt(fmt.Errorf(format, args...)) }
