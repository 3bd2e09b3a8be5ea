package packed

import (
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/sql/vector"
)

// scratch has memory for the columns that are joined.
var scratch = sync.Pool{New: func() any { return new(vector.Strings) }}

// Join returns the bytes of each struct or array.
func Join(p *vector.Parts, valid vector.Validity) vector.Strings {
	return join(vector.Strings{}, p, valid, false)
}

// join is Join, in the memory of reuse. If isInner, each value is as Append writes it.
func join(reuse vector.Strings, p *vector.Parts, valid vector.Validity, isInner bool) vector.Strings {
	parts, size := make([]vector.Strings, len(p.Columns)), vector.ShortBytes
	for i, column := range p.Columns {
		room := scratch.Get().(*vector.Strings)
		defer scratch.Put(room)
		*room = Column(*room, column)
		parts[i], size = *room, size+len(room.Heap)
	}
	n, spans := p.Len(), p.Spans
	offsets, heap := slices.Grow(reuse.Offsets[:0], n+1)[:n+1], reuse.Heap[:0]
	if cap(heap) < size {
		heap = make([]byte, 0, size)
	}
	for i := range n {
		offsets[i] = int32(len(heap))
		if valid.IsNull(i) {
			if isInner {
				heap = append(heap, isNull)
			}
			continue
		}
		from, to := int32(i), int32(i+1)
		if spans != nil {
			from, to = spans[i].From, spans[i].To
		}
		if isInner {
			size := int32(0)
			for k := range parts {
				size += parts[k].Offsets[to] - parts[k].Offsets[from]
			}
			heap = AppendSize(heap, int(size))
		}
		for k := range parts {
			part := &parts[k]
			heap = vector.AppendShort(heap, part.Heap[part.Offsets[from]:part.Offsets[to]])
		}
	}
	offsets[n] = int32(len(heap))
	return vector.Strings{Offsets: offsets, Heap: heap}
}
