package jsonb

import (
	"iter"
)

// Kind is the type of a JSON value.
type Kind uint8

// The kinds, in the order in which they sort.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

// String returns the name that jsonb_typeof gives.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// KindOf returns the type of v.
func KindOf(v string) Kind {
	switch v[0] {
	case 'n':
		return Null
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// Text returns a string's characters, and any other value as it is.
func Text(v string) string {
	if KindOf(v) != String {
		return v
	}
	text, _, _ := cutString(v[1:]) // a canonical string is well-formed
	return text
}

// closingQuote returns where the string that opens at s[i] ends.
func closingQuote(s string, i int) int {
	for i++; s[i] != '"'; i++ {
		if s[i] == '\\' {
			i++
		}
	}
	return i
}

var isStructural = [256]bool{'"': true, '[': true, '{': true, ']': true, '}': true, ',': true}

// cutItem splits the inside of an array or an object after its first item.
func cutItem(list string) (item, rest string) {
	depth := 0
	for i := 0; i < len(list); i++ {
		if !isStructural[list[i]] {
			continue
		}
		switch list[i] {
		case '"':
			i = closingQuote(list, i)
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case ',':
			if depth == 0 {
				return list[:i], list[i+len(separator):]
			}
		}
	}
	return list, ""
}

// inside returns an array or an object without its brackets, and a scalar as it is.
func inside(v string) string {
	if KindOf(v) < Array {
		return v
	}
	return v[1 : len(v)-1]
}

// items yields the elements of an array, or each "key": value of an object.
// As in PostgreSQL, a scalar behaves as an array of itself.
func items(v string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := inside(v); rest != ""; {
			var item string
			if item, rest = cutItem(rest); !yield(item) {
				return
			}
		}
	}
}

// Cursor steps through an array or an object. The zero Cursor is at its end.
type Cursor struct{ rest string }

// Enter returns a cursor at the start of an array or an object.
func Enter(v string) Cursor { return Cursor{inside(v)} }

// Element returns the next element of an array.
func (c *Cursor) Element() (element string, ok bool) {
	element, c.rest = cutItem(c.rest)
	return element, element != ""
}

// Member returns the next key and value of an object.
func (c *Cursor) Member() (key, value string, ok bool) {
	item, ok := c.Element()
	if ok {
		key, value = splitMember(item)
	}
	return key, value, ok
}

func splitMember(item string) (key, value string) {
	if end := 1 + plainLength(item[1:]); item[end] == '"' {
		return item[1:end], item[end+1+len(colon):]
	}
	end := closingQuote(item, 0) + 1
	return Text(item[:end]), item[end+len(colon):]
}

// Len returns the number of elements of an array, or of keys of an object.
func Len(v string) int {
	n := 0
	for range items(v) {
		n++
	}
	return n
}

// Field returns the value of a key, if v is an object that has it.
func Field(v, key string) (string, bool) {
	if KindOf(v) != Object {
		return "", false
	}
	for rest := inside(v); rest != ""; {
		var name, value string
		if name, rest = splitMember(rest); len(name) > len(key) {
			break // the keys are sorted by length
		}
		if value, rest = cutItem(rest); name == key {
			return value, true
		}
	}
	return "", false
}

// Element returns an array's element, counted from 0, or from the end when negative.
func Element(v string, index int) (string, bool) {
	if KindOf(v) == Object {
		return "", false
	}
	if index < 0 {
		index += Len(v)
	}
	for item := range items(v) {
		if index == 0 {
			return item, true
		}
		index--
	}
	return "", false
}

// Step follows one step of a path: a key of an object, or an index of an array in decimal.
func Step(v, step string) (string, bool) {
	if KindOf(v) != Array {
		return Field(v, step)
	}
	index, err := parseIndex(step)
	if err != nil {
		return "", false
	}
	return Element(v, index)
}

// named reports whether an item of a container of the given kind has name as its key or is that string.
func named(container Kind, item, name string) bool {
	if container == Object {
		key, _ := splitMember(item)
		return key == name
	}
	return KindOf(item) == String && Text(item) == name
}

// Has reports whether name is a key of an object, a string in an array, or v itself.
func Has(v, name string) bool {
	for item := range items(v) {
		if named(KindOf(v), item, name) {
			return true
		}
	}
	return false
}

// Contains reports whether all of part's structure and values are found in whole.
func Contains(whole, part string) bool {
	if KindOf(whole) == Array && KindOf(part) < Array {
		return anyContains(whole, part)
	}
	return contains(whole, part)
}

func contains(whole, part string) bool {
	kind := KindOf(part)
	switch {
	case KindOf(whole) != kind:
		return false
	case kind < Array:
		return whole == part || kind == Number && Compare(whole, part) == 0
	}
	for item := range items(part) {
		if kind == Array {
			if !anyContains(whole, item) {
				return false
			}
			continue
		}
		key, value := splitMember(item)
		if found, ok := Field(whole, key); !ok || !contains(found, value) {
			return false
		}
	}
	return true
}

func anyContains(array, part string) bool {
	for element := range items(array) {
		if contains(element, part) {
			return true
		}
	}
	return false
}
