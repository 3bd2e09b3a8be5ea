package cluster

import "slices"

// conflicts decides which commands count. It goes by the log alone, so every server decides alike.
//
// A command counts unless one that conflicts with it has counted since its version. Definitions all conflict
// with each other. A hold conflicts only with a definition that removes what it pins, and a release with nothing.
type conflicts struct {
	// defined is the version after the last definition.
	defined int64
	// held and removed have the version after the last command that did so.
	held, removed map[pinnable]int64
}

// pinnable is a revision of a function, or with revision zero the function as a whole.
type pinnable struct {
	signature string
	revision  int
}

func newConflicts() conflicts {
	return conflicts{held: map[pinnable]int64{}, removed: map[pinnable]int64{}}
}

func (c *conflicts) counts(command *Command) bool {
	isOvertaken := func(list []pinnable, versions map[pinnable]int64) bool {
		return slices.ContainsFunc(list, func(p pinnable) bool { return versions[p] > command.Version })
	}
	if command.isDefinition() {
		return c.defined <= command.Version && !isOvertaken(command.removes(), c.held)
	}
	return !isOvertaken(command.holds(), c.removed)
}

// note is for a command that has counted, and has brought the log to version.
func (c *conflicts) note(command *Command, version int64) {
	if command.isDefinition() {
		c.defined = version
	}
	for _, p := range command.holds() {
		c.held[p] = version
	}
	for _, p := range command.removes() {
		c.removed[p] = version
	}
}

func (c *Command) isDefinition() bool { return c.Hold == nil && len(c.Release) == 0 }

func (c *Command) holds() (list []pinnable) {
	if c.Hold == nil {
		return nil
	}
	for _, pin := range c.Hold.Pins {
		signature := pin.Function.String()
		list = append(list, pinnable{signature, 0}, pinnable{signature, pin.Revision})
	}
	return list
}

func (c *Command) removes() (list []pinnable) {
	for _, edit := range c.Edits {
		if signature := edit.RemoveFunction; signature != nil {
			list = append(list, pinnable{signature.String(), 0})
		} else if pin := edit.RemoveRevision; pin != nil {
			list = append(list, pinnable{pin.Function.String(), pin.Revision})
		}
	}
	return list
}
