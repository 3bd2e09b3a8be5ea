package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/lake"
)

const (
	// commitGrace is the time that any writer gets to commit a file, however low min_orphan_age is.
	commitGrace = 2 * time.Second
	// sinkGrace is the time that a sink with pending files gets to commit its manifests, whose names do not tell their owner.
	sinkGrace = time.Hour
)

// A listed file lies below the table's location.
type listed struct {
	path     string
	relative string // to the location, with slashes
	size     int64
	modified time.Time
}

// deleteOrphans deletes old files that the table does not lead to. It lists before it loads,
// so a file that is committed meanwhile is either known or too young.
func (r run) deleteOrphans(ctx context.Context, location string) (string, error) {
	began := time.Now()
	files, err := r.list(location)
	if err != nil {
		return "", err
	}
	cutoff := began.Add(-cmp.Or(r.settings.MinOrphanAge, defaultOrphanAge))
	current, unknown, err := r.unknown(ctx, files)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(unknown, func(f listed) bool { return f.modified.Before(cutoff) && began.Sub(f.modified) < commitGrace }) {
		if wait.Sleep(ctx, commitGrace-time.Since(began)) != nil {
			return "", context.Cause(ctx)
		}
		if current, unknown, err = r.unknown(ctx, unknown); err != nil {
			return "", err
		}
	}
	isSinkBusy := slices.ContainsFunc(unknown, func(f listed) bool { return lake.IsPending(current, f.path) })
	var orphans []string
	var size int64
	for _, f := range unknown {
		mayBeSinks := isSinkBusy && began.Sub(f.modified) < sinkGrace && (isMetadata(f) || path.Ext(f.relative) == ".avro")
		if f.modified.Before(cutoff) && !mayBeSinks && !lake.IsPending(current, f.path) {
			orphans, size = append(orphans, f.path), size+f.size
		}
	}
	if len(orphans) == 0 {
		return "no orphan files", nil
	}
	if other, err := r.findOtherTable(ctx, current, unknown); err != nil || other != "" {
		return fmt.Sprintf("skipped: the location also holds another table, or a dropped one (%s)", other), err
	}
	removed, err := r.remove(ctx, orphans)
	return fmt.Sprintf("deleted %s (%s)", count(removed, "orphan file"), humanize.IBytes(uint64(size))), err
}

// unknown loads the table, and returns those of the files that it does not lead to.
func (r run) unknown(ctx context.Context, files []listed) (*table.Table, []listed, error) {
	current, err := r.table.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	needed, err := r.needed(ctx, current)
	return current, slices.DeleteFunc(files, func(f listed) bool { return needed.has(f.path) }), err
}

// list returns the files below a location that can be the table's own.
func (r run) list(location string) ([]listed, error) {
	root := strings.TrimSuffix(location, "/") + "/"
	var files []listed
	foreign := map[string]bool{} // folders
	err := walk(r.files, root, func(name string, info fs.FileInfo) {
		relative := strings.TrimPrefix(name, root)
		f := listed{path: name, relative: relative, size: info.Size(), modified: info.ModTime()}
		if folder := path.Dir(relative); isMetadata(f) && path.Base(folder) == "metadata" && folder != "metadata" {
			foreign[path.Dir(folder)] = true
		}
		if !isHidden(relative) && !r.isCatalogs(f) {
			files = append(files, f)
		}
	})
	return slices.DeleteFunc(files, func(f listed) bool {
		for folder := path.Dir(f.relative); folder != "." && folder != "/"; folder = path.Dir(folder) {
			if foreign[folder] {
				return true
			}
		}
		return false
	}), err
}

// isHidden follows Hadoop's rule, by which a partition's folder is visible whatever its column's name.
func isHidden(relative string) bool {
	parts := strings.Split(relative, "/")
	for i, part := range parts {
		isPartition := i < len(parts)-1 && strings.Contains(part, "=")
		if !isPartition && (strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_")) {
			return true
		}
	}
	return false
}

// isCatalogs says whether a file is a catalog's own: Hadoop's pointer to the metadata, or SQLite's file and its journals.
func (r run) isCatalogs(f listed) bool {
	database := r.table.CatalogFile()
	return f.relative == "metadata/version-hint.text" || database != "" && strings.HasPrefix(baseName(f.path), filepath.Base(database))
}

func isMetadata(f listed) bool {
	return strings.HasSuffix(f.relative, ".metadata.json") || strings.HasSuffix(f.relative, ".metadata.json.gz")
}

// walk visits the regular files below a folder. Those that vanish meanwhile are no fault, nor is a missing folder.
func walk(files lake.Files, folder string, visit func(name string, info fs.FileInfo)) error {
	err := files.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				visit(name, info)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
