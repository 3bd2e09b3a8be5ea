package subset

import (
	"fmt"
	"slices"
	"strings"
)

// Op translates an operation, each of whose arguments is of one kind.
type Op func(c *Compiler, a []*Value) *Value

// Library has operations by name. That of a method starts with a dot, and its object is the first argument.
type Library map[string][]overload

type overload struct {
	params     []Kind
	required   int
	isVariadic bool
	op         Op
}

// kindLetters has a letter for each kind, in their order. A Set is an e, and a Static an x.
const kindLetters = "bifsltdeomrxun"

// Add adds an operation under each of the names, which commas separate. The first that fits is used. A signature has
// a word for each parameter: the letters of its kinds or a * for all, and then ? if it is optional or + if it repeats.
func (l Library) Add(names, signature string, op Op) {
	o := overload{op: op, isVariadic: strings.HasSuffix(signature, "+")}
	for word := range strings.FieldsSeq(signature) {
		var kinds Kind
		for _, letter := range strings.TrimRight(word, "?+") {
			if letter == '*' {
				kinds = 1<<kindCount - 1
			} else {
				kinds |= 1 << strings.IndexRune(kindLetters, letter)
			}
		}
		if o.params = append(o.params, kinds); !strings.Contains(word, "?") {
			o.required++
		}
	}
	for name := range strings.SplitSeq(names, ",") {
		l[name] = append(l[name], o)
	}
}

// Hosted returns the operation that calls f. Any text in its result is made of the arguments', and of ASCII.
func Hosted(result Kind, f Func) Op {
	return func(c *Compiler, a []*Value) *Value {
		shape := Of(result)
		shape.wide = result&(Str|Match) != 0 && c.TextOf(a...).wide
		return c.Host(shape, f, a...)
	}
}

// Splitting returns the operation that calls f for a new List or Tuple of such text.
func Splitting(kind Kind, f func(h *Heap, a []Item, add func(string))) Op {
	return func(c *Compiler, a []*Value) *Value {
		return c.Make(c.Holding(kind, Shape{}, c.TextOf(a...)), func(h *Heap, a []Item) Item {
			handle, list := h.New(kind)
			f(h, a, func(piece string) { h.Add(list, OfText(piece)) })
			return handle
		}, a...)
	}
}

// First is the operation that returns its first argument.
func First(_ *Compiler, a []*Value) *Value { return a[0] }

// Always returns the operation that gives one answer.
func Always(answer bool) Op { return func(*Compiler, []*Value) *Value { return Boolean(answer) } }

// Negated returns the opposite of a named operation.
func Negated(name string) Op {
	return func(c *Compiler, a []*Value) *Value { return c.Not(c.Apply(name, a...)) }
}

// find returns the first operation that some kinds of the arguments fit.
func (l Library) find(name string, args []*Value) Op {
	for _, o := range l[name] {
		fits := len(args) >= o.required && (o.isVariadic || len(args) <= len(o.params))
		for i := 0; fits && i < len(args); i++ {
			fits = args[i].Kind&o.params[min(i, len(o.params)-1)] != 0
		}
		if fits {
			return o.op
		}
	}
	return nil
}

// Apply translates an operation of the Library. It declines the kinds of arguments that none fits, provided that some do.
func (c *Compiler) Apply(name string, args ...*Value) *Value {
	if c.Library[name] == nil {
		c.Refuse("it uses %s", name)
	}
	if c.Library.find(name, args) == nil {
		kinds := make([]string, len(args))
		for i, arg := range args {
			c.CheckUsable(arg)
			kinds[i] = arg.Kind.String()
		}
		isError := slices.ContainsFunc(args, func(arg *Value) bool { return arg.Kind&^Absent == 0 })
		c.Unsupported(isError, fmt.Sprintf("%s with (%s)", name, strings.Join(kinds, ", ")))
	}
	return c.applyFrom(0, name, args)
}

func (c *Compiler) applyFrom(settled int, name string, args []*Value) *Value {
	op := c.Library.find(name, args)
	switch {
	case op == nil:
		return c.Decline()
	case settled == len(args):
		return op(c, args)
	}
	return c.Split(args[settled], func(arg *Value) *Value {
		narrowed := slices.Clone(args)
		narrowed[settled] = arg
		return c.applyFrom(settled+1, name, narrowed)
	})
}

// Builtin is the static value of a name that the language provides, such as "math" or "math.floor".
type Builtin string

// Call implements Callable.
func (b Builtin) Call(c *Compiler, args []*Value) *Value { return c.Apply(string(b), args...) }
