package operator

import (
	"bytes"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// leaders is the rows of each partition that are, or may come to be, among its top N.
type leaders struct {
	*partitions
	end     int64
	ranking plan.Ranking
	bars    []bar // by partition
	warmed  state.Entry
}

// bar is what a row must pass to be among the top N of a partition.
type bar struct {
	// cutoff is the last entry of the top N, once there are as many. A greater key is not among them.
	cutoff state.Entry
	// values counts the distinct keys, for DenseRank.
	values int32
}

func newLeaders(n *plan.TopN, rows *partitions) leaders {
	return leaders{partitions: rows, end: n.End(), ranking: n.Ranking}
}

func (l *leaders) locate(b vector.Batch) []state.Slot {
	slots := l.partitions.locate(b)
	l.bars = state.Extend(l.bars, l.Partitions.Cap())
	return slots
}

// warmAhead is called for each of slots in turn, and now and then brings the next few into the processor's cache.
func (l *leaders) warmAhead(slots []state.Slot, i int) {
	const atATime = 128
	if i%atATime != 0 {
		return
	}
	slots = slots[i:min(i+atATime, len(slots))]
	for _, slot := range slots {
		l.warmed += l.bars[slot].cutoff
	}
	l.Warm(slots)
}

// beaten reports whether a key comes after the top N of its partition.
func (l *leaders) beaten(slot state.Slot, key []byte) bool {
	cutoff := l.bars[slot].cutoff
	return cutoff != state.NoEntry && bytes.Compare(key, l.Key(cutoff)) > 0
}

// countValue must see each key of an append-only input before it is added.
func (l *leaders) countValue(slot state.Slot, key []byte) {
	if l.ranking != plan.DenseRank {
		return
	}
	if e := l.Seek(slot, key); e == state.NoEntry || !bytes.Equal(l.Key(e), key) {
		l.bars[slot].values++
	}
}

// trim removes the rows that an append-only input has pushed out of the top N. evict sees each entry first.
func (l *leaders) trim(slot state.Slot, evict func(state.Entry)) {
	s := &l.bars[slot]
	for s.cutoff = state.NoEntry; ; {
		excess := l.Total(slot) - l.end
		if l.ranking == plan.DenseRank {
			excess = int64(s.values) - l.end
		}
		if excess < 0 {
			return
		}
		last := l.Last(slot)
		switch {
		case excess == 0, l.ranking == plan.Rank && l.Position(l.Seek(slot, l.Key(last))) < l.end:
			s.cutoff = last
			return
		case l.ranking == plan.RowNumber && excess < l.Count(last):
			l.Adjust(last, -excess)
			continue
		case l.ranking == plan.DenseRank && l.Seek(slot, l.Key(last)) == last:
			s.values--
		}
		evict(last)
		l.Remove(last)
	}
}

const (
	// maxShortlisted and maxShortlistBytes bound the keys that a worker remembers, which no budget counts.
	maxShortlisted, maxShortlistBytes = 1 << 16, 8 << 20
	// shortlistTrial is how many rows a shortlist gets to show that it drops most of them, and shortlistPause how many skip it if not.
	shortlistTrial = 1 << 15
	shortlistPause = 1 << 21
)

// shortlist keeps only the keys of its rows.
type shortlist struct {
	leaders
	node               *plan.Shortlist
	seen, passed, skip int
}

func newShortlist(n *plan.Shortlist, task *Task, next dataflow.Sink) dataflow.Sink {
	if task.StateTTL > 0 {
		return next // the rows that beat another may have expired
	}
	s := &shortlist{node: n}
	s.forget()
	return mapBatches(next, s.sift)
}

func (s *shortlist) forget() {
	rows := newPartitions(&s.node.Partitioned, nil, lifetimes{})
	s.leaders = newLeaders(&s.node.TopN, &rows)
}

func (s *shortlist) sift(b vector.Batch) (vector.Batch, error) {
	if s.skip > 0 {
		s.skip -= b.Len
		return b, nil
	}
	var kept []int32
	for row, slot := range s.locate(b) {
		if key := s.keys.At(row); !s.beaten(slot, key) {
			s.countValue(slot, key)
			s.Add(slot, key, nil, b.Weights.At(row))
			s.trim(slot, func(state.Entry) {})
			kept = append(kept, int32(row))
		}
	}
	if s.seen, s.passed = s.seen+b.Len, s.passed+len(kept); s.seen >= shortlistTrial {
		if s.passed > s.seen/3 {
			s.skip = shortlistPause
		}
		s.seen, s.passed = 0, 0
	}
	if s.Cap()+s.Partitions.Cap() > maxShortlisted || s.Size() > maxShortlistBytes {
		s.forget()
	}
	return b.Keep(kept), nil
}
