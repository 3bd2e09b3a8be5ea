package operator

import (
	"math"

	"github.com/tidwall/btree"

	"github.com/millrace-sql/millrace/storage/state"
)

// session is a stretch of time in one partition. The zero session is a free one.
type session struct {
	interval
	partition state.Slot
	// recent is the entry that took the last row, if the next may be counted in it.
	recent state.Entry
	// due, if scheduled, is the time of its one deadline that counts.
	due       int64
	scheduled bool
	// shrunk says that it has lost a row, and so may have to be split.
	shrunk bool
}

func (s *session) isLive() bool { return s.start < s.end }

type sessionStart struct {
	partition state.Slot
	id        int32
	start     int64
}

// sessionIndex numbers the sessions of many partitions, and finds them by time. Those of one partition never overlap.
type sessionIndex struct {
	all     []session
	free    []int32
	byStart *btree.BTreeG[sessionStart]
	// latest has, by partition, the session that was last found, which spares most rows the search.
	latest []latestSession
}

type latestSession struct {
	id int32
	// limit is a time before which no later session starts.
	limit int64
}

func newSessionIndex() sessionIndex {
	less := func(a, b sessionStart) bool {
		return a.partition < b.partition || a.partition == b.partition && a.start < b.start
	}
	return sessionIndex{all: make([]session, 1), byStart: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// cover returns the session that holds span, into which it has merged all that span overlaps.
func (x *sessionIndex) cover(partition state.Slot, span interval) int32 {
	x.latest = state.Extend(x.latest, int(partition)+1)
	latest := &x.latest[partition]
	if s := &x.all[latest.id]; s.partition == partition && s.start <= span.start && span.start < s.end && span.end <= latest.limit {
		s.end = max(s.end, span.end)
		return latest.id
	}

	merged, limit := session{interval: span, partition: partition}, int64(math.MaxInt64)
	x.byStart.Ascend(sessionStart{partition: partition, start: span.end}, func(next sessionStart) bool {
		if next.partition == partition {
			limit = next.start
		}
		return false
	})
	for id := x.lastOverlapping(partition, span); id != 0; id = x.lastOverlapping(partition, span) {
		s := x.all[id]
		if s.start <= merged.start {
			x.all[id].end, x.all[id].shrunk = max(s.end, merged.end), s.shrunk || merged.shrunk
			*latest = latestSession{id, limit}
			return id
		}
		merged.end, merged.shrunk = max(merged.end, s.end), merged.shrunk || s.shrunk
		x.remove(id)
	}
	*latest = latestSession{x.add(merged), limit}
	return latest.id
}

// lastOverlapping returns the last session of a partition that overlaps span, or zero.
func (x *sessionIndex) lastOverlapping(partition state.Slot, span interval) (id int32) {
	x.byStart.Descend(sessionStart{partition: partition, start: span.end - 1}, func(found sessionStart) bool {
		if found.partition == partition && x.all[found.id].end > span.start {
			id = found.id
		}
		return false
	})
	return id
}

func (x *sessionIndex) add(s session) int32 {
	id := int32(len(x.all))
	if last := len(x.free) - 1; last >= 0 {
		id, x.free = x.free[last], x.free[:last]
	} else {
		x.all = state.Extend(x.all, len(x.all)+1)
	}
	x.all[id] = s
	x.byStart.Set(sessionStart{s.partition, id, s.start})
	return id
}

func (x *sessionIndex) remove(id int32) {
	x.byStart.Delete(sessionStart{partition: x.all[id].partition, start: x.all[id].start})
	x.all[id], x.free = session{}, append(x.free, id)
}

// of returns the sessions of a partition.
func (x *sessionIndex) of(partition state.Slot) (ids []int32) {
	x.byStart.Ascend(sessionStart{partition: partition, start: math.MinInt64}, func(found sessionStart) bool {
		if found.partition == partition {
			ids = append(ids, found.id)
		}
		return found.partition == partition
	})
	return ids
}

// firstEnd returns when the first session of a partition ends. It must have one.
func (x *sessionIndex) firstEnd(partition state.Slot) (end int64) {
	x.byStart.Ascend(sessionStart{partition: partition, start: math.MinInt64}, func(first sessionStart) bool {
		end = x.all[first.id].end
		return false
	})
	return end
}

func (x *sessionIndex) size() int {
	return state.SizeOf(x.all) + state.SizeOf(x.free) + state.SizeOf(x.latest) + 32*x.byStart.Len()
}
