// Package spelling finds what a misspelt name was meant to be. Names are
// alike when, case aside, one or two edits turn one into the other.
package spelling

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	// maxName keeps the search quick, whatever the name.
	maxName  = 64
	maxEdits = 2
)

// Alike returns those of known that are like name, the closest first.
func Alike(name string, known []string) []string {
	if len(name) > maxName {
		return nil
	}
	byEdits := make([][]string, min(len(name)/2, maxEdits)+1)
	for _, candidate := range known {
		if edits := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); edits < len(byEdits) {
			byEdits[edits] = append(byEdits[edits], candidate)
		}
	}
	return slices.Concat(byEdits...)
}

// Suggest adds to err the known name that is most like a misspelt one, if any is close.
func Suggest(err *sqlerr.Error, name string, known []string) *sqlerr.Error {
	if alike := Alike(name, known); len(alike) > 0 && alike[0] != name {
		return err.WithHint("Perhaps you meant %q.", alike[0])
	}
	return err
}
