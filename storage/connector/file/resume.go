package file

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// cursors returns a cursor for each file, at its stored position if it has one.
func (q *query) cursors(files []entry) ([]*cursor, error) {
	stored := map[string]position{}
	for partition, encoded := range q.request.Positions {
		at, err := decodePosition(partition, encoded)
		if err != nil {
			return nil, err
		}
		if lines, counted := q.request.Lines[partition]; counted && at.Lines == unknownLines {
			at.Lines = lines
		}
		stored[partition] = at
	}
	cursors := make([]*cursor, len(files))
	for i, file := range files {
		if _, err := q.formatOf(file.path); err != nil {
			return nil, err
		}
		cursors[i] = newCursor(q, "", file)
	}
	if q.follow {
		return q.resumeRotated(cursors, stored)
	}
	listed := map[string]bool{}
	for _, c := range cursors {
		c.partition, listed[c.path] = c.path, true
		if at, ok := stored[c.path]; ok {
			if err := c.resume(at); errors.Is(err, errChanged) {
				return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "file %q no longer holds the rows that were read from it", c.path).
					WithHint("Restore the file. Only a source with follow = true reads a replaced file from its start.")
			} else if err != nil {
				return nil, err
			}
		}
	}
	for _, path := range slices.Sorted(slices.Values(q.request.Unfinished)) {
		if !listed[path] {
			return nil, sqlerr.New(sqlerr.UndefinedFile, "file %q was removed before it was read to its end", path).WithHint("Restore the file.")
		}
	}
	return cursors, nil
}

// resumeRotated gives each position to the file that it was taken from,
// whatever that is called now. Files that were rotated out of the listing come first.
func (q *query) resumeRotated(listed []*cursor, stored map[string]position) ([]*cursor, error) {
	byIdentity, byPath := map[identity]*cursor{}, map[string]*cursor{}
	for _, c := range listed {
		byIdentity[c.at.File], byPath[c.path] = c, c
	}
	// A file that has been read under two names resumes from the later position.
	partitions := slices.SortedFunc(maps.Keys(stored), func(a, b string) int { return cmp.Compare(stored[b].Offset, stored[a].Offset) })
	taken, dirs := map[string]bool{}, directories{}
	var rotated []*cursor
	finders := []func(partition string, id identity) *cursor{
		func(_ string, id identity) *cursor { return byIdentity[id] },
		func(partition string, id identity) *cursor {
			file, ok := dirs.findRenamed(partition, id)
			if !ok || byIdentity[id] != nil {
				return nil
			}
			byIdentity[id] = newCursor(q, "", file)
			rotated = append(rotated, byIdentity[id])
			return byIdentity[id]
		},
		func(partition string, _ identity) *cursor { return byPath[partition] }, // a copy of the file
	}
	for _, find := range finders {
		for _, partition := range partitions {
			if taken[partition] {
				continue
			}
			c := find(partition, stored[partition].File)
			if c == nil || c.partition != "" {
				continue
			}
			if err := c.resume(stored[partition]); err == nil {
				c.partition, taken[partition] = partition, true
			} else if !errors.Is(err, errChanged) {
				return nil, err
			}
		}
	}
	for _, c := range listed {
		if c.partition == "" {
			c.partition = freeName(c.path, taken)
		}
	}
	return append(slices.DeleteFunc(rotated, func(c *cursor) bool { return c.partition == "" }), listed...), nil
}

// isNameOf reports whether freeName could have given the partition's name to the file at path.
func isNameOf(partition, path string) bool {
	return partition == path || strings.HasPrefix(partition, path+" (")
}

// freeName takes a partition name for the file at path. A renamed file keeps its
// name, and with it its stored position, so its successor may need another.
func freeName(path string, taken map[string]bool) string {
	name := path
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s (%d)", path, n)
	}
	taken[name] = true
	return name
}
