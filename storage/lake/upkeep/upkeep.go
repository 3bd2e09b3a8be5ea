// Package upkeep keeps an Iceberg table in shape: it compacts its files and manifests, expires its snapshots, and deletes its orphans.
//
// A task assumes nothing of other writers, and may be killed at any point. It writes new files, commits them only if what it read
// still holds, and deletes a file only once the catalog has stopped naming it. The worst that a crash leaves is an orphan.
// The lock keeps tasks from undoing each other's work, and orphan deletion away from a compaction's unfinished files.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
)

// Task is one kind of upkeep, by its name in SQL.
type Task string

// The tasks.
const (
	RewriteDataFiles  Task = "rewrite_data_files"
	RewriteManifests  Task = "rewrite_manifests"
	ExpireSnapshots   Task = "expire_snapshots"
	DeleteOrphanFiles Task = "delete_orphan_files"
)

// Tasks returns every task, in the order in which each profits from those before it.
func Tasks() []Task {
	return []Task{RewriteDataFiles, RewriteManifests, ExpireSnapshots, DeleteOrphanFiles}
}

// requestsAtOnce hides an object store's latency when small files are read or removed.
const requestsAtOnce = 8

// A run is one task's access to its table.
type run struct {
	table    *lake.Table
	files    lake.Files
	settings Settings
}

// Run does a task once, and says in a line what it did. The caller holds the table's Lock, and passes the context that came with it.
func Run(ctx context.Context, t *lake.Table, task Task, settings Settings) (detail string, err error) {
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = sqlerr.From(context.Cause(ctx))
		} else if err != nil {
			err = t.Explain(err)
		}
	}()
	defer sqlerr.Recover(&err)
	current, err := t.Load(ctx)
	if err != nil {
		return "", err
	}
	files, err := filesOf(ctx, current)
	if err != nil {
		return "", err
	}
	r := run{table: t, files: files, settings: settings}
	isDeleting := task == ExpireSnapshots || task == DeleteOrphanFiles
	if err := lake.CheckWritable(current.Location()); err != nil && task != DeleteOrphanFiles {
		return "", err
	}
	if !isDeleting {
		if err := r.checkManifests(ctx, current); err != nil {
			return "", err
		}
	}
	switch {
	case isDeleting && !mayDelete(current):
		return "skipped: the table's gc.enabled is false", nil
	case task == RewriteDataFiles:
		return r.compact(ctx)
	case task == RewriteManifests:
		return r.rewriteManifests(ctx)
	case task == ExpireSnapshots:
		return r.expire(ctx)
	case task == DeleteOrphanFiles:
		return r.deleteOrphans(ctx, current.Location())
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized task %q", task)
}

func filesOf(ctx context.Context, t *table.Table) (lake.Files, error) {
	system, err := t.FS(ctx)
	if err != nil {
		return nil, err
	}
	files, ok := system.(lake.Files)
	if !ok {
		return nil, fmt.Errorf("files at %s cannot be listed and written", t.Location())
	}
	return files, nil
}

// each calls visit on several items at once, and stops at the first error.
func each[T any](ctx context.Context, limit int, items []T, visit func(T) error) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		if stopped.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			return visit(item)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// remove deletes files, and returns how many of them it found.
func (r run) remove(ctx context.Context, paths []string) (int, error) {
	var removed atomic.Int64
	err := each(ctx, requestsAtOnce, paths, func(path string) error {
		err := r.files.Remove(path)
		if err == nil {
			removed.Add(1)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return int(removed.Load()), err
}

// discard deletes files that were never committed. One that stays is only an orphan.
func (r run) discard(ctx context.Context, paths []string) {
	_, _ = r.remove(context.WithoutCancel(ctx), paths)
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }
