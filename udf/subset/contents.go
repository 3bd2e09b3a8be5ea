package subset

import "slices"

// maxOperands bounds the values of a literal that is not constant.
const maxOperands = 64

// contents is the guess at what the containers made in one place hold. Places whose containers meet in a variable are united.
type contents struct {
	united       *contents
	keys, values Shape
	// isRead says that code relies on the guess, and isShared that code has one such container for all rows.
	isRead, isShared bool
	isMutated        bool
	// isFixed is set if the top level made one, or the language forbids changes to one.
	isFixed bool
}

type site struct {
	node  any
	kind  Kind
	atTop bool
}

func (t *contents) find() *contents {
	for t != nil && t.united != nil {
		t = t.united
	}
	return t
}

func (s Shape) equal(other Shape) bool {
	s.contents, other.contents = s.contents.find(), other.contents.find()
	return s == other
}

func (c *Compiler) unite(a, b *contents) *contents {
	if a, b = a.find(), b.find(); a == nil || a == b {
		return b
	} else if b == nil {
		return a
	}
	b.united = a
	c.stale = c.stale || b.isRead || a.isShared && b.isMutated && !a.isMutated || b.isShared && a.isMutated && !b.isMutated
	a.isShared, a.isMutated, a.isFixed = a.isShared || b.isShared, a.isMutated || b.isMutated, a.isFixed || b.isFixed
	c.fill(a, b.keys, b.values)
	c.checkFixed(a)
	return a.find()
}

func (c *Compiler) checkFixed(t *contents) {
	if t.isMutated && t.isFixed {
		c.Refuse("it changes a container that outlives the call, or is frozen")
	}
}

func (c *Compiler) fill(t *contents, keys, values Shape) {
	if (keys.Kind|values.Kind)&Static != 0 {
		c.Refuse("it keeps a function, an iterator or a value of an unsupported type in a container")
	}
	keys, values = c.Either(t.find().keys, keys), c.Either(t.find().values, values)
	t = t.find() // which those may have changed
	keys, values = c.Either(t.keys, keys), c.Either(t.values, values)
	c.stale = c.stale || t.isRead && (!keys.equal(t.keys) || !values.equal(t.values))
	t.keys, t.values = keys, values
}

// Holding returns the shape of a container that the current node makes. The members of a Set are its keys.
func (c *Compiler) Holding(kind Kind, keys, values Shape) Shape {
	here := site{c.node, kind, c.atTop}
	if c.sites[here] == nil {
		c.sites[here] = &contents{isFixed: c.atTop}
	}
	c.fill(c.sites[here], keys, values)
	return Shape{Kind: kind, contents: c.sites[here]}
}

// ListOf is Holding for a List.
func (c *Compiler) ListOf(values Shape) Shape { return c.Holding(List, Shape{}, values) }

// Values returns the shape of what a container holds.
func (c *Compiler) Values(container *Value) Shape {
	t := container.contents.find()
	t.isRead = true
	return t.values
}

// Keys returns the shape of a container's keys.
func (c *Compiler) Keys(container *Value) Shape {
	c.Values(container)
	return container.contents.find().keys
}

// Make is Host for a Func that returns a new container. If nothing changes that and its arguments are constant, all rows share it.
func (c *Compiler) Make(result Shape, f Func, args ...*Value) *Value {
	if t := result.contents.find(); c.atTop || !t.isMutated {
		if made, folded := c.fold(result, f, args); folded {
			t.isShared = true
			return made
		}
	}
	return c.callHost(result, f, args)
}

// Mutate is Host for a Func that changes its first argument, to which it adds keys and values of the given shapes.
func (c *Compiler) Mutate(result, keys, values Shape, f Func, args ...*Value) *Value {
	c.fill(args[0].contents, keys, values)
	c.Act()
	if handle, isConst := args[0].Const(); isConst && c.heap.At(handle).isFrozen {
		c.Refuse("it changes a container that is frozen")
	} else if c.atTop {
		if c.isUndecided || slices.ContainsFunc(args, isUnknown) {
			c.Refuse("the top level fills a container by what the compiler cannot compute")
		}
		return c.Host(result, f, args...)
	}
	t := args[0].contents.find()
	c.stale = c.stale || t.isShared && !t.isMutated
	t.isMutated = true
	c.checkFixed(t)
	return c.callHost(result, func(h *Heap, a []Item) Item {
		if !h.isOwn(a[0]) {
			return Declined
		}
		return f(h, a)
	}, args)
}

// Literal makes a container. The items of a Dict or an Object are keys and values in turn.
func (c *Compiler) Literal(kind Kind, items ...*Value) *Value {
	var keys, values Shape
	hasPairs := kind&(Dict|Object) != 0
	for i, item := range items {
		if kind == Set || hasPairs && i%2 == 0 {
			keys = c.Either(keys, item.Shape)
		} else {
			values = c.Either(values, item.Shape)
		}
	}
	if len(items) > maxOperands && slices.ContainsFunc(items, isUnknown) {
		c.Refuse("a literal has more than %d values, and is not constant", maxOperands)
	}
	return c.Make(c.Holding(kind, keys, values), func(h *Heap, a []Item) Item {
		handle, made := h.New(kind)
		for i := 0; i < len(a); i++ {
			if hasPairs {
				h.Put(made, a[i], a[i+1])
				i++
			} else {
				h.Add(made, a[i])
			}
		}
		return handle
	}, items...)
}

// Append adds a value to a List, a Tuple that is being made, or a Set, and returns the new length.
func (c *Compiler) Append(container, value *Value) *Value {
	if value = c.Settle(value); container.Kind == Set {
		return c.Put(container, value, Nothing(Null))
	}
	return c.Mutate(Of(Int), Shape{}, value.Shape, func(h *Heap, a []Item) Item {
		list := h.At(a[0])
		h.Add(list, a[1])
		return OfInt(len(list.Items))
	}, container, value)
}

// Put gives a key a value, and returns the new length.
func (c *Compiler) Put(container, key, value *Value) *Value {
	return c.Mutate(Of(Int), key.Shape, value.Shape, func(h *Heap, a []Item) Item {
		h.Put(h.At(a[0]), a[1], a[2])
		return OfInt(len(h.At(a[0]).Items))
	}, container, key, value)
}

// Lookup returns a key's value, or else missing. If that is nil, it declines.
func (c *Compiler) Lookup(container, key, missing *Value) *Value {
	result, args := c.Values(container), []*Value{container, key}
	if missing != nil {
		result, args = c.Either(result, missing.Shape), append(args, missing)
	}
	return c.Host(result, func(h *Heap, a []Item) Item {
		if i := h.Find(h.At(a[0]), a[1]); i >= 0 {
			return h.At(a[0]).Values[i]
		} else if len(a) > 2 {
			return a[2]
		}
		return Declined
	}, args...)
}

// Position returns where a container has an item or a key, or -1.
func (c *Compiler) Position(container, sought *Value) *Value {
	return c.Host(Of(Int), func(h *Heap, a []Item) Item { return OfInt(h.Find(h.At(a[0]), a[1])) }, container, sought)
}

// Has returns whether a container has an item or a key.
func (c *Compiler) Has(container, sought *Value) *Value {
	return c.Classify(sought, func(h *Heap, a []Item) Item { return OfBool(h.Find(h.At(a[1]), a[0]) >= 0) }, container)
}

// Element returns an item of a List or a Tuple, or if there is none at the index, one of kind missing. With 0 for that, it declines.
func (c *Compiler) Element(list, index *Value, fromEnd bool, missing Kind) *Value {
	return c.Host(c.Either(c.Values(list), Of(missing)), func(h *Heap, a []Item) Item {
		if item := h.At(a[0]).item(a[1].Int(), fromEnd); item != nil {
			return *item
		}
		return Item{Kind: missing}
	}, list, index)
}

// SetElement replaces an item of a List, and declines if there is none at the index.
func (c *Compiler) SetElement(list, index, value *Value, fromEnd bool) *Value {
	return c.Mutate(Of(Null), Shape{}, value.Shape, func(h *Heap, a []Item) Item {
		item := h.At(a[0]).item(a[1].Int(), fromEnd)
		if item == nil {
			return Declined
		}
		*item = h.Keep(a[2])
		return Item{Kind: Null}
	}, list, index, value)
}

// Remove takes out of a List what Element would return, counting from the end too.
func (c *Compiler) Remove(list, index *Value, missing Kind) *Value {
	return c.Mutate(c.Either(c.Values(list), Of(missing)), Shape{}, Shape{}, func(h *Heap, a []Item) Item {
		list, at := h.At(a[0]), int(a[1].Int())
		if list.item(a[1].Int(), true) == nil {
			return Item{Kind: missing}
		} else if at < 0 {
			at += len(list.Items)
		}
		removed := list.Items[at]
		h.work((len(list.Items) - at) * scanWork)
		list.Items = slices.Delete(list.Items, at, at+1)
		return removed
	}, list, index)
}

// Reverse turns a List around, and returns it.
func (c *Compiler) Reverse(list *Value) *Value {
	c.Mutate(Of(Null), Shape{}, Shape{}, func(h *Heap, a []Item) Item {
		slices.Reverse(h.Scan(a[0]))
		return Item{Kind: Null}
	}, list)
	return list
}

// Collect returns a new List, Tuple or Set with what each yields.
func (c *Compiler) Collect(kind Kind, each func(yield func(*Value))) *Value {
	collected := c.Literal(kind)
	each(func(v *Value) { c.Append(collected, v) })
	return collected
}

// Chain returns a List or a Tuple with the items of others, so many times over.
func (c *Compiler) Chain(kind Kind, times *Value, parts ...*Value) *Value {
	var values Shape
	for _, part := range parts {
		values = c.Either(values, c.Values(part))
	}
	return c.Make(c.Holding(kind, Shape{}, values), func(h *Heap, a []Item) Item {
		handle, chained := h.New(kind)
		for i := int64(0); i < a[0].Int() && h.Afford(1, 1); i++ {
			for _, part := range a[1:] {
				for _, it := range h.At(part).Items {
					h.Add(chained, it)
				}
			}
		}
		return handle
	}, append([]*Value{times}, parts...)...)
}

// Freeze refuses the body if a call changes the container, which it returns.
func (c *Compiler) Freeze(container *Value) *Value {
	if handle, isConst := container.Const(); isConst {
		c.heap.At(handle).isFrozen = true
	}
	container.contents.find().isFixed = true
	c.checkFixed(container.contents.find())
	return container
}
