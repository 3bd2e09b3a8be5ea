// Package options reads the name = value pairs of a WITH clause.
package options

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Option is one pair, as written.
type Option struct {
	Name, Value string
	Pos         sqlerr.Pos
	// IsSecret says that Value is the name of a secret.
	IsSecret bool
}

// Set hands options to the code that knows them. A getter that meets a bad
// value returns its fallback, and Err reports the fault.
type Set struct {
	list     []Option
	known    []string
	err      error
	resolve  Resolver
	inferred *Inferred
	// settled has the options of list that inference has added.
	settled []Option
	// substituted has, by an option's name, the choice that Substitute adds to it.
	substituted map[string]string
	isForKey    bool
	// plainFlag and secretFlag are empty for options that were written in SQL.
	plainFlag, secretFlag string
}

// NewSet returns a set of the given options.
func NewSet(list []Option) *Set {
	s := &Set{list: list}
	for i, o := range list {
		if slices.ContainsFunc(list[:i], func(earlier Option) bool { return earlier.Name == o.Name }) {
			s.err = sqlerr.New(sqlerr.SyntaxError, "option %q is given more than once", o.Name).At(o.Pos)
		}
	}
	return s
}

// Get returns the named option as parse reads it, or fallback if it is absent.
// An error from parse completes the sentence "invalid value ... for option ...:".
func Get[T any](s *Set, name string, fallback T, parse func(string) (T, error)) T {
	s.known = append(s.known, name)
	i := slices.IndexFunc(s.list, func(o Option) bool { return o.Name == name })
	if i < 0 {
		return fallback
	}
	if s.list[i].IsSecret {
		s.fail(s.misplacedSecret(s.list[i]))
		return fallback
	}
	value, err := parse(s.list[i].Value)
	if err == nil {
		return value
	}
	s.fail(sqlerr.New(sqlerr.InvalidParameterValue, "invalid value %q for option %q: %v", s.list[i].Value, name, err).At(s.list[i].Pos))
	return fallback
}

// fail keeps the first fault.
func (s *Set) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// String returns an option of any text.
func (s *Set) String(name, fallback string) string {
	return Get(s, name, fallback, func(v string) (string, error) { return v, nil })
}

// synonymOf returns the choice that other systems spell as word, or "".
func synonymOf(word string) string {
	switch word {
	case "t", "on", "yes", "1":
		return "true"
	case "f", "off", "no", "0":
		return "false"
	case "ndjson", "jsonl":
		return "json"
	case "uncompressed":
		return "none"
	}
	return ""
}

// Choice returns an option that is one of the given lower-case words, or a usual synonym of one.
func (s *Set) Choice(name, fallback string, choices ...string) string {
	return Get(s, name, fallback, func(v string) (string, error) {
		if v = strings.ToLower(v); slices.Contains(choices, v) {
			return v, nil
		}
		if choice := synonymOf(v); choice != "" && slices.Contains(choices, choice) {
			return choice, nil
		}
		if more, ok := s.substituted[name]; ok {
			choices = append(slices.Clip(choices), more)
		}
		return "", fmt.Errorf("expected one of %s", strings.Join(choices, ", "))
	})
}

// Substitute adds a choice to an option that other code reads, and reports whether it was made. If so, that code sees another in its place.
func (s *Set) Substitute(name, choice, another string) bool {
	if s.substituted == nil {
		s.substituted = map[string]string{}
	}
	s.substituted[name] = choice
	i := slices.IndexFunc(s.list, func(o Option) bool { return o.Name == name && !o.IsSecret && strings.EqualFold(o.Value, choice) })
	if i >= 0 {
		s.list = slices.Clone(s.list)
		s.list[i].Value = another
	}
	return i >= 0
}

// Bool returns an option that is true or false.
func (s *Set) Bool(name string, fallback bool) bool {
	return s.Choice(name, fmt.Sprint(fallback), "true", "false") == "true"
}

// maxDurationDays is well within what a time.Duration holds.
const maxDurationDays = 100 * 365

// Duration returns an option that is a positive length of time, such as '200ms' or '5 seconds'.
func (s *Set) Duration(name string, fallback time.Duration) time.Duration {
	return Get(s, name, fallback, func(v string) (time.Duration, error) {
		// An interval takes every spelling that SQL has; a month is then 30 days. A bare number has no unit to go by.
		span, err := datetime.ParseInterval(v)
		days, micros := span.Span()
		d := time.Duration(days*datetime.Day+micros) * time.Microsecond
		if _, notNumber := strconv.ParseFloat(v, 64); notNumber == nil || days < 0 || days > maxDurationDays {
			d = 0
		}
		if err != nil || d <= 0 {
			return 0, errors.New("expected a positive duration, such as '200ms' or '5 seconds'")
		}
		return d, nil
	})
}

var binaryUnits = strings.NewReplacer("kb", "kib", "mb", "mib", "gb", "gib", "tb", "tib")

// ParseSize reads a number of bytes such as 256MB. As in PostgreSQL, a kB is 1024 bytes.
func ParseSize(text string) (uint64, error) {
	size, err := humanize.ParseBytes(binaryUnits.Replace(strings.ToLower(text)))
	if err != nil {
		return 0, errors.New("expected a size, such as '256MB'")
	}
	return size, nil
}

// Err reports the first bad value, or else the first option that nothing asked for.
func (s *Set) Err() error {
	if s.err != nil {
		return s.err
	}
	for _, o := range s.list {
		if !slices.Contains(s.known, o.Name) && !slices.Contains(s.settled, o) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized option %q", o.Name).At(o.Pos).
				WithHint("The options here are: %s.", cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(s.known))), ", "), "none"))
		}
	}
	return nil
}

// Between returns a parser, for Get, of the whole numbers in a range.
func Between(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("expected a whole number from %d to %d", least, most)
		}
		return n, nil
	}
}
