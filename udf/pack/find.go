package pack

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
	"github.com/millrace-sql/millrace/udf/guest"
)

// PathVariable names the environment variable that lists the first directories to look in.
const PathVariable = "MILLRACE_RUNTIMES"

// listedDirs returns those of PathVariable.
func listedDirs() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv(PathVariable)), func(dir string) bool { return dir == "" })
}

// DefaultDir returns where packs are installed: the first directory of PathVariable, or else the user's cache.
func DefaultDir() (string, error) {
	if listed := listedDirs(); len(listed) > 0 {
		return listed[0], nil
	}
	return cacheDir()
}

func cacheDir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "millrace", "runtimes"), err
}

// SearchPath returns the directories in which packs are looked for, in order.
func SearchPath() []string {
	dirs := listedDirs()
	if binary, err := os.Executable(); err == nil {
		// On macOS, it is the link that was run.
		if target, err := filepath.EvalSymlinks(binary); err == nil {
			binary = target
		}
		dirs = append(dirs, filepath.Dir(binary), filepath.Join(filepath.Dir(binary), "runtimes"))
	}
	if cache, err := cacheDir(); err == nil {
		dirs = append(dirs, cache)
	}
	return dirs
}

// Checked is a pack that is whole, and fit for new functions.
type Checked struct {
	guest.Pack
	*archive
	content []byte
}

// installed is a pack in a file.
type installed struct {
	*Checked
	path string
	info fs.FileInfo
}

// Path returns the name of the language's pack in dir.
func (s *Shelf) Path(dir string) string { return filepath.Join(dir, s.spec.Language+".pack") }

// CurrentPack implements guest.Packed.
func (s *Shelf) CurrentPack() (guest.Pack, error) {
	found, remedy, err := s.find()
	if err != nil {
		return guest.Pack{}, sqlerr.From(err).WithHint("Run: %s", remedy)
	}
	return found.Pack, nil
}

// Status implements guest.Dependent.
func (s *Shelf) Status(context.Context) guest.Status {
	found, remedy, err := s.find()
	if err != nil {
		return guest.Status{Remedy: remedy}
	}
	return guest.Status{Found: fmt.Sprintf("%s %s at %s", found.Language, found.Version, found.path)}
}

// find returns the first pack on the search path, or else the command that gets or mends it.
func (s *Shelf) find() (found *installed, remedy string, err error) {
	remedy = "millrace runtime install " + s.spec.Language
	for _, dir := range SearchPath() {
		info, err := os.Stat(s.Path(dir))
		if err != nil {
			continue
		}
		if found, err = s.read(s.Path(dir), info); err != nil {
			if usual, _ := DefaultDir(); dir != usual {
				remedy += " --dir " + shellquote.Join(dir)
			}
		}
		return found, remedy, err
	}
	return nil, remedy, sqlerr.New(sqlerr.UndefinedFile, "the runtime of language %q is not installed", s.spec.Language)
}

// read checks a file, unless it is the one that was read last and has not changed.
func (s *Shelf) read(path string, info fs.FileInfo) (*installed, error) {
	if last := s.current.Load(); last != nil && last.path == path && os.SameFile(last.info, info) &&
		last.info.Size() == info.Size() && last.info.ModTime().Equal(info.ModTime()) {
		return last, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not read the runtime of language %q: %w", s.spec.Language, err)
	}
	checked, err := s.check(path, content)
	if err != nil {
		return nil, err
	}
	found := &installed{Checked: checked, path: path, info: info}
	s.current.Store(found)
	return found, nil
}

func (s *Shelf) check(name string, content []byte) (*Checked, error) {
	digest, err := checkSeal(content)
	if err != nil {
		return nil, damaged(name, err)
	}
	a, err := readArchive(content)
	switch {
	case err != nil:
		return nil, damaged(name, err)
	case a.Language != s.spec.Language:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "runtime pack %s is for language %q, not %q", name, a.Language, s.spec.Language)
	case a.Interface != s.spec.Interface:
		return nil, s.otherInterface(name, a)
	}
	read := func() ([]byte, error) { return content, nil }
	return &Checked{Pack: guest.Pack{Digest: digest, Read: read}, archive: a, content: content}, nil
}

func damaged(name string, err error) error {
	return sqlerr.New(sqlerr.DataCorrupted, "runtime pack %s is damaged: %w", name, err)
}

func (s *Shelf) otherInterface(name string, a *archive) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState,
		"runtime pack %s is for another release of Millrace: it has interface %d, and this release has %d", name, a.Interface, s.spec.Interface)
}

// Verify checks content, and each file in it, before it is installed. name is for errors.
func (s *Shelf) Verify(name string, content []byte) (*Checked, error) {
	checked, err := s.check(name, content)
	if err != nil {
		return nil, err
	}
	if err := checked.checkFiles(); err != nil {
		return nil, damaged(name, err)
	}
	return checked, nil
}

// Installed returns the pack in dir, or nil if there is none that can be used.
func (s *Shelf) Installed(dir string) *Checked {
	if info, err := os.Stat(s.Path(dir)); err == nil {
		if found, err := s.read(s.Path(dir), info); err == nil {
			return found.Checked
		}
	}
	return nil
}

// Install puts a pack in dir. A reader sees either all of it or the one before.
func (s *Shelf) Install(dir string, checked *Checked) error {
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = disk.WriteFile(disk.OS{}, s.Path(dir), checked.content, 0o644)
	}
	if err != nil {
		return sqlerr.New(sqlerr.IOError, "could not install the runtime pack: %w", err)
	}
	return nil
}
