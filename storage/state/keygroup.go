package state

import "github.com/zeebo/xxh3"

const groupBits = 7

// Groups is the number of key groups, and so the most tasks that one operator can have.
const Groups = 1 << groupBits

// Group is a key group.
type Group uint8

// GroupOf returns the group of an encoded key: the top bits of its XXH3-64.
func GroupOf(key []byte) Group { return Group(xxh3.Hash(key) >> (64 - groupBits)) }

// Owner returns which of the given number of tasks owns g.
func (g Group) Owner(tasks int) int { return int(g) * tasks / Groups }

// Share says that a task is one of Tasks that divide the key groups.
type Share struct{ Task, Tasks int }

// Owns reports whether g is in the share.
func (s Share) Owns(g Group) bool { return g.Owner(s.Tasks) == s.Task }

// span returns the groups of the share: those from the first up to the second.
func (s Share) span() (from, to Group) {
	first := func(task int) Group { return Group((task*Groups + s.Tasks - 1) / s.Tasks) }
	return first(s.Task), first(s.Task + 1)
}
