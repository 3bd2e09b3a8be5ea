package options

import "slices"

// ForKey calls read with the options of s as they apply to the keys of messages, which have the given format.
func (s *Set) ForKey(format string, read func(*Set)) {
	others := slices.DeleteFunc(slices.Clone(s.list), func(o Option) bool { return o.Name == "format" })
	forKey := &Set{list: append(others, Option{Name: "format", Value: format}), resolve: s.resolve, isForKey: true}
	read(forKey)
	s.known = append(s.known, forKey.known...)
	s.fail(forKey.err)
}

// IsForKey reports whether s comes from ForKey.
func (s *Set) IsForKey() bool { return s.isForKey }
