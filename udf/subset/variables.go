package subset

import (
	"fmt"
	"slices"
)

// Var is a variable.
type Var struct {
	name  string
	slot  int
	atTop bool
}

type binding struct {
	*Var
	value *Value
}

// Declare makes a variable. With a nil value, it cannot be read yet.
func (c *Compiler) Declare(name string, value *Value) *Var {
	c.Spend(1)
	v := &Var{name: name, slot: len(c.env), atTop: c.atTop}
	if c.env = append(c.env, binding{Var: v}); value != nil {
		c.Set(v, value)
	}
	return v
}

func (c *Compiler) binding(v *Var) *binding {
	if v.slot >= len(c.env) || c.env[v.slot].Var != v {
		c.Refuse("a function uses %s after its scope has ended", v.name)
	}
	return &c.env[v.slot]
}

// Get reads a variable.
func (c *Compiler) Get(v *Var) *Value {
	value := c.binding(v).value
	if value == nil {
		c.Refuse("it may read %s before that has a value", v.name)
	}
	return value
}

// Transient is a static value that may be of use only once, so that no variable can keep it.
type Transient interface{ IsTransient() bool }

// Set assigns a variable.
func (c *Compiler) Set(v *Var, value *Value) {
	if v.atTop && !c.atTop {
		c.Refuse("it assigns to %s, which outlives the call", v.name)
	}
	if static, ok := value.static.(Transient); ok && static.IsTransient() {
		c.Refuse("it keeps an iterator or an unfinished value in %s", v.name)
	}
	value = c.Settle(value)
	c.binding(v).value = value
	c.Act()
}

// Callable is a static value that can be called.
type Callable interface {
	Call(c *Compiler, args []*Value) *Value
}

// Call calls a function.
func (c *Compiler) Call(function *Value, args ...*Value) *Value {
	return c.Split(function, func(function *Value) *Value {
		callable, ok := function.Static().(Callable)
		if !ok {
			return c.Unsupported(function.Kind&Absent != 0, fmt.Sprintf("a call of a %s", function.Kind))
		}
		return callable.Call(c, args)
	})
}

// Inline writes out a call of a user's function, whose body jumps to its label to return.
func (c *Compiler) Inline(running *bool, name string, body func(returned *Label) *Value) *Value {
	if *running && !c.atTop {
		c.Refuse("%s is recursive", name)
	}
	wasRunning, variables := *running, len(c.env)
	*running = true
	defer func() { *running = wasRunning }()
	result := c.Block(body)
	// A function that is returned may use the variables of this one.
	if result.Kind&Static == 0 {
		c.env = slices.Clip(c.env[:variables])
	}
	return result
}
