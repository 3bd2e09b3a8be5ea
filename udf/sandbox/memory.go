package sandbox

import (
	"github.com/dustin/go-humanize"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// maxMemoryBytes is all that 32-bit addresses reach.
const maxMemoryBytes = 1 << 32

// linearMemory is the memory of one instance, and wazero's allocator for it.
type linearMemory struct {
	bytes []byte
	// limit is the configured one, and capacity is that with the stack or the image.
	limit, capacity uint64
}

// newMemory returns the memory of an instance that begins as from, which may be nil.
func newMemory(code *machineCode, limit uint64, from *image) (*linearMemory, error) {
	free := code.stackBytes
	if from != nil {
		free = from.MemoryBytes
	}
	m := &linearMemory{limit: limit, capacity: min(min(limit, maxMemoryBytes)+free, maxMemoryBytes)}
	if code.initialBytes > m.capacity || m.capacity == 0 {
		return nil, m.exceeded()
	}
	var err error
	if m.bytes, err = reserve(m.capacity); err != nil {
		return nil, sqlerr.New(sqlerr.OutOfMemory, "could not reserve %s for a function: %w", humanize.IBytes(limit), err)
	}
	return m, nil
}

func (m *linearMemory) exceeded() error {
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory: the limit is %s", humanize.IBytes(m.limit)).
		WithHint("Use less memory, or raise the function's memory option.")
}

func (m *linearMemory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > m.capacity {
		panic(abort{m.exceeded()})
	}
	if size <= uint64(cap(m.bytes)) {
		m.bytes = m.bytes[:size]
	} else {
		m.bytes = append(m.bytes, make([]byte, int(size)-len(m.bytes))...)
	}
	return m.bytes
}

// Free does nothing. wazero calls it as soon as a guest exits, when the results
// of earlier rows are still to be read.
func (m *linearMemory) Free() {}

func (m *linearMemory) release() error {
	bytes := m.bytes
	m.bytes = nil
	return unreserve(bytes)
}
