package filesink

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/disk"
)

// parallelSyncs lets the file system gather several syncs into one write of its journal.
const parallelSyncs = 8

// checkpoint implements connector.Prepared.
type checkpoint struct {
	manifest
	request     connector.SinkRequest
	unsynced    []string
	hasNewNames bool
}

func (c *checkpoint) Sync(context.Context) ([]byte, error) {
	if c.hasNewNames {
		c.unsynced = append(c.unsynced, c.Dir)
	}
	if err := syncAll(c.request.Files, c.unsynced); err != nil {
		return nil, writeError(c.Dir, err)
	}
	return json.Marshal(c.manifest)
}

func (c *checkpoint) Publish(context.Context) error {
	complete := slices.DeleteFunc(slices.Clone(c.Files), func(e entry) bool { return !e.Complete })
	if len(complete) == 0 {
		return nil
	}
	for _, e := range complete {
		if _, err := c.request.Files.Stat(c.stagedPath(e)); err != nil {
			return writeError(c.Dir, err)
		}
	}
	rest := c.manifest
	rest.Files = slices.DeleteFunc(slices.Clone(c.Files), func(e entry) bool { return e.Complete })
	return writeError(c.Dir, rest.settle(c.request, func() error { return c.publish(c.request.Files, complete, nil) }))
}

// settle has publish rename files, and then commits m, which no longer names them. The receipt stands for them in between.
func (m *manifest) settle(request connector.SinkRequest, publish func() error) error {
	files := request.Files
	if err := use(files, m.receiptPath(), os.O_WRONLY|os.O_CREATE, func(disk.File) error { return disk.SyncDir(files, m.Dir) }); err != nil {
		return err
	}
	if err := publish(); err != nil {
		return err
	}
	state, _ := json.Marshal(m) // its fields cannot fail
	if err := request.Amend(state); err != nil {
		return err
	}
	return files.Remove(m.receiptPath())
}

func syncAll(files disk.FS, paths []string) error {
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for _, path := range paths {
		group.Go(func() error { return use(files, path, os.O_RDONLY, disk.File.Sync) })
	}
	return group.Wait()
}

// publish gives the staged files their names. It makes those durable, and those of the renamed files, which an earlier run gave.
func (m *manifest) publish(files disk.FS, staged, renamed []entry) error {
	if len(staged)+len(renamed) == 0 {
		return nil
	}
	partitions, parents := map[string]bool{}, map[string]bool{}
	for _, e := range slices.Concat(staged, renamed) {
		if err := m.makePartition(files, e.Partition, partitions, parents); err != nil {
			return err
		}
	}
	// A file must not leave the top for a directory that a crash could lose.
	if err := syncAll(files, slices.Sorted(maps.Keys(parents))); err != nil {
		return err
	}
	for _, e := range staged {
		path := m.publishedPath(e)
		if err := files.RenameNew(m.stagedPath(e), path); errors.Is(err, fs.ErrExist) {
			return nameTaken(path)
		} else if err != nil {
			return err
		}
	}
	if err := syncAll(files, slices.Sorted(maps.Keys(partitions))); err != nil {
		return err
	}
	return disk.SyncDir(files, m.Dir)
}

func nameTaken(path string) error {
	return sqlerr.New(sqlerr.ObjectInUse, "could not publish %q: a file of that name exists", path).
		WithHint("A sink replaces no file. Move that one away, and resume the sink.")
}

// makePartition makes the levels of a partition that are not in made yet, and notes their parents. It never makes the sink's own directory.
func (m *manifest) makePartition(files disk.FS, partition string, made, parents map[string]bool) error {
	path := filepath.Join(m.Dir, partition)
	if path == m.Dir || made[path] {
		return nil
	}
	if err := m.makePartition(files, filepath.Dir(partition), made, parents); err != nil {
		return err
	}
	made[path], parents[filepath.Dir(path)] = true, true
	if err := files.Mkdir(path, directoryMode); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// use opens a file, hands it to do, and closes it.
func use(files disk.FS, path string, flag int, do func(disk.File) error) error {
	file, err := files.OpenFile(path, flag, fileMode)
	if err != nil {
		return err
	}
	err = do(file)
	return cmp.Or(err, file.Close())
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
