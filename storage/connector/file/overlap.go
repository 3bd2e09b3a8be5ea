package file

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace-sql/millrace/storage/objectstore"
)

// Reads reports whether a source with the given path would read files that are named like name, and
// that lie under dir in levels of directories whose names start with the given prefixes.
func Reads(sourcePath, dir string, prefixes []string, name string) bool {
	pattern, path := levelsOf(sourcePath), levelsOf(dir)
	top := len(path)
	path = append(append(path, prefixes...), name)
	var matches func(p, level int) bool
	matches = func(p, level int) bool {
		switch {
		case p == len(pattern):
			// A plain path stands for all that is visible under it.
			return level == len(path) || !isPattern(sourcePath) && !isHidden(path[level]) && matches(p, level+1)
		case level == len(path):
			return false
		case pattern[p] == "**":
			return matches(p+1, level) || !isHidden(path[level]) && (matches(p, level+1) || matches(p+1, level+1))
		}
		fits, _ := doublestar.Match(pattern[p], path[level]) // a bad pattern reads nothing
		isPrefix := level >= top && level < len(path)-1
		return (pattern[p] == path[level] || fits && !isHidden(path[level]) || isPrefix && strings.HasPrefix(pattern[p], path[level])) && matches(p+1, level+1)
	}
	return matches(0, 0)
}

// isPattern reports whether a path is a glob, and not the name of something that exists.
func isPattern(path string) bool {
	_, err := os.Stat(path)
	return err != nil && isGlob(path)
}

// levelsOf splits an absolute path, with the links resolved in as much of it as exists.
func levelsOf(path string) []string {
	if objectstore.IsURL(path) {
		return strings.FieldsFunc(path, isSlash)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		return append(levelsOf(parent), filepath.Base(path))
	}
	return strings.FieldsFunc(filepath.ToSlash(resolved), isSlash)
}

func isSlash(c rune) bool { return c == '/' }

func isHidden(name string) bool { return name[0] == '.' || name[0] == '_' }
