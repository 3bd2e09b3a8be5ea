package upkeep

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/storage/lake"
)

// A nameSet knows files by the last part of their paths, which writers make unique. The rest has too many spellings
// to compare safely: file: with one or three slashes, s3a, escapes, links and mounts. A mistake here only spares a file.
type nameSet map[string]struct{}

func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// nameOf undoes every layer of escapes, since a file's own name may look escaped.
func nameOf(path string) string {
	name := baseName(path)
	for {
		plain, err := url.PathUnescape(name)
		if err != nil || plain == name {
			return name
		}
		name = plain
	}
}

func (s nameSet) add(path string) { s[strings.Clone(nameOf(path))] = struct{}{} }

func (s nameSet) has(path string) bool {
	_, ok := s[nameOf(path)]
	return ok
}

// needed returns every file that a table's metadata leads to.
func (r run) needed(ctx context.Context, t *table.Table) (nameSet, error) {
	names := nameSet{}
	names.add(t.MetadataLocation())
	for earlier := range t.Metadata().PreviousFiles() {
		names.add(earlier.MetadataFile)
	}
	for _, path := range statistics(t) {
		names.add(path)
	}
	return names, r.reach(ctx, t.Metadata().Snapshots(), nil, names.add)
}

func statistics(t *table.Table) (paths []string) {
	for file := range t.Metadata().Statistics() {
		paths = append(paths, file.StatisticsPath)
	}
	for file := range t.Metadata().PartitionStatistics() {
		paths = append(paths, file.StatisticsPath)
	}
	return paths
}

// reach visits the manifest lists, manifests and live files of some snapshots, apart from the manifests in skip and their files.
func (r run) reach(ctx context.Context, snapshots []table.Snapshot, skip nameSet, visit func(path string)) error {
	var mu sync.Mutex
	manifests := map[string]iceberg.ManifestFile{}
	err := each(ctx, requestsAtOnce, snapshots, func(s table.Snapshot) error {
		list, err := lake.Manifests(r.files, &s)
		mu.Lock()
		defer mu.Unlock()
		if s.ManifestList != "" {
			visit(s.ManifestList)
		}
		for _, m := range list {
			if _, isSeen := manifests[m.FilePath()]; !isSeen && !skip.has(m.FilePath()) {
				manifests[m.FilePath()] = m
				visit(m.FilePath())
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.entries(ctx, slices.Collect(maps.Values(manifests)), func(e iceberg.ManifestEntry) { visit(e.DataFile().FilePath()) })
}

// entries visits the live entries of some manifests, one at a time, in no order.
func (r run) entries(ctx context.Context, manifests []iceberg.ManifestFile, visit func(iceberg.ManifestEntry)) error {
	var mu sync.Mutex
	return each(ctx, requestsAtOnce, manifests, func(m iceberg.ManifestFile) error {
		for entry, err := range m.Entries(lake.CheckLengths(r.files, m), true) {
			if err != nil {
				return err
			}
			mu.Lock()
			visit(entry)
			mu.Unlock()
		}
		return nil
	})
}
