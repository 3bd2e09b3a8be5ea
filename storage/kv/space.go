package kv

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

const (
	// The headroom and the reserve are each an eighth of the disk, up to these sizes.
	maxHeadroom = 128 << 20
	maxReserve  = 32 << 20
	reserveName = "RESERVE"
	// minFree is what opening the store or deleting from it needs, besides room for the log.
	minFree = 64 << 10
	// smallDisk is the size below which old logs are not kept for reuse.
	smallDisk = 8 << 30
	// stallingSublevels is one short of where Pebble makes every write wait for a compaction.
	stallingSublevels = 11
)

// space decides which writes the disk has room for. Writes leave a headroom free, for flushes,
// compactions and deletions. Since another process may take that, the store also holds a
// reserve: blocks that belong to an empty file, until it needs them.
type space struct {
	files             vfs.FS
	dir               string
	log               *slog.Logger
	headroom, reserve int64
	// waiting counts the writes that the disk filled up under.
	waiting atomic.Int32
	// isTight is set once a write has been refused. From then on, deletions are noted.
	isTight atomic.Bool

	mu                 sync.Mutex
	reserved, refusing bool
}

// fit sizes Pebble's files to the disk, and makes room for opening the store.
func (s *space) fit(options *pebble.Options) error {
	usage, err := s.files.GetDiskUsage(s.dir)
	if err != nil || usage.TotalBytes == 0 {
		return nil //nolint:nilerr // a disk that does not tell its size is found full by writing to it
	}
	total := int64(usage.TotalBytes)
	s.headroom, s.reserve = min(total/8, maxHeadroom), min(total/8, maxReserve)
	options.MemTableSize = min(options.MemTableSize, uint64(max(total/32, minFree)))
	if total < smallDisk {
		options.Cleaner = promptCleaner{}
	}
	if s.free() < s.headroom {
		s.spendReserve()
	}
	if s.free() < minFree {
		return syscall.ENOSPC
	}
	return nil
}

// promptCleaner deletes a log that is done with. Pebble reuses none under a cleaner that seems to archive.
type promptCleaner struct {
	pebble.DeleteCleaner
	seemsToArchive
}

type seemsToArchive struct{ pebble.ArchiveCleaner }

func (s *space) free() int64 {
	usage, err := s.files.GetDiskUsage(s.dir)
	if err != nil || s.headroom == 0 {
		return math.MaxInt64
	}
	return int64(usage.AvailBytes)
}

func (s *space) spendReserve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reserved = false
	_ = s.files.Remove(filepath.Join(s.dir, reserveName)) // it may be spent already
}

// holdReserve reports whether there are needed bytes free besides the reserve, which it takes if it has to.
func (s *space) holdReserve(needed int64) bool {
	if s.reserved || s.reserve == 0 {
		return s.free() >= needed
	}
	name := filepath.Join(s.dir, reserveName)
	if _, err := s.files.Stat(name); err != nil {
		needed += s.reserve
	}
	if s.free() < needed {
		return false
	}
	s.reserved = !disk.IsFull(s.setAside(s.reserve)) // where blocks cannot be set aside, the headroom has to do
	return s.reserved
}

func (s *space) setAside(size int64) error {
	file, err := s.files.OpenReadWrite(filepath.Join(s.dir, reserveName))
	if err != nil {
		return err
	}
	return errors.Join(file.Preallocate(0, size), file.Close())
}

// keepForOpening takes back what is left of a spent reserve, so that a store which is closed can be opened again.
func (s *space) keepForOpening() {
	if _, err := s.files.Stat(filepath.Join(s.dir, reserveName)); err != nil && s.free() < s.headroom+s.reserve {
		_ = s.setAside(min(s.reserve, s.free()*7/8)) // without it, opening waits for space
	}
}

// admit refuses a write of size bytes that would leave less than the headroom free.
func (s *space) admit(size int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	needed := size + s.headroom
	fits := s.waiting.Load() == 0 && s.holdReserve(needed)
	if !fits {
		s.isTight.Store(true)
	}
	switch {
	case !fits && !s.refusing && size < s.headroom:
		s.refusing = true
		s.log.Warn("the disk is full, and writes are refused", "directory", s.dir)
	case fits && s.refusing && s.free() >= needed+s.headroom/2: // and not for a small write that just fits
		s.refusing = false
		s.log.Info("the disk has space again", "directory", s.dir)
	}
	if fits {
		return nil
	}
	if !s.reserved {
		needed += s.reserve
	}
	return s.refusal(needed)
}

// admitToReserve lets a write have the headroom and the reserve, but for margin.
func (s *space) admitToReserve(size, margin int64) error {
	if s.free() < size+s.reserve {
		s.spendReserve()
	}
	if s.waiting.Load() > 0 || s.free() < size+margin {
		return s.refusal(size + margin)
	}
	return nil
}

func (s *space) refusal(needed int64) error {
	return sqlerr.New(sqlerr.DiskFull, "could not write to the data directory: %w (%s has %s free, and needs %s)",
		syscall.ENOSPC, s.dir, humanize.IBytes(uint64(s.free())), humanize.IBytes(uint64(needed))).
		WithHint("Free some space on the disk, or DROP or DELETE something. Writes and jobs then go on by themselves.")
}

// Admit refuses, as a full disk does a batch, size bytes that are about to be written beside the store.
func (s *Store) Admit(size int64) error {
	if s.admit(size) == nil {
		return nil
	}
	s.reclaimer.reclaim()
	s.reclaimer.await()
	return s.admit(size)
}

func (s *Store) admit(size int64) error {
	if s.guard == nil {
		return s.overflow.admit()
	}
	return cmp.Or(s.guard.space.admit(size), s.checkStall())
}

// write is the one way of a batch into the store.
func (s *Store) write(batch *pebble.Batch, options *pebble.WriteOptions) error {
	defer batch.Close()
	if batch.Empty() {
		return ioError(batch.Commit(options))
	} else if s.guard == nil {
		return s.writeWithoutDirectory(batch, options)
	}
	space, size := s.guard.space, 2*int64(batch.Len()) // once in the log, and once in a table
	refusal := s.admit(size)
	var deleted spans
	if refusal != nil || space.isTight.Load() {
		deleted = deletedBy(batch)
	}
	switch {
	case refusal == nil:
	case len(deleted) > 0:
		refusal = space.admitToReserve(size, minFree)
		defer s.reclaimer.reclaim()
	case !options.Sync && size <= space.reserve/8: // what keeps a view current, so that it can be read
		refusal = space.admitToReserve(size, space.reserve/2)
	default:
		refusal = s.Admit(size)
	}
	if refusal != nil {
		return refusal
	}
	defer s.reclaimer.note(deleted)
	return ioError(batch.Commit(options))
}

// writeWithoutDirectory lets only deletions through while the temporary files are short of room.
func (s *Store) writeWithoutDirectory(batch *pebble.Batch, options *pebble.WriteOptions) error {
	if s.overflow.admit() != nil {
		deleted := deletedBy(batch)
		if len(deleted) > 0 {
			defer s.reclaimer.note(deleted)
		} else if err := s.Admit(0); err != nil {
			return err
		}
	}
	return ioError(batch.Commit(options))
}

// checkStall refuses a write that would wait for compactions which are failing.
func (s *Store) checkStall() error {
	if !s.guard.struggling(5*time.Second) || s.db.Metrics().Levels[0].Sublevels < stallingSublevels {
		return nil
	}
	return disk.Error(*s.guard.failure.Load(), "could not write to the data directory, whose files cannot be compacted")
}
