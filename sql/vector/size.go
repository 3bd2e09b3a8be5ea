package vector

import "github.com/millrace-sql/millrace/sql/types"

// vectorOverhead is about what Arrow's and our own headers take for one vector.
const vectorOverhead = 400

// Size returns about how many bytes of memory it takes to keep b.
func (b Batch) Size() int {
	size := 8 * len(b.Weights)
	for _, v := range b.Columns {
		size += v.size()
	}
	return size
}

func (v *Vector) size() int {
	size := vectorOverhead
	if v.deferred != nil {
		size += v.deferred.size
	}
	for i := range v.data.Buffers() {
		size += len(bufferOf(v.data, i))
	}
	return size
}

// DataSize returns how many bytes b's values have, without regard to how they are kept or cut into batches.
// A BOOLEAN counts as one, and a NUMERIC as 16. It takes no longer for more rows.
func (b Batch) DataSize() (size int) {
	for _, v := range b.Columns {
		size += v.dataSize()
	}
	return size
}

var valueWidths = [...]int{
	types.LayoutBool: 1, types.LayoutInt16: 2, types.LayoutInt32: 4, types.LayoutInt64: 8,
	types.LayoutFloat32: 4, types.LayoutFloat64: 8, types.LayoutNumeric: 16, types.LayoutInterval: 16,
}

func (v *Vector) dataSize() int {
	if layout := v.typ.Layout(); layout != types.LayoutBytes {
		return valueWidths[layout] * v.length
	} else if v.deferred != nil {
		return v.deferred.size
	}
	offsets := cells[int32](v)
	if len(offsets) == 0 {
		return 0
	}
	return int(offsets[len(offsets)-1] - offsets[0])
}
