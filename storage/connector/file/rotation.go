package file

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// maxCopiesTried bounds the search for a file's copy, since each compressed one is read up to the position.
const maxCopiesTried = 8

// directories finds what rotation has made of files. It lists each directory once.
type directories map[string]*directory

type directory struct {
	files      []entry // in name order
	byIdentity map[identity]entry
}

func (d directories) around(path string) *directory {
	name := filepath.Dir(path)
	if d[name] == nil {
		dir := &directory{byIdentity: map[identity]entry{}}
		siblings, _ := os.ReadDir(name) // a directory that cannot be listed holds no file to find
		for _, sibling := range siblings {
			path := filepath.Join(name, sibling.Name())
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				file := entry{path, info}
				dir.files, dir.byIdentity[file.identity()] = append(dir.files, file), file
			}
		}
		d[name] = dir
	}
	return d[name]
}

// findRenamed looks beside path for the file that once had that name.
func (d directories) findRenamed(path string, id identity) (entry, bool) {
	file, ok := d.around(path).byIdentity[id]
	return file, ok
}

// generations returns the files that are named as rotations of path, the oldest first.
func (d directories) generations(path string) (found []entry) {
	files := d.around(path).files
	first, _ := slices.BinarySearchFunc(files, path, func(file entry, path string) int { return cmp.Compare(file.path, path) })
	for _, file := range files[first:] {
		if !strings.HasPrefix(file.path, path) {
			break
		} else if isGeneration(file.path, path) {
			found = append(found, file)
		}
	}
	// A compressed copy may still be in the making while its original is there.
	all := slices.Clone(found)
	found = slices.DeleteFunc(found, func(file entry) bool {
		original := file.path[:len(file.path)-len(codecOf(file.path))]
		return original != file.path && slices.ContainsFunc(all, func(other entry) bool { return other.path == original })
	})
	slices.SortStableFunc(found, byAge)
	return found
}

func byAge(a, b entry) int { return a.info.ModTime().Compare(b.info.ModTime()) }

// isGeneration reports whether a name is original's with a number or a date after it, as in app.log.1 and app.log-20240501.gz.
func isGeneration(name, original string) bool {
	const separators = ".-_"
	suffix, ok := strings.CutPrefix(name[:len(name)-len(codecOf(name))], original)
	digits := strings.TrimLeft(suffix, separators)
	return ok && digits != "" && digits != suffix && strings.Trim(digits, "0123456789"+separators) == ""
}

// firstName returns the path that a followed file had when its partition was named.
func firstName(partition string) string {
	if i := strings.LastIndex(partition, " ("); i >= 0 && strings.HasSuffix(partition, ")") {
		if _, err := strconv.ParseUint(partition[i+len(" ("):len(partition)-1], 10, 0); err == nil {
			return partition[:i]
		}
	}
	return partition
}

// resumeInCopy looks for a partition's rows in the generations of its file, where rotation that copies and truncates,
// or that compresses, has left them. It returns the cursor that has taken the position, if any. cursorOf returns nil for a file that is in use.
func (d directories) resumeInCopy(partition string, at position, cursorOf func(entry) *cursor) (*cursor, error) {
	copies := d.generations(firstName(partition))
	copies = copies[max(0, len(copies)-maxCopiesTried):]
	slices.Reverse(copies)
	for _, file := range copies {
		c := cursorOf(file)
		if c == nil {
			continue
		}
		if _, err := c.query.formatOf(c.path); err != nil {
			continue
		}
		// A file that cannot be read as the original could is no copy of it.
		if err := c.resume(at); err == nil {
			c.partition = partition
			return c, nil
		} else if !errors.Is(err, errChanged) && !isBadContent(err) {
			return nil, err
		}
	}
	return nil, nil
}

// missedGenerations returns the files that came and went under a followed name while nothing read it: those of
// its generations that are newer than every one that has been resumed. known holds the cursors that there are.
func (d directories) missedGenerations(known map[identity]*cursor) (missed []*cursor) {
	newest := map[string]*cursor{}
	for _, c := range known {
		if name := firstName(c.partition); name != "" {
			if other := newest[name]; other == nil || c.path == name || other.path != name && c.info.ModTime().After(other.info.ModTime()) {
				newest[name] = c
			}
		}
	}
	for name, last := range newest {
		if !isGeneration(last.path, name) {
			continue
		}
		for _, file := range d.generations(name) {
			if _, err := last.query.formatOf(file.path); err == nil && known[file.identity()] == nil && file.info.ModTime().After(last.info.ModTime()) {
				missed = append(missed, newCursor(last.query, name, file))
			}
		}
	}
	return missed
}

// followCopy moves a tail whose file has been truncated on to its copy, if that has more rows, and reports whether it has.
func (f *follower) followCopy(t *tail) (bool, error) {
	if t.at.Offset == 0 {
		return false, nil
	}
	c, err := directories{}.resumeInCopy(t.partition, t.at, func(file entry) *cursor {
		if f.tails[file.identity()] != nil {
			return nil
		}
		return newCursor(f.query, "", file)
	})
	if c == nil || !c.holdsMuch() && c.size == c.at.Offset {
		return false, err
	}
	f.closeTail(t)
	delete(f.tails, t.at.File)
	t.cursor, t.listed, t.rotated, t.expired, t.changed = c, false, true, false, time.Now()
	f.tails[c.at.File], f.successorDue = t, true
	f.enqueue(t)
	return true, nil
}

// chain has each of the tails wait for the older generations of its file.
func chain(tails []*tail) {
	slices.SortStableFunc(tails, func(a, b *tail) int {
		if a.rotated != b.rotated {
			if a.rotated {
				return -1
			}
			return 1
		}
		return a.info.ModTime().Compare(b.info.ModTime())
	})
	last := map[string]*tail{}
	for _, t := range tails {
		name := firstName(t.partition)
		t.after, last[name] = last[name], t
	}
}

// waits reports whether an older generation of the tail's file has yet to be read to its end.
func (t *tail) waits() bool {
	for ; t.after != nil; t.after = t.after.after {
		if t.after.queued {
			return true
		}
	}
	return false
}

func isBadContent(err error) bool { return sqlerr.From(err).Code == sqlerr.BadFileFormat }
