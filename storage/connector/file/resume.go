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

// storedPositions returns the positions of the request, by partition.
func (q *query) storedPositions() (map[string]position, error) {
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
	return stored, nil
}

func (q *query) unfinishedNames() map[string]bool {
	names := map[string]bool{}
	for _, name := range q.request.Unfinished {
		names[name] = true
	}
	return names
}

// cursors returns a cursor for each file, at its stored position if it has one.
func (q *query) cursors(files []entry) ([]*cursor, error) {
	stored, err := q.storedPositions()
	if err != nil {
		return nil, err
	}
	cursors := make([]*cursor, len(files))
	for i, file := range files {
		if _, err := q.formatOf(file.path); err != nil {
			return nil, err
		}
		cursors[i] = newCursor(q, "", file)
	}
	if q.mayGrow() {
		return q.resumeRotated(cursors, stored)
	}
	listed, unfinished := map[string]bool{}, q.unfinishedNames()
	for _, c := range cursors {
		c.partition, listed[c.path] = c.path, true
		if at, ok := stored[c.path]; ok {
			c.done = q.remote != nil && at.File == c.at.File && !unfinished[c.path]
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
	cursorOf := func(file entry) *cursor {
		id := file.identity()
		if byIdentity[id] == nil {
			byIdentity[id] = newCursor(q, "", file)
			rotated = append(rotated, byIdentity[id])
		}
		return byIdentity[id]
	}
	finders := []func(partition string, id identity) *cursor{
		func(_ string, id identity) *cursor { return byIdentity[id] },
		func(partition string, id identity) *cursor {
			if file, ok := dirs.findRenamed(partition, id); ok && byIdentity[id] == nil {
				return cursorOf(file)
			}
			return nil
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
	for _, partition := range partitions {
		if taken[partition] {
			continue
		}
		c, err := dirs.resumeInCopy(partition, stored[partition], func(file entry) *cursor {
			if c := cursorOf(file); c.partition == "" {
				return c
			}
			return nil
		})
		if taken[partition] = c != nil; err != nil {
			return nil, err
		}
	}
	rotated = slices.DeleteFunc(rotated, func(c *cursor) bool {
		if c.partition == "" {
			delete(byIdentity, c.at.File)
		}
		return c.partition == ""
	})
	missed := dirs.missedGenerations(byIdentity)
	for _, c := range listed {
		if c.partition == "" {
			c.partition = freeName(c.path, taken)
		}
	}
	for _, c := range missed {
		c.partition = freeName(c.partition, taken)
	}
	return slices.Concat(rotated, missed, listed), nil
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
