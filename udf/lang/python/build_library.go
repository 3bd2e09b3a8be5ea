package python

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const zoneDir = "/usr/share/zoneinfo"

// leftOut are the parts of the standard library that need what the sandbox lacks, or that only
// develop Python. Without its file, importing one fails with its own name.
var leftOut = strings.Fields(`
	antigravity.py ctypes curses dbm distutils ensurepip idlelib lib2to3 lzma.py msilib pydoc_data site-packages
	shelve.py sqlite3 ssl.py test tkinter turtle.py turtledemo unittest/test venv webbrowser.py`)

// isZone leaves out the machine's own zone, and the copies of all zones with other leap seconds.
func isZone(name string) bool {
	return !slices.Contains([]string{"localtime", "posix", "posixrules", "right"}, name)
}

// compileLibrary puts the standard library and ours in the pack's directory, as bytecode.
func (b *builder) compileLibrary(ctx context.Context) error {
	files := map[string][]byte{}
	wanted := func(name string) bool { return !slices.Contains(leftOut, name) }
	for _, dir := range []string{b.path(cpythonDir, "Lib"), b.path(ownDir, "library")} {
		if err := collect(files, "", dir, wanted); err != nil {
			return err
		}
	}
	for name, content := range files {
		if path.Ext(name) != ".py" {
			continue
		}
		file := b.path(packDir, "lib", name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, content, 0o644); err != nil {
			return err
		}
	}
	_, err := b.run(ctx, packDir, b.python, "-m", "compileall", "-q", "-b", "-d", packMount+"/lib", "--invalidation-mode=unchecked-hash", "lib")
	return err
}

// collect adds the files in dir to files, under a prefix. It skips a file or a directory whose path is not wanted.
func collect(files map[string][]byte, prefix, dir string, wanted func(name string) bool) error {
	tree := os.DirFS(dir)
	return fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && !wanted(name):
			err = fs.SkipDir
		case !entry.IsDir() && wanted(name):
			files[path.Join(prefix, name)], err = fs.ReadFile(tree, name)
		}
		return err
	})
}
