package subset

import (
	"math/bits"

	"github.com/millrace-sql/millrace/udf/ir"
)

// Cursor returns the next value of a sequence, or jumps to done. It is called once, within a Loop.
type Cursor func(done *Label) *Value

// Lazy is a static value that yields others. It has Open or Each.
type Lazy struct {
	Open func() Cursor
	Each func(yield func(*Value))
	// Has, if set, is quicker than a search.
	Has func(sought *Value) *Value
	// Reusable says that each loop over it starts afresh.
	Reusable bool
}

// IsTransient implements Transient.
func (l *Lazy) IsTransient() bool { return !l.Reusable }

// Pack is a static value that stands for a Tuple, or a List, which is about to be taken apart.
type Pack struct {
	Kind  Kind
	Items []*Value
}

// Settle makes a container of a Pack, and returns any other value as it is.
func (c *Compiler) Settle(v *Value) *Value {
	pack, isPack := v.Static().(*Pack)
	if !isPack {
		return v
	}
	items := make([]*Value, len(pack.Items))
	for i, item := range pack.Items {
		items[i] = c.Settle(item)
	}
	return c.Literal(pack.Kind, items...)
}

// Counter returns a cursor over the Ints from start on, by step, for as long as within holds.
func (c *Compiler) Counter(start, step *Value, within func(n *Value) *Value) Cursor {
	counter, advance := c.Declare("a counter", start), ir.Add
	if by, _ := step.Const(); by.Int() == 1 {
		advance = ir.Advance // it was under some limit
	}
	return func(done *Label) *Value {
		n := c.Get(counter)
		c.JumpIf(c.Not(within(n)), done, NoValue)
		c.Set(counter, c.Ints(advance, n, step))
		return n
	}
}

// Indexes returns a cursor over the places of a container. A List may grow meanwhile, and no other may.
func (c *Compiler) Indexes(container *Value) Cursor {
	length := c.Length(container)
	return c.Counter(Number(0), Number(1), func(n *Value) *Value {
		t := container.contents.find()
		if t.isShared = true; !t.isMutated && !c.atTop {
			return c.Ints(ir.Less, n, length)
		}
		now := c.Length(container)
		if container.Kind != List {
			c.Guard(c.Ints(ir.Equal, now, length))
		}
		return c.Ints(ir.Less, n, now)
	})
}

// KeyAt returns the key at a place of a container that has keys.
func (c *Compiler) KeyAt(container, index *Value) *Value {
	return c.Host(c.Keys(container), func(h *Heap, a []Item) Item { return h.At(a[0]).Items[a[1].Int()] }, container, index)
}

// ValueAt returns the value of KeyAt.
func (c *Compiler) ValueAt(container, index *Value) *Value {
	return c.Host(c.Values(container), func(h *Heap, a []Item) Item { return h.At(a[0]).Values[a[1].Int()] }, container, index)
}

// Entries returns a lazy sequence of what read gives for each place of a container.
func (c *Compiler) Entries(container *Value, read func(index *Value) *Value) *Value {
	return NewStatic(&Lazy{Open: func() Cursor {
		next := c.Indexes(container)
		return func(done *Label) *Value { return read(next(done)) }
	}})
}

// Iterate is the operation of every Library that turns a value into a Str, a List, a Tuple or a Lazy.
const Iterate = "a loop"

// Open starts on a sequence of one kind.
func (c *Compiler) Open(sequence *Value) Cursor {
	switch lazy, _ := sequence.Static().(*Lazy); {
	case sequence.Kind == Str:
		return c.characters(sequence)
	case sequence.Kind&(List|Tuple) != 0:
		next := c.Indexes(sequence)
		return func(done *Label) *Value { return c.Element(sequence, next(done), false, 0) }
	case sequence.Kind != Static:
		return c.Open(c.Apply(Iterate, sequence))
	case lazy == nil || lazy.Open == nil:
		c.Refuse("it steps through a generator or a function")
	default:
		return lazy.Open()
	}
	return nil
}

func (c *Compiler) characters(s *Value) Cursor {
	size := c.Size(s)
	if c.isASCII(s) {
		next := c.Counter(Number(0), Number(1), func(n *Value) *Value { return c.Ints(ir.Less, n, size) })
		return func(done *Label) *Value { return c.asciiCharacter(s, next(done), false) }
	}
	offset := c.Declare("an offset", Number(0))
	widths := table(func(first byte) byte { return byte(max(bits.LeadingZeros8(^first), 1)) })
	return func(done *Label) *Value {
		from := c.Get(offset)
		c.JumpIf(c.Ints(ir.GreaterOrEqual, from, size), done, NoValue)
		to := c.Ints(ir.Advance, from, c.byteAt(widths, c.byteAt(s, from)))
		c.Set(offset, to)
		return c.bytes(s, from, to)
	}
}

// Each runs body on every value of a sequence. That may be a Pack.
func (c *Compiler) Each(sequence *Value, body func(*Value)) {
	c.Split(sequence, func(sequence *Value) *Value {
		if lazy, isLazy := sequence.Static().(*Lazy); isLazy && lazy.Each != nil {
			lazy.Each(body)
			return nil
		} else if c.Unroll(sequence, func(element, _ *Value) { body(element) }) {
			return nil
		}
		next := c.Open(sequence)
		c.Do(func(done *Label) { c.Loop(func() { body(next(done)) }) })
		return nil
	})
}

// maxUnrolled bounds the copies of a body that loops within each other make.
const maxUnrolled = 16

// Unroll runs body on each element of a short constant List or Tuple, so that it knows them. It reports whether the sequence is such.
func (c *Compiler) Unroll(sequence *Value, body func(element, index *Value)) bool {
	handle, _ := sequence.Const()
	if handle.Kind&(List|Tuple) == 0 || c.atTop {
		return false
	}
	length, outer := len(c.heap.At(handle).Items), c.unrolled
	if length == 0 || max(outer, 1)*length > maxUnrolled {
		return false
	}
	c.unrolled = max(outer, 1) * length
	defer func() { c.unrolled = outer }()
	for i := range int64(length) {
		body(c.Element(sequence, Number(i), false, 0), Number(i))
	}
	return true
}

// Fold combines the values of a sequence, one after the other, with a total.
func (c *Compiler) Fold(sequence, start *Value, combine func(total, next *Value) *Value) *Value {
	total := c.Declare("a total", start)
	c.Each(sequence, func(next *Value) { c.Set(total, combine(c.Get(total), c.Settle(next))) })
	return c.Get(total)
}

// CollectAll returns a new List, Tuple or Set with the values of a sequence.
func (c *Compiler) CollectAll(kind Kind, sequence *Value) *Value {
	if sequence.Kind != List && sequence.Kind != Tuple && sequence.Kind != Set {
		return c.Collect(kind, func(yield func(*Value)) { c.Each(sequence, yield) })
	}
	keys, values := Shape{}, c.Values(sequence)
	if sequence.Kind == Set {
		values = c.Keys(sequence)
	}
	if kind == Set {
		keys, values = values, Of(Null)
	}
	return c.Make(c.Holding(kind, keys, values), func(h *Heap, a []Item) Item {
		handle, made := h.New(kind)
		for _, it := range h.Scan(a[0]) {
			h.Add(made, it)
		}
		return handle
	}, sequence)
}

// Decide returns the decisive answer as soon as test gives it for a value of a sequence, and otherwise the other.
func (c *Compiler) Decide(sequence *Value, decisive bool, test func(*Value) *Value) *Value {
	return c.Block(func(end *Label) *Value {
		c.Each(sequence, func(next *Value) {
			c.JumpIf(c.Agrees(test(next), decisive), end, func() *Value { return Boolean(decisive) })
		})
		return Boolean(!decisive)
	})
}

// Iterator returns a lazy sequence over a List, of which nothing else can be asked.
func (c *Compiler) Iterator(list *Value) *Value {
	return NewStatic(&Lazy{Open: func() Cursor { return c.Open(list) }})
}
