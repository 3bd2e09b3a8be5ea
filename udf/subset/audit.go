package subset

// Code that the compiler never comes to may still run in the interpreter: after an exception, or an integer that
// is too large. If it changed what outlives a call, compiled rows would not see that. So a front end goes through the
// text of each function that may run, and every place that looks like a change must be one that was translated.

// Audit runs check once the whole body has been translated.
func (c *Compiler) Audit(check func()) { c.audits = append(c.audits, check) }

// Act notes that the current node makes a change, and that this is within the call.
func (c *Compiler) Act() { c.acted[c.node] = true }

// MustHaveActed refuses the body unless the current node was translated as far as its assignment, or its change to a container.
func (c *Compiler) MustHaveActed() {
	if !c.acted[c.node] {
		c.Refuse("code that only the interpreter would reach may change what outlives the call")
	}
}

// Lasting returns the value of a variable that outlives calls, and otherwise nil.
func (c *Compiler) Lasting(v *Var) *Value {
	if v == nil || !v.atTop || v.slot >= len(c.env) || c.env[v.slot].Var != v {
		return nil
	}
	return c.env[v.slot].value
}
