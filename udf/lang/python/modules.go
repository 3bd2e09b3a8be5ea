package python

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
)

const (
	maxModuleBytes = 64 << 20
	maxModuleFiles = 20_000
)

var (
	nativeCode = regexp.MustCompile(`\.(so(\.\d+)*|pyd|dylib|dll)$`)
	// wheelLibrary is where a wheel may keep files that are installed beside its others.
	wheelLibrary = regexp.MustCompile(`^[^/]+\.data/(pure|plat)lib/`)
)

// Attach implements guest.Attacher. It returns a zip of all that the modules option names.
func (*Language) Attach(set *options.Set) ([]byte, error) {
	return options.Get(set, "modules", nil, func(list string) ([]byte, error) {
		m := modules{files: map[string][]byte{}}
		for name := range strings.SplitSeq(list, ",") {
			if err := m.add(strings.TrimSpace(name)); err != nil {
				return nil, err
			}
		}
		return m.zip()
	}), nil
}

// modules gathers files by the paths at which Python will find them.
type modules struct {
	files map[string][]byte
	bytes int
}

func (m *modules) add(name string) error {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return m.addDirectory(name)
	case filepath.Ext(name) == ".py":
		return m.addFile(os.DirFS(filepath.Dir(name)), filepath.Base(name), filepath.Base(name))
	case !info.Mode().IsRegular() || !slices.Contains([]string{".whl", ".zip"}, filepath.Ext(name)):
		return fmt.Errorf("%s is not a directory, a wheel, a zip or a .py file", name)
	}
	wheel, err := zip.OpenReader(name)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer wheel.Close()
	return m.addTree(wheel, name, "")
}

// addDirectory follows no link out of the directory, which would copy a file that the user has not named.
func (m *modules) addDirectory(name string) error {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat("__init__.py"); err == nil {
		return m.addTree(root.FS(), name, filepath.Base(absolute))
	}
	return m.addTree(root.FS(), name, "")
}

func (m *modules) addTree(tree fs.FS, name, under string) error {
	hasCode := false
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		ignored := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__"
		switch {
		case ignored && entry.IsDir():
			return fs.SkipDir
		case ignored || entry.IsDir():
			return nil
		case nativeCode.MatchString(file):
			return fmt.Errorf("%s is native code, and only pure Python runs in the sandbox", file)
		}
		hasCode = hasCode || path.Ext(file) == ".py"
		return m.addFile(tree, file, path.Join(under, wheelLibrary.ReplaceAllString(file, "")))
	})
	if err == nil && !hasCode {
		err = errors.New("it holds no .py file")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (m *modules) addFile(tree fs.FS, name, as string) error {
	if info, err := fs.Stat(tree, name); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	file, err := tree.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(maxModuleBytes-m.bytes+1)))
	if err != nil {
		return err
	}
	if earlier, ok := m.files[as]; ok && !bytes.Equal(earlier, content) {
		return fmt.Errorf("%s is given twice, with different content", as)
	}
	m.files[as], m.bytes = content, m.bytes+len(content)
	if m.bytes > maxModuleBytes || len(m.files) > maxModuleFiles {
		return fmt.Errorf("a function's modules may have at most %d files and %d MB", maxModuleFiles, maxModuleBytes>>20)
	}
	return nil
}

func (m *modules) zip() ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(m.files)) {
		file, err := archive.Create(name)
		if err == nil {
			_, err = file.Write(m.files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
