package javascript

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/udf/subset"
)

var inherited = []string{"constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"}

// ownKey returns a primitive as the name of a property, and declines a name that every object may inherit.
func ownKey(c *compiler, key *value) *value {
	name := c.Apply("String", key)
	c.Guard(c.Classify(name, func(_ *heap, a []item) item {
		return subset.OfBool(!strings.HasPrefix(a[0].Text, "__") && !slices.Contains(inherited, a[0].Text))
	}))
	return name
}

func pair(key, v *value) *value {
	return subset.NewStatic(&subset.Pack{Kind: subset.List, Items: []*value{key, v}})
}

func addCollections(l subset.Library) {
	l.Add("[]", "o "+primitive, func(c *compiler, a []*value) *value { return c.Lookup(a[0], ownKey(c, a[1]), undefined()) })
	l.Add("[]=", "o "+primitive+" *", func(c *compiler, a []*value) *value { return c.Put(a[0], ownKey(c, a[1]), a[2]) })
	l.Add("Object.hasOwn,.hasOwnProperty", "o "+primitive, func(c *compiler, a []*value) *value { return c.Has(a[0], ownKey(c, a[1])) })
	l.Add("in", primitive+" o", func(c *compiler, a []*value) *value { return c.Has(a[1], ownKey(c, a[0])) })
	l.Add("Object.freeze", "lo", func(c *compiler, a []*value) *value { return c.Freeze(a[0]) })

	l.Add("new Set", "sldemx?", func(c *compiler, a []*value) *value { return c.CollectAll(subset.Set, optional(a, 0, subset.Text(""))) })
	l.Add("new Map", "ldx?", func(c *compiler, a []*value) *value {
		made := c.Literal(subset.Dict)
		c.Each(optional(a, 0, subset.Text("")), func(entry *value) {
			entry = c.Settle(entry)
			c.Guard(c.Is(entry, subset.List))
			c.Apply(".set", made, c.Apply("[]", entry, zero), c.Apply("[]", entry, subset.Number(1)))
		})
		return made
	})
	l.Add("the property size", "de", func(c *compiler, a []*value) *value { return c.Length(a[0]) })
	l.Add(".has", "de "+primitive, func(c *compiler, a []*value) *value { return c.Has(a[0], a[1]) })
	l.Add(".get", "d "+primitive, func(c *compiler, a []*value) *value { return c.Lookup(a[0], a[1], undefined()) })
	l.Add(".set", "d "+primitive+" *", func(c *compiler, a []*value) *value { c.Put(a[0], a[1], a[2]); return a[0] })
	l.Add(".add", "e "+primitive, func(c *compiler, a []*value) *value { c.Append(a[0], a[1]); return a[0] })

	for name, read := range map[string]func(c *compiler, container, index *value) *value{
		"keys":   storedKey,
		"values": (*compiler).ValueAt,
		"entries": func(c *compiler, container, index *value) *value {
			return pair(storedKey(c, container, index), c.ValueAt(container, index))
		},
	} {
		lazily := func(c *compiler, a []*value) *value {
			return c.Entries(a[0], func(index *value) *value { return read(c, a[0], index) })
		}
		l.Add("."+name, "d", lazily)
		l.Add("Object."+name, "o", func(c *compiler, a []*value) *value {
			c.Guard(c.Host(subset.Of(subset.Bool), isInOrder, a[0]))
			return c.CollectAll(subset.List, lazily(c, a))
		})
		switch name {
		case "keys":
			l.Add(subset.Iterate+",.keys,.values", "e", lazily)
		case "entries":
			l.Add(subset.Iterate, "d", lazily)
		}
	}
	l.Add("for in", "o", func(c *compiler, a []*value) *value { return c.Apply("Object.keys", a[0]) })
}

// storedKey returns a key, where -0 has become 0.
func storedKey(c *compiler, container, index *value) *value {
	return c.Split(c.KeyAt(container, index), func(key *value) *value {
		if key.Kind == subset.Float {
			return c.Apply("+", key, zero)
		}
		return key
	})
}

// isInOrder says whether an object has no keys that may be indexes, which would come first.
func isInOrder(h *heap, a []item) item {
	return subset.OfBool(!slices.ContainsFunc(h.Scan(a[0]), func(key item) bool { return strings.IndexAny(key.Text, digits) == 0 }))
}
