package state

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/kv"
)

const (
	// blockBytes is about how much is read to find one unit.
	blockBytes = 2 << 10
	// transferBytes is how much of a run is written at a time, and the size from which it is a file.
	transferBytes = 128 << 10
	checksumBytes = 4
	fenceBytes    = 16
)

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// runInfo is what a list of runs says of one.
type runInfo struct {
	ID      uint64 `json:"id"`
	Small   bool   `json:"small,omitempty"`
	Records int64  `json:"records"`
	Units   int64  `json:"units"`
	// First and Last are places.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// These are offsets.
	Fences int64 `json:"fences"`
	Filter int64 `json:"filter"`
	End    int64 `json:"end"`
}

// run is sorted records that never change. It is safe for concurrent use, and is removed by its last release.
type run struct {
	runInfo
	// job is nil for a temporary run.
	job     *Job
	small   []byte
	file    kv.File
	synced  atomic.Bool
	holders atomic.Int32

	// The fences and the filter are read when they are first needed.
	mu     sync.Mutex
	fences fences
	filter filter
	// budget is the one that counts the filter.
	budget *Budget
}

func (r *run) release() {
	if r.holders.Add(-1) > 0 {
		return
	}
	if r.budget != nil {
		r.budget.filtered.Add(-r.Units)
	}
	if r.file != nil && r.job != nil {
		r.job.removeFile(r)
	} else if r.file != nil {
		_ = r.file.Close() // nothing in it is needed
	}
}

func (r *run) failure(err error) error {
	if r.job == nil {
		return kv.TempError(err)
	}
	return kv.FileError(err)
}

func (r *run) sync() error {
	if r.job == nil || r.Small || r.synced.Load() {
		return nil
	}
	err := r.file.Sync()
	r.synced.Store(err == nil)
	return r.failure(err)
}

// read returns the bytes from start up to end. It may keep them in buffer.
func (r *run) read(buffer *[]byte, start, end int64) ([]byte, error) {
	if r.Small {
		return r.small[start:end], nil
	}
	*buffer = Extend((*buffer)[:0], int(end-start))
	if n, err := r.file.ReadAt(*buffer, start); err == io.EOF && n < len(*buffer) { //nolint:errorlint // ReadAt returns it bare
		return nil, r.damaged()
	} else if n < len(*buffer) {
		return nil, r.failure(err)
	}
	return *buffer, nil
}

func (r *run) damaged() error {
	return sqlerr.New(sqlerr.DataCorrupted, "stored state is damaged: run %d does not match its checksum", r.ID).
		WithHint("Restore the data directory from a backup, or REBUILD the job.")
}

// verified returns a section without its checksum.
func (r *run) verified(section []byte) ([]byte, error) {
	end := len(section) - checksumBytes
	if crc32.Checksum(section[:end], castagnoli()) != binary.BigEndian.Uint32(section[end:]) {
		return nil, r.damaged()
	}
	return section[:end], nil
}

func (r *run) section(start, end int64) ([]byte, error) {
	section, err := r.read(new([]byte), start, end)
	if err != nil {
		return nil, err
	}
	return r.verified(section)
}

func (r *run) loadFences() (_ fences, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fences == nil {
		r.fences, err = r.section(r.Fences, r.Filter)
	}
	return r.fences, err
}

func (r *run) loadFilter(budget *Budget) (filter, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.filter == nil {
		whole, err := r.section(r.Filter, r.End)
		if err != nil {
			return nil, err
		}
		r.filter, r.budget = filter(whole).folded(budget.filterWords(r.Units)), budget
		budget.filtered.Add(r.Units)
	}
	return r.filter, nil
}

// blockOf returns the first block that ends at or after place. Most places are hashes, so
// a guess by proportion lands close, and spares the cache misses of a search of them all.
func (r *run) blockOf(f fences, place uint64) int {
	if place <= r.First {
		return 0
	}
	guess := min(int(float64(min(place, r.Last)-r.First)/(float64(r.Last-r.First)+1)*float64(f.blocks())), f.blocks())
	low, high := guess, guess
	for step := 4; low > 0 && f.lastPlace(low-1) >= place; step *= 4 {
		low, high = max(0, low-step), low
	}
	for step := 4; high < f.blocks() && f.lastPlace(high) < place; step *= 4 {
		low, high = high, min(f.blocks(), high+step)
	}
	return low + sort.Search(high-low, func(i int) bool { return f.lastPlace(low+i) >= place })
}

// fences say where a run's blocks are.
type fences []byte

func (f fences) blocks() int { return len(f) / fenceBytes }

func (f fences) lastPlace(block int) uint64 { return binary.BigEndian.Uint64(f[block*fenceBytes:]) }

func (f fences) start(block int) int64 {
	if block == 0 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(f[block*fenceBytes-8:]))
}
