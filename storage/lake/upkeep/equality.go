package upkeep

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// keysAtOnce is how many deleted keys a group holds in memory.
const keysAtOnce = 2 << 20

// equalityDeletes applies the deletes on one key. The library builds a set of keys for each combination of delete files, which
// after n upserts is n sets of up to n files each. Here one map has, for each key, the newest data that it is deleted from.
// If the keys are too many, each of several passes over the files takes a share of them.
type equalityDeletes struct {
	table        *table.Table
	columns      []string
	files        map[string]equalityFile // by path
	seed         maphash.Seed
	pass, passes uint64
	newest       map[string]int64
	key          []byte
}

type equalityFile struct {
	iceberg.DataFile
	newest int64 // the sequence number of the newest data that it applies to
}

// newEqualityDeletes takes those of some files' deletes that are on the latest key, and leaves any others to the library.
func newEqualityDeletes(t *table.Table, inputs []table.FileScanTask, maxKeys int64) *equalityDeletes {
	var fields []int
	for _, input := range inputs {
		if n := len(input.EqualityDeleteFiles); n > 0 {
			fields = input.EqualityDeleteFiles[n-1].EqualityFieldIDs()
		}
	}
	d := &equalityDeletes{table: t, files: map[string]equalityFile{}, seed: maphash.MakeSeed()}
	for _, field := range t.Schema().Fields() {
		if _, isPrimitive := field.Type.(iceberg.PrimitiveType); isPrimitive && slices.Contains(fields, field.ID) {
			d.columns = append(d.columns, field.Name)
		}
	}
	var keys int64
	for _, input := range inputs {
		for _, f := range input.EqualityDeleteFiles {
			known, isKnown := d.files[f.FilePath()]
			if !isKnown && (len(d.columns) < len(fields) || !slices.Equal(f.EqualityFieldIDs(), fields)) {
				continue
			}
			if !isKnown {
				keys += f.Count()
			}
			d.files[f.FilePath()] = equalityFile{f, max(known.newest, sequenceOf(input))}
		}
	}
	d.passes = uint64(keys/maxKeys + 1)
	return d
}

// sharedDeletes loads the deletes of several groups once, if they apply to every partition and fit in memory. Otherwise it returns nil.
func sharedDeletes(ctx context.Context, t *table.Table, groups []*group) (*equalityDeletes, error) {
	var inputs []table.FileScanTask
	for _, g := range groups {
		inputs = append(inputs, g.inputs...)
	}
	d := newEqualityDeletes(t, inputs, keysAtOnce)
	isLocal := func(f equalityFile) bool { return len(f.Partition()) > 0 }
	if d.passes > 1 || slices.ContainsFunc(slices.Collect(maps.Values(d.files)), isLocal) {
		return nil, nil
	}
	return d, d.load(ctx)
}

// liveRows returns the rows of some files, less the deleted ones.
// It works on a copy of d, so groups can share one that is loaded.
func liveRows(ctx context.Context, d equalityDeletes, inputs []table.FileScanTask, how ...table.ScanOption) records {
	if len(d.files) == 0 {
		return read(ctx, d.table, inputs, how...)
	}
	bySequence := map[int64][]table.FileScanTask{}
	for _, input := range inputs {
		input.EqualityDeleteFiles = slices.DeleteFunc(slices.Clone(input.EqualityDeleteFiles), func(f iceberg.DataFile) bool {
			return d.files[f.FilePath()].DataFile != nil
		})
		bySequence[sequenceOf(input)] = append(bySequence[sequenceOf(input)], input)
	}
	d.key = nil
	return func(yield func(arrow.RecordBatch, error) bool) {
		for ; d.pass < d.passes; d.pass, d.newest = d.pass+1, nil {
			if err := d.load(ctx); err != nil {
				yield(nil, err)
				return
			}
			for _, sequence := range slices.Sorted(maps.Keys(bySequence)) {
				for batch, err := range read(ctx, d.table, bySequence[sequence], how...) {
					if err == nil {
						batch, err = d.filter(ctx, batch, sequence)
					}
					if err == nil && batch.NumRows() == 0 {
						continue
					}
					if !yield(batch, err) || err != nil {
						return
					}
				}
			}
		}
	}
}

// load reads this pass's share of the keys, unless it has them.
func (d *equalityDeletes) load(ctx context.Context) error {
	if d.newest != nil {
		return nil
	}
	d.newest = map[string]int64{}
	bySequence := map[int64][]table.FileScanTask{}
	for _, f := range d.files {
		bySequence[f.newest] = append(bySequence[f.newest], table.FileScanTask{File: f.DataFile, Length: f.FileSizeBytes()})
	}
	for _, sequence := range slices.Sorted(maps.Keys(bySequence)) {
		for batch, err := range read(ctx, d.table, bySequence[sequence], table.WithSelectedFields(d.columns...), table.WithArrowBatchSize(batchRows)) {
			if err != nil {
				return err
			}
			columns := d.keyColumns(batch)
			for row := range int(batch.NumRows()) {
				if d.setKey(columns, row) {
					d.newest[string(d.key)] = sequence
				}
			}
			batch.Release()
		}
	}
	return nil
}

// filter returns this pass's share of a batch's live rows, and releases the batch.
func (d *equalityDeletes) filter(ctx context.Context, batch arrow.RecordBatch, sequence int64) (arrow.RecordBatch, error) {
	defer batch.Release()
	mask := array.NewBooleanBuilder(memory.DefaultAllocator)
	mask.Reserve(int(batch.NumRows()))
	columns := d.keyColumns(batch)
	for row := range int(batch.NumRows()) {
		isKept := d.setKey(columns, row)
		if isKept {
			newest, isDeleted := d.newest[string(d.key)]
			isKept = !isDeleted || sequence > newest
		}
		mask.UnsafeAppend(isKept)
	}
	return compute.FilterRecordBatch(ctx, batch, mask.NewArray(), compute.DefaultFilterOptions())
}

func (d *equalityDeletes) keyColumns(batch arrow.RecordBatch) []arrow.Array {
	columns := make([]arrow.Array, len(d.columns))
	for i, name := range d.columns {
		columns[i] = batch.Column(batch.Schema().FieldIndices(name)[0])
		if wrapped, ok := columns[i].(array.ExtensionArray); ok {
			columns[i] = wrapped.Storage()
		}
	}
	return columns
}

// setKey encodes a row's key, and says whether it is in this pass's share.
func (d *equalityDeletes) setKey(columns []arrow.Array, row int) bool {
	d.key = d.key[:0]
	for _, column := range columns {
		if column.IsNull(row) {
			d.key = append(d.key, 0)
			continue
		}
		switch c := column.(type) {
		case *array.Boolean:
			d.key = appendValue(d.key, c.ValueStr(row))
		case array.StringLike:
			d.key = appendValue(d.key, c.Value(row))
		case interface{ Value(int) []byte }:
			d.key = appendValue(d.key, c.Value(row))
		default:
			width := c.DataType().(arrow.FixedWidthDataType).Bytes()
			d.key = appendValue(d.key, c.Data().Buffers()[1].Bytes()[(c.Data().Offset()+row)*width:][:width])
		}
	}
	return d.passes == 1 || maphash.Bytes(d.seed, d.key)%d.passes == d.pass
}

func appendValue[T string | []byte](key []byte, value T) []byte {
	return append(binary.AppendUvarint(key, uint64(len(value))+1), value...)
}
