package operator

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

// joinProbe pairs one batch with the rows that the other side keeps.
type joinProbe struct {
	*join
	from, to *joinSide
	batch    vector.Batch
	buckets  []state.Slot
	orders   []int64
	// matches counts the partners of each row of the batch, if its side needs to know.
	matches []int64
	// firstDecides says that a row with one match needs no other.
	firstDecides bool
	// rows and slots are the candidate pairs that have yet to be tested.
	rows   []int32
	slots  []state.Slot
	err    error
	warmed int32
}

func (j *join) newProbe(s *joinSide, b vector.Batch, buckets []state.Slot, orders []int64) *joinProbe {
	p := &joinProbe{join: j, from: s, to: s.other(), batch: b, buckets: buckets, orders: orders, firstDecides: j.monotone && !j.Kind.Pairs()}
	p.rows, p.slots = make([]int32, 0, b.Len), make([]state.Slot, 0, b.Len)
	if s.alone {
		p.matches = make([]int64, b.Len)
	}
	return p
}

func (p *joinProbe) run() error {
	if p.residual == nil && p.Kind != plan.InnerJoin {
		if err := p.countByKey(p.from, p.buckets, p.batch.Weights); err != nil {
			return err
		}
	}
	if p.residual != nil || p.Kind.Pairs() {
		for row := 0; row < p.batch.Len && p.err == nil; row++ {
			if row%warmedBuckets == 0 && p.to.aligned == state.Missing {
				p.warm(p.buckets[row:min(row+warmedBuckets, p.batch.Len)])
			}
			if p.buckets[row] == state.Missing || p.batch.Weights.At(row) == 0 {
				continue
			}
			if p.replaces(row) {
				p.cross(int32(row))
				row++
			} else {
				p.search(int32(row))
			}
		}
		p.flush()
	}
	if p.err != nil || !p.to.alone {
		return p.err
	}
	return p.settleIfCertain()
}

// search offers a row its candidates.
func (p *joinProbe) search(row int32) {
	bucket := p.buckets[row]
	if aligned := p.to.aligned; aligned != state.Missing {
		if bucket < aligned {
			p.offer(row, bucket)
		}
		return
	}
	if p.to.isOrdered(bucket) {
		low, high := p.reach(p.orders[row])
		p.to.ascend(bucket, low, high, func(slot state.Slot) bool { return p.offer(row, slot) })
		return
	}
	list := &p.join.buckets.all[bucket].sides[p.to.index]
	for slot := list.first; slot != state.Missing && p.offer(row, slot) && slot != list.last; {
		slot = p.to.rows[slot].next
	}
}

const warmedBuckets = 256

// warm reads buckets that are about to be searched, so that their cache misses overlap.
func (p *joinProbe) warm(buckets []state.Slot) {
	all, side, sum := p.join.buckets.all, p.to.index, p.warmed
	for _, bucket := range buckets {
		if bucket != state.Missing {
			sum += all[bucket].sides[side].first + all[bucket].sides[side].length
		}
	}
	p.warmed = sum
}

// reach returns the orders between which the partners of a row lie.
func (p *joinProbe) reach(order int64) (low, high int64) {
	below, above := p.Band.Low, p.Band.High
	if p.from.index == 0 {
		below, above = -above, -below
	}
	// The extreme orders are infinite as timestamps, but not as integers.
	finite := min(max(order, math.MinInt64+1), math.MaxInt64-1)
	if finite == order {
		return shiftOrder(order, below), shiftOrder(order, above)
	}
	return shiftOrder(finite, max(min(below, 0), plan.NoLow+1)-1), shiftOrder(finite, min(max(above, 0), plan.NoHigh-1)+1)
}

// shiftOrder adds without overflow. An infinite timestamp stays as it is, unless the offset is unbounded.
func shiftOrder(order, offset int64) int64 {
	switch sum := order + offset; {
	case offset == plan.NoHigh || offset > 0 && sum < order:
		return math.MaxInt64
	case offset == plan.NoLow || offset < 0 && sum > order:
		return math.MinInt64
	case order == math.MaxInt64 || order == math.MinInt64:
		return order
	default:
		return sum
	}
}

// replaces reports whether a row and the next only move a threshold: one takes the
// place of the other in the join's one comparison, and the output shows neither.
func (p *joinProbe) replaces(row int) bool {
	return p.from.isThreshold && row+1 < p.batch.Len && p.buckets[row] == p.buckets[row+1] &&
		p.batch.Weights.At(row) == -p.batch.Weights.At(row+1) && p.to.isOrdered(p.buckets[row])
}

// cross offers two thresholds the rows between them. For every other row they cancel out.
func (p *joinProbe) cross(row int32) {
	a, b := p.orders[row], p.orders[row+1]
	p.to.ascend(p.buckets[row], min(a, b), max(a, b), func(slot state.Slot) bool {
		return p.offer(row, slot) && p.offer(row+1, slot)
	})
}

// offer adds a candidate pair, and reports whether the row wants more.
func (p *joinProbe) offer(row int32, slot state.Slot) bool {
	if p.firstDecides && p.to.alone && p.to.standing[slot].matches > 0 {
		return true
	}
	p.rows, p.slots = append(p.rows, row), append(p.slots, slot)
	if len(p.rows) >= p.task.BatchRows {
		p.flush()
	}
	return p.err == nil && (!p.firstDecides || !p.from.alone || p.matches[row] == 0)
}

func (p *joinProbe) flush() {
	if p.err == nil && len(p.rows) > 0 {
		p.err = p.pair(p.rows, p.slots)
	}
	p.rows, p.slots = p.rows[:0], p.slots[:0]
}

// pair tests candidates, and emits those that match.
func (p *joinProbe) pair(rows []int32, slots []state.Slot) (err error) {
	if err = p.task.Eval.Env.Context.Err(); err != nil {
		return err
	}
	if p.residual != nil {
		if rows, slots, err = p.test(rows, slots); err != nil {
			return err
		}
		if err = p.count(rows, slots); err != nil {
			return err
		}
	}
	if !p.Kind.Pairs() || len(rows) == 0 {
		return nil
	}
	var weights vector.Weights
	if p.batch.Weights != nil || p.to.table != nil {
		weights = make(vector.Weights, len(rows))
		for i, row := range rows {
			weight, count := p.batch.Weights.At(int(row)), p.to.rows[slots[i]].count
			if weights[i] = weight * count; count > 1 && weights[i]/count != weight {
				return sqlerr.New(sqlerr.ProgramLimitExceeded, "a join gives more copies of one row than a bigint can count")
			}
		}
	}
	var parts [2]vector.Batch
	parts[p.from.index], parts[p.to.index] = p.from.shownOf(p.batch), p.to.decodeShown(slots)
	if !isWhole(rows, p.batch.Len) {
		parts[p.from.index] = parts[p.from.index].Take(rows)
	}
	return p.push(p.assemble(parts, len(rows), weights))
}

// isWhole reports whether rows are all n rows of a batch, in order.
func isWhole(rows []int32, n int) bool {
	for i, row := range rows {
		if int(row) != i {
			return false
		}
	}
	return len(rows) == n
}

// test returns the candidates that meet the residual.
func (p *joinProbe) test(rows []int32, slots []state.Slot) ([]int32, []state.Slot, error) {
	var parts [2]vector.Batch
	parts[p.from.index] = p.batch.Pick(p.from.tested).Take(rows)
	parts[p.to.index] = p.to.decode(slots, p.to.tested)
	met, err := p.meet(rows, slots, parts[0].With(parts[1].Columns...))
	if err != nil {
		return nil, nil, err
	}
	if p.from.isThreshold {
		met = p.withoutCancelled(met, rows, slots)
	}
	return vector.Gather(rows, met), vector.Gather(slots, met), nil
}

func (p *joinProbe) meet(rows []int32, slots []state.Slot, tested vector.Batch) ([]int32, error) {
	if p.verdicts != nil {
		return p.verdicts.matches(p, rows, slots, tested)
	}
	return p.residual.Matches(tested)
}

// withoutCancelled drops the pairs of a row that meets both an old threshold and a new one.
func (p *joinProbe) withoutCancelled(met, rows []int32, slots []state.Slot) []int32 {
	kept := slices.Clone(met)[:0]
	weight := func(pair int32) int64 { return p.batch.Weights.At(int(rows[pair])) }
	for i := 0; i < len(met); i++ {
		if i+1 < len(met) && slots[met[i]] == slots[met[i+1]] && weight(met[i]) == -weight(met[i+1]) {
			i++
		} else {
			kept = append(kept, met[i])
		}
	}
	return kept
}

// count adds pairs that match to the standing of their rows.
func (p *joinProbe) count(rows []int32, slots []state.Slot) error {
	if p.from.alone {
		for i, row := range rows {
			p.matches[row] += p.to.rows[slots[i]].count
		}
	}
	if !p.to.alone {
		return nil
	}
	var first, last []state.Slot
	for i, slot := range slots {
		matches := &p.to.standing[slot].matches
		if *matches == 0 {
			first = append(first, slot)
		}
		if *matches += p.batch.Weights.At(int(rows[i])); *matches == 0 {
			last = append(last, slot)
		}
	}
	p.to.touch(slots)
	p.unsettle(p.to, last)
	return p.matched(p.to, first)
}
