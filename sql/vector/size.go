package vector

// vectorOverhead is about what Arrow's and our own headers take for one vector.
const vectorOverhead = 400

// Size returns about how many bytes of memory it takes to keep b.
func (b Batch) Size() int {
	size := 8 * len(b.Weights)
	for _, v := range b.Columns {
		size += vectorOverhead
		for i := range v.data.Buffers() {
			size += len(v.buffer(i))
		}
	}
	return size
}
