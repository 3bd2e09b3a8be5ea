package options

import "slices"

// Inferred is an option that no one writes. It tells a format that its columns came
// from a sample, so that it holds the rest of the input to what the sample promised.
type Inferred struct {
	// Guessed has the names of the columns whose types no one has stated.
	Guessed map[string]bool
	// Shown says what the query passes on whole. It is called once the query is planned.
	Shown func() Shown
}

// Shown is how much of a source a query passes on without naming its parts. A key that
// has no column or field would vanish from that unnoticed.
type Shown int

// What a query can show. The values are stored.
const (
	NamedValues Shown = iota
	WholeStructs
	WholeRows
)

// SetInferred marks s as the options of an inferred source, and adds those of settled that it lacks.
func (s *Set) SetInferred(inferred *Inferred, settled map[string]string) {
	s.inferred = inferred
	for name, value := range settled {
		if !slices.ContainsFunc(s.list, func(o Option) bool { return o.Name == name }) {
			s.list = append(s.list, Option{Name: name, Value: value})
			s.settled = append(s.settled, Option{Name: name, Value: value})
		}
	}
}

// Settled returns an option that only inference gives, or "". No one can write it, and no hint lists it.
func (s *Set) Settled(name string) string {
	if i := slices.IndexFunc(s.settled, func(o Option) bool { return o.Name == name }); i >= 0 {
		return s.settled[i].Value
	}
	return ""
}

// Inferred returns nil if the columns are declared.
func (s *Set) Inferred() *Inferred { return s.inferred }

// Invalid reports the first bad value so far.
func (s *Set) Invalid() error { return s.err }
