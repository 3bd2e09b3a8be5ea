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
