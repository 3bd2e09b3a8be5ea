package exec

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// unknownMemory stands in for the size of a machine that does not tell it.
const unknownMemory = 2 << 30

// DefaultMemory returns half of what the machine has, or of what its cgroup allows if that is less.
var DefaultMemory = sync.OnceValue(func() int64 {
	total, err := memlimit.FromSystem()
	if err != nil {
		total = unknownMemory
	}
	if allowed, err := memlimit.FromCgroup(); err == nil {
		total = min(total, allowed)
	}
	return int64(total / 2)
})

// chunkBytesWithin returns the size of a chunk of input for a worker that has the given memory, or 0 if a source's own is small enough.
func chunkBytesWithin(memory int64) int {
	// A worker has several chunks on their way, and each grows as it is decoded and exchanged.
	const share, least, most = 128, 32 << 10, 256 << 10
	if memory/share > most {
		return 0
	}
	return int(max(least, memory/share))
}
