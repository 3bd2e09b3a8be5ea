package operator

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/sql/vector"
)

// hideInterim is for an operator whose output has retractions, and waits for barriers, at least in part. An eviction has it emit in the
// middle of an epoch, and so perhaps rows that the rest of the epoch takes back. No expression may get to fail on those.
func (p *pager) hideInterim() {
	sum, err := newConsolidate(p.node, p.task, p.next)
	p.fail(err)
	p.next = &interim{next: p.next, sum: sum, pager: p}
	p.gate.Sink = p.next
}

// interim sums the rest of an epoch's output once evictions have begun.
type interim struct {
	next    dataflow.Sink
	sum     *consolidate
	pager   *pager
	summing bool
}

func (i *interim) target() dataflow.Sink {
	if i.summing {
		return i.sum
	}
	return i.next
}

func (i *interim) Push(b vector.Batch) error {
	i.summing = i.summing || i.pager.pressed > 0
	return i.target().Push(b)
}

func (i *interim) Advance(watermark int64) error {
	i.sum.watermark = watermark
	return i.target().Advance(watermark)
}

func (i *interim) Barrier(b dataflow.Barrier) error {
	target := i.target()
	i.summing = false
	return target.Barrier(b)
}
