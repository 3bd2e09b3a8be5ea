// Package collector paces Go's garbage collector for the millrace command, unless GOGC or GOMEMLIMIT does.
package collector

import (
	"math/bits"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// minHeapGoal is the heap size below which no collection starts. The live heap is
	// often a few megabytes while batches pass through at gigabytes a second, which
	// under the default policy means hundreds of collections a second.
	minHeapGoal = 64 << 20
	// runtimeMinHeap is the runtime's own floor at GOGC=100. It scales with GOGC.
	runtimeMinHeap = 4 << 20
	// minHeadroom is for the runtime's own memory, and for some garbage.
	minHeadroom = 16 << 20
	// programBytes is about the most that the executable adds to resident memory.
	programBytes = 64 << 20
	// smallLimit is one of which that is a large share.
	smallLimit = 1 << 30
)

var isPacedByUser = os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != ""

// The libraries allocate enough as they initialize to start a collection, which would be a
// third of the start. This package imports so little that it is initialized before them.
func init() {
	if !isPacedByUser {
		debug.SetGCPercent(gcPercent(0, 0))
	}
}

// Pace keeps the process within limit, in bytes, from now on.
func Pace(limit int64) {
	if !isPacedByUser {
		pace(limit, 0)
	}
}

// pace sets GOGC and GOMEMLIMIT for the next collection, and arranges to run again after it.
func pace(limit int64, collections uint) {
	// Ever more seldom, since the code in use soon stops changing.
	if limit <= smallLimit && bits.OnesCount(collections) == 1 {
		shrinkImage()
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64(), live[1].Value.Uint64()))
	debug.SetMemoryLimit(softLimit(limit, int64(live[0].Value.Uint64())))
	// An object with a pointer has an allocation to itself, so it dies in the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { pace(limit, collections+1) }, struct{}{})
}

// softLimit leaves some of limit for the program itself, unless the live heap is so near it that the collector would never rest.
func softLimit(limit, live int64) int64 {
	return max(limit-max(limit/8, min(limit/4, programBytes)), live+live/8+minHeadroom)
}

// gcPercent returns the growth that takes a live heap to minHeapGoal, and at least the default for the part of it that has pointers.
// A collection does not read the rest, which is where operators keep their state, so that gets only a quarter.
func gcPercent(live, scanned uint64) int {
	live = max(live, runtimeMinHeap)
	growth := max(minHeapGoal-min(live, minHeapGoal/2), live/4+min(scanned, live)*3/4)
	return int(100 * growth / live)
}
