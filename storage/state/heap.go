package state

import (
	"math/bits"

	"github.com/millrace-sql/millrace/sql/vector"
)

// heap holds byte strings in pages that the garbage collector never scans. A freed
// string's room goes to the next of about its size, so nothing ever moves.
type heap struct {
	pages [][]byte
	// begun counts the pages in use, and left is the room at the end of the last of those.
	begun, left int
	size        int
	free        [][]blob
}

// blob is a string in a heap. The zero blob is empty.
type blob struct{ page, offset, size uint32 }

const (
	minPage   = 1 << 10
	maxPage   = 256 << 10
	largePage = 4 * vector.HugePage
	minRoom   = 8
	// classBits gives eight sizes between two powers of two, which wastes an eighth at most.
	classBits = 3
)

// sizeClass returns the room that a string of size bytes takes, and a small number for that room.
func sizeClass(size int) (class, room int) {
	units := (size - 1) / minRoom
	shift := max(0, bits.Len(uint(units))-classBits-1)
	return shift<<classBits + units>>shift, (units>>shift + 1) << shift * minRoom
}

// put stores a followed by b.
func (h *heap) put(a, b []byte) blob {
	size := len(a) + len(b)
	if size == 0 {
		return blob{}
	}
	at := h.allocate(size)
	at.size = uint32(size)
	room := h.bytes(at)
	copy(room[copy(room, a):], b)
	return at
}

func (h *heap) allocate(size int) blob {
	class, room := sizeClass(size)
	if class < len(h.free) && len(h.free[class]) > 0 {
		last := len(h.free[class]) - 1
		at := h.free[class][last]
		h.free[class] = h.free[class][:last]
		return at
	}
	for ; h.left < room; h.begun++ {
		if h.begun == len(h.pages) {
			h.pages = append(h.pages, nil)
		}
		if page := &h.pages[h.begun]; len(*page) < room {
			h.size -= len(*page)
			*page = vector.Allocate[byte](max(room, pageSize(h.begun, h.size)))
			h.size += len(*page)
		}
		h.left = len(h.pages[h.begun])
	}
	h.left -= room
	return blob{page: uint32(h.begun - 1), offset: uint32(len(h.pages[h.begun-1]) - h.left - room)}
}

// pageSize returns the size of the page that follows so many, of so many bytes. A large heap has pages that hold huge ones of the system's.
func pageSize(pages, bytes int) int {
	if bytes >= 8*largePage {
		return largePage
	}
	return min(minPage<<min(pages, 16), maxPage)
}

// reset frees every string, and keeps the pages.
func (h *heap) reset() { h.begun, h.left, h.free = 0, 0, nil }

func (h *heap) bytes(at blob) []byte {
	if at.size == 0 {
		return nil
	}
	return h.pages[at.page][at.offset:][:at.size:at.size]
}

func (h *heap) release(at blob) {
	if at.size > 0 {
		class, _ := sizeClass(int(at.size))
		h.free = Extend(h.free, class+1)
		h.free[class] = append(h.free[class], at)
	}
}
