package subset

import (
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/subset/chars"
	"github.com/millrace-sql/millrace/udf/subset/pattern"
)

// A row that would pass one of these is declined. The interpreter collects garbage, is stopped by the time
// limit in the middle of a search, and takes linear time over some things that take quadratic time here.
const (
	maxHeapBytes = 16 << 20
	maxSearch    = 4 << 20 // in steps of regular expressions
	// A row may pass over baseWork bytes, and maxPasses times over its longest value. A call may pass
	// over freeWork bytes besides, since a loop of such calls is no slower than the interpreter's.
	baseWork, maxPasses, freeWork = 128 << 10, 48, 512
	scanWork                      = 8 // for an item of a container

	itemBytes      = int(unsafe.Sizeof(Item{}))
	containerBytes = int(unsafe.Sizeof(Container{}))
)

// Func is an operation on the host. The text of its arguments lasts only for the call, unless the Heap keeps it.
type Func func(h *Heap, a []Item) Item

// Container is what a handle names.
type Container struct {
	// Items are the keys, where there are Values. A Match has its subject.
	Items, Values     []Item
	index             map[Item]int
	isKeyed, isFrozen bool

	// Pattern is set for a Regex and a Match, which has Spans too.
	Pattern *pattern.Pattern
	Spans   []int
}

func (c *Container) item(index int64, fromEnd bool) *Item {
	if index < 0 && fromEnd {
		index += int64(len(c.Items))
	}
	if index < 0 || index >= int64(len(c.Items)) {
		return nil
	}
	return &c.Items[index]
}

// Heap has the constants of a function, and the containers and strings of one row.
type Heap struct {
	*Dialect
	// A handle is an index into constants, or the complement of one into own.
	constants, own []*Container
	owned          int
	isBuilding     bool

	// lasting is memory whose text needs no copy. Of text, containers may point into the first kept bytes.
	text, lasting []byte
	kept          int
	machine       pattern.Machine
	// The row is declined once one of these is negative.
	bytesLeft, workLeft int
	// longest is the most that one call has worked on.
	longest int
}

// newBuildingHeap returns a heap in which all that is made is a constant.
func newBuildingHeap(dialect *Dialect) *Heap {
	h := &Heap{Dialect: dialect, isBuilding: true}
	h.reset()
	return h
}

func (h *Heap) reset() {
	h.owned, h.text, h.kept, h.bytesLeft = 0, h.text[:0], 0, maxHeapBytes
	h.resetWork()
}

func (h *Heap) resetWork() {
	h.workLeft, h.longest, h.machine.Steps = baseWork, 0, maxSearch
}

// release lets go of what rows have left, if that may be much.
func (h *Heap) release() {
	const modest = 64
	if len(h.own) > modest || slices.ContainsFunc(h.own, func(c *Container) bool { return cap(c.Items) > modest*modest }) {
		h.own = nil
	}
}

func (h *Heap) isExhausted() bool { return h.bytesLeft|h.workLeft|h.machine.Steps < 0 }

// GiveUp declines the row, whatever the Func returns.
func (h *Heap) GiveUp() { h.workLeft = -1 }

// Afford counts memory that is about to be used, in pieces of a size, and reports whether it may be.
func (h *Heap) Afford(pieces, size int) bool {
	if size > 0 && pieces > h.bytesLeft/size {
		h.GiveUp()
	} else {
		h.bytesLeft -= pieces * size
	}
	return !h.isExhausted()
}

func (h *Heap) work(bytes int) {
	if bytes <= freeWork || h.workLeft < 0 {
		return
	}
	if bytes > h.longest {
		h.workLeft, h.longest = h.workLeft+(bytes-h.longest)*maxPasses, bytes
	}
	h.workLeft -= bytes - freeWork
}

// Build returns the text that write appends. That must not use the Heap's text meanwhile.
func (h *Heap) Build(write func(dst []byte) []byte) Item {
	const chunkBytes = 16 << 10
	// Text that is in use stays where it is, and the collector frees a chunk that nothing points into.
	if len(h.text) > chunkBytes {
		h.text, h.kept = make([]byte, 0, 2*chunkBytes), 0
	}
	start := len(h.text)
	h.text = write(h.text)
	return OfText(vector.View(h.text[start:]))
}

// Keep returns an item whose text lasts for the row.
func (h *Heap) Keep(it Item) Item {
	// Text counts even where it takes no memory, since joining it would.
	h.bytesLeft -= len(it.Text)
	if _, lasts := vector.OffsetIn(h.lasting, it.Text); !lasts && it.Text != "" {
		it.Text = h.Build(func(dst []byte) []byte { return append(dst, it.Text...) }).Text
		h.kept = len(h.text)
	}
	return it
}

// reuseText frees what earlier calls have built and not kept, unless the last has passed some of it on.
func (h *Heap) reuseText(args []Item) {
	for i := range args {
		if _, isBuilt := vector.OffsetIn(h.text, args[i].Text); isBuilt {
			return
		}
	}
	h.text = h.text[:h.kept]
}

// New returns an empty container, and its handle.
func (h *Heap) New(kind Kind) (Item, *Container) {
	h.bytesLeft -= containerBytes
	isKeyed := kind&(Dict|Set|Object) != 0
	if h.isBuilding {
		h.constants = append(h.constants, &Container{isKeyed: isKeyed})
		return Item{Kind: kind, Bits: uint64(len(h.constants) - 1)}, h.constants[len(h.constants)-1]
	}
	if h.owned == len(h.own) {
		h.own = append(h.own, new(Container))
	}
	c := h.own[h.owned]
	if h.owned++; len(c.index) > freeWork {
		c.index = nil
	} else if len(c.index) > 0 {
		clear(c.index)
	}
	c.Items, c.Values, c.isKeyed = c.Items[:0], c.Values[:0], isKeyed
	return Item{Kind: kind, Bits: uint64(-h.owned)}, c
}

func (h *Heap) isOwn(handle Item) bool { return handle.Int() < 0 }

// At returns what a handle names.
func (h *Heap) At(handle Item) *Container {
	if h.isOwn(handle) {
		return h.own[^handle.Int()]
	}
	return h.constants[handle.Int()]
}

// Scan returns a container's items to a Func that goes through them.
func (h *Heap) Scan(handle Item) []Item {
	items := h.At(handle).Items
	h.work(len(items) * scanWork)
	return items
}

// Add appends an item, or to a Set adds it.
func (h *Heap) Add(c *Container, it Item) {
	if h.bytesLeft -= itemBytes; it.Kind == 0 {
		h.GiveUp()
	} else if c.isKeyed {
		h.Put(c, it, Item{Kind: Null})
	} else if h.bytesLeft >= 0 {
		c.Items = append(c.Items, h.Keep(it))
	}
}

// Find returns the place of an item or a key, or -1.
func (h *Heap) Find(c *Container, sought Item) int {
	sought = h.key(sought)
	if !c.isKeyed {
		h.work(len(c.Items) * scanWork)
		return slices.IndexFunc(c.Items, func(it Item) bool { return h.key(it) == sought })
	}
	if i, found := c.index[sought]; found {
		return i
	}
	return -1
}

// AreEqual compares two items as keys.
func (h *Heap) AreEqual(a, b Item) bool { return h.key(a) == h.key(b) }

func (h *Heap) key(it Item) Item {
	if it.Kind&(Str|Int) == 0 {
		if it = h.Key(h, it); it.Kind == 0 {
			h.GiveUp()
		}
	}
	return it
}

// Put gives a key a value.
func (h *Heap) Put(c *Container, key, value Item) {
	if i := h.Find(c, key); i >= 0 {
		c.Values[i] = h.Keep(value)
		return
	}
	if !h.Afford(3, itemBytes) {
		return
	}
	if c.index == nil {
		c.index = map[Item]int{}
	}
	key = h.Keep(key)
	c.index[h.key(key)] = len(c.Items)
	c.Items, c.Values = append(c.Items, key), append(c.Values, h.Keep(value))
}

// Count returns the length of s as the language has it.
func (h *Heap) Count(s string) int {
	h.CheckUnits(s)
	return textform.Length(s)
}

// Offset returns how many bytes the first n characters of s have, or all of s if it has fewer.
func (h *Heap) Offset(s string, n int64) int {
	prefix := textform.Prefix(s, int(max(0, min(n, int64(len(s))))))
	h.CheckUnits(prefix)
	return len(prefix)
}

// CheckUnits gives up if the language sees one of the characters of s as two.
func (h *Heap) CheckUnits(s string) {
	if h.UTF16 && chars.HasAstral(s) {
		h.GiveUp()
	}
}
