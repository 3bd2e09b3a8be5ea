package source

import (
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/datetime"
)

// maxAhead is how far past the clock an event time may be and still move the watermark.
const maxAhead = 24 * time.Hour

// Siblings are the other readers of a source whose partitions several share, and that has an idle timeout.
type Siblings interface {
	// Tell passes on this reader's watermark, or if all its partitions are quiet, the highest that its rows have set. It returns
	// the least watermark of the readers that are not quiet, which is EndOfTime if all are, and the highest of all.
	Tell(watermark int64, quiet bool) (least, highest int64)
}

// tracker combines the watermarks of a source's partitions. Events reach it one at a time, in order.
type tracker struct {
	idleTimeout time.Duration
	partitions  map[string]*partitionClock
	// combined is the source's watermark: the least of the partitions that hold it.
	combined int64
	// highest is the greatest watermark that a row has set, and lastData when the last chunk came.
	highest  int64
	lastData time.Time
	siblings Siblings // nil if it has all partitions
}

type partitionClock struct {
	watermark int64
	lastData  time.Time
	idle      bool
}

func newTracker(idleTimeout time.Duration) *tracker {
	return &tracker{
		idleTimeout: idleTimeout, partitions: map[string]*partitionClock{},
		combined: dataflow.StartOfTime, highest: dataflow.StartOfTime,
	}
}

func (t *tracker) open(partition string, watermark int64, now time.Time) {
	t.partitions[partition] = &partitionClock{watermark: watermark, lastData: now}
	if watermark > t.highest {
		t.highest, t.lastData = watermark, now
	}
}

// observe takes the watermark that a chunk's rows set, and returns its partition's before and after it.
func (t *tracker) observe(partition string, watermark int64, now time.Time) (before, after int64) {
	p := t.partitions[partition]
	// A partition that is new, or was idle, starts from the watermark already reached.
	before = max(p.watermark, t.combined)
	*p = partitionClock{watermark: max(before, watermark), lastData: now}
	t.highest, t.lastData = max(t.highest, watermark), now
	return before, p.watermark
}

func (t *tracker) end(partition string, now time.Time) {
	delete(t.partitions, partition)
	t.combine(now)
}

// caughtUp lets partitions that have been quiet for long enough stop holding the watermark.
func (t *tracker) caughtUp(now time.Time) {
	for _, p := range t.partitions {
		p.idle = t.isQuiet(p.lastData, now)
	}
	t.combine(now)
}

// partitionCaughtUp is caughtUp for one partition, while others may have a backlog.
func (t *tracker) partitionCaughtUp(partition string, now time.Time) {
	if p := t.partitions[partition]; p != nil {
		p.idle = t.isQuiet(p.lastData, now)
		t.combine(now)
	}
}

func (t *tracker) isQuiet(lastData, now time.Time) bool {
	return t.idleTimeout > 0 && now.Sub(lastData) >= t.idleTimeout
}

func (t *tracker) combine(now time.Time) {
	least := dataflow.EndOfTime
	for _, p := range t.partitions {
		if p.idle {
			continue
		}
		if least = min(least, p.watermark); least <= t.combined {
			break
		}
	}
	if t.siblings != nil {
		least = t.consult(least, now)
	}
	if least == dataflow.EndOfTime {
		least = t.highest
		if t.isQuiet(t.lastData, now) && least != dataflow.StartOfTime {
			least += now.Sub(t.lastData).Microseconds()
		}
	}
	t.combined = max(t.combined, least)
}

// consult returns the least watermark that holds the source's: that of its own partitions, or if none does, that of its siblings'.
func (t *tracker) consult(own int64, now time.Time) (least int64) {
	if own != dataflow.EndOfTime {
		t.siblings.Tell(max(own, t.combined), false)
		return own
	}
	least, highest := t.siblings.Tell(t.highest, true)
	if least != dataflow.EndOfTime || highest > t.highest {
		t.lastData = now.Add(-t.idleTimeout) // theirs is no older
	}
	if least == dataflow.EndOfTime {
		t.highest = highest
	}
	return least
}

// rowWatermarks returns, for each of times, the watermark that the ones before it set, from start on; and then the last.
func rowWatermarks(w *plan.Watermark, times []int64, start int64, now time.Time) (before []int64, after int64) {
	before, after = make([]int64, len(times)), start
	oldest, newest := dataflow.StartOfTime+w.Delay, datetime.FromTime(now.Add(maxAhead))
	for i, t := range times {
		before[i] = after
		if t > oldest && t <= newest {
			after = max(after, t-w.Delay)
		}
	}
	return before, after
}
