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
}

// Set hands options to the code that knows them. A getter that meets a bad
// value returns its fallback, and Err reports the fault.
type Set struct {
	list  []Option
	known []string
	err   error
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
	value, err := parse(s.list[i].Value)
	if err == nil {
		return value
	}
	if s.err == nil {
		s.err = sqlerr.New(sqlerr.InvalidParameterValue, "invalid value %q for option %q: %v",
			s.list[i].Value, name, err).At(s.list[i].Pos)
	}
	return fallback
}

// String returns an option of any text.
func (s *Set) String(name, fallback string) string {
	return Get(s, name, fallback, func(v string) (string, error) { return v, nil })
}

// Choice returns an option that is one of the given lower-case words.
func (s *Set) Choice(name, fallback string, choices ...string) string {
	return Get(s, name, fallback, func(v string) (string, error) {
		if v = strings.ToLower(v); slices.Contains(choices, v) {
			return v, nil
		}
		return "", fmt.Errorf("expected one of %s", strings.Join(choices, ", "))
	})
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
		if !slices.Contains(s.known, o.Name) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized option %q", o.Name).At(o.Pos).
				WithHint("The options here are: %s.", cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(s.known))), ", "), "none"))
		}
	}
	return nil
}
