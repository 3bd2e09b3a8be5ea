package meter

import "time"

// Span is the time over which a bottleneck is looked for.
type Span int

const (
	// Recent is the last few seconds, for what has not reached its end.
	Recent Span = iota
	// Finished is the whole run of a job.
	Finished
	// Analyzed is the whole run of a query that was run to find its bottleneck, and so has one however little it took.
	Analyzed
)

// An operator that has held up the flow for less than this share of the span, or this long, holds up nothing.
const (
	leastShare = 0.1
	leastHeld  = 100 * time.Millisecond
)

// holding is the time for which an operator has held up the flow: in all of its tasks, and in the busiest.
type holding struct{ total, most time.Duration }

func (h *holding) add(ofTask time.Duration) { h.total, h.most = h.total+ofTask, max(h.most, ofTask) }

// markBottleneck marks the operator that has taken the most time of any one goroutine. A flow goes as fast as its
// busiest goroutine, so a sum over tasks would blame what runs in parallel, and miss a key that keeps one task busy.
func (r *Run) markBottleneck(all []Reading, span Span) {
	length := r.Elapsed()
	if span == Recent {
		now := r.now()
		length = now - max(r.began, now.Truncate(period)-period)
	}
	least := max(leastHeld, time.Duration(leastShare*float64(length)))
	if span == Analyzed {
		least = 0
	}
	var bottleneck *Reading
	var most time.Duration
	for i := range all {
		held := all[i].heldAll
		if span == Recent {
			held = all[i].heldRecently
		}
		all[i].Load = min(1, float64(held.most)/float64(max(1, length)))
		if held.total >= least && held.most > most {
			bottleneck, most = &all[i], held.most
		}
	}
	if bottleneck != nil {
		bottleneck.IsBottleneck = true
	}
}
