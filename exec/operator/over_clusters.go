package operator

import (
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/state"
)

const (
	// clusterRows is about how many rows can be sorted and gathered within a core's cache.
	clusterRows = 1 << 14
	// maxClusters keeps the batches of a cluster from being tiny.
	maxClusters = 256
	// dealtRows and dealtBytes bound what is dealt out to the clusters at a time.
	dealtRows, dealtBytes = 1 << 18, 8 << 20
)

// partitionedRows holds the input of a plan.Partitioned, and gives it back in clusters: a few whole partitions at a time.
// To sort all rows at once would miss the processor's cache for every key and every value.
type partitionedRows struct {
	node *plan.Partitioned
	// heldRows has a last column with the number of each row's partition. They are numbered as they come.
	heldRows
	partitions int

	keyColumns []int
	integers   *integerGroups // unless it is nil, it stands in for index
	index      state.Index
	keys       codec.Encoded
	grouper    batchGrouper
	warmed     int64
}

func newPartitionedRows(n *plan.Partitioned) partitionedRows {
	return partitionedRows{node: n, keyColumns: Positions(n.Input, n.Partition...), integers: newIntegerGroups(n.Partition)}
}

// numbered returns b as add takes it.
func (p *partitionedRows) numbered(b vector.Batch) vector.Batch {
	var numbers []state.Slot
	switch keys := b.Pick(p.keyColumns); {
	case p.integers != nil:
		numbers = p.integers.upsert(keys)
		p.partitions = p.integers.index.Cap()
	case p.grouper.pays():
		ids, firsts := p.grouper.group(keys)
		numbers = vector.Gather(p.upsert(keys.Keep(firsts)), ids)
	default:
		numbers = p.upsert(keys)
	}
	return b.With(vector.Of(types.Integer, numbers, nil))
}

func (p *partitionedRows) upsert(keys vector.Batch) []state.Slot {
	p.keys.Reset()
	p.keys.AddKeys(keys.Columns, nil, keys.Len)
	numbers, _ := p.index.Upsert(&p.keys, nil)
	p.partitions = p.index.Cap()
	return numbers
}

func partitionsOf(numbered vector.Batch) []state.Slot {
	return vector.Values[int32](numbered.Columns[len(numbered.Columns)-1])
}

func withoutPartitions(numbered vector.Batch) vector.Batch {
	numbered.Columns = numbered.Columns[: len(numbered.Columns)-1 : len(numbered.Columns)-1]
	return numbered
}

// reset forgets the rows and the partitions.
func (p *partitionedRows) reset() { *p = newPartitionedRows(p.node) }

// takeAsItCame returns the input, and resets p.
func (p *partitionedRows) takeAsItCame() []vector.Batch {
	batches := p.take()
	for i, b := range batches {
		batches[i] = withoutPartitions(b)
	}
	p.reset()
	return batches
}

// takeClusters returns the rows in clusters of at least minRows, in the order of their partitions' numbers. In each, they are as they came.
func (p *partitionedRows) takeClusters(minRows int) [][]vector.Batch {
	clusterOf, count := p.assignClusters(max(minRows, p.rows/maxClusters+1))
	batches := p.take()
	if count <= 1 {
		return [][]vector.Batch{batches}[:count]
	}
	clusters := make([][]vector.Batch, count)
	var dealt scatterer
	for len(batches) > 0 {
		dealt.reset(count)
		for bytes := 0; len(batches) > 0 && len(dealt.places) < dealtRows && bytes < dealtBytes; batches = batches[1:] {
			dealt.add(batches[0], partitionsOf(batches[0]), clusterOf)
			bytes, batches[0] = bytes+batches[0].Size(), vector.Batch{}
		}
		for c, b := range dealt.batches() {
			if b.Len > 0 {
				clusters[c] = append(clusters[c], b)
			}
		}
	}
	return clusters
}

func (p *partitionedRows) assignClusters(minRows int) (clusterOf []uint8, count int) {
	sizes := make([]int32, p.partitions)
	for _, b := range p.batches {
		for _, partition := range partitionsOf(b) {
			sizes[partition]++
		}
	}
	clusterOf = make([]uint8, len(sizes))
	room := 0
	for partition, size := range sizes {
		if room <= 0 && size > 0 {
			room, count = minRows, count+1
		}
		clusterOf[partition], room = uint8(count-1), room-int(size)
	}
	return clusterOf, count
}

// warm reads b from start to end. That brings it into the processor's cache far sooner than reads in no order would.
func (p *partitionedRows) warm(b vector.Batch) {
	const lineBytes = 64
	sum := p.warmed
	for _, column := range b.Columns {
		if column.Type().Layout() == types.LayoutBytes {
			continue
		}
		for i, words := 0, vector.Values[int64](column); i < len(words); i += lineBytes / 8 {
			sum += words[i]
		}
	}
	p.warmed = sum
}
