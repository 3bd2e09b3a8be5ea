package upkeep

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/storage/lake"
)

// expire forgets old snapshots, and then deletes the files that only they needed.
func (r run) expire(ctx context.Context) (string, error) {
	// The library would delete by exact paths, and so take a file that a kept snapshot spells otherwise.
	rules := []table.ExpireSnapshotsOpt{table.WithPostCommit(false)}
	if age := r.settings.MaxSnapshotAge; age > 0 {
		rules = append(rules, table.WithOlderThan(age))
	}
	if n := r.settings.RetainLast; n > 0 {
		rules = append(rules, table.WithRetainLast(n))
	}
	var before *table.Table
	var expired []table.Snapshot
	_, err := r.table.Commit(ctx, func(current *table.Table, tx *table.Transaction) error {
		if err := tx.ExpireSnapshots(rules...); err != nil {
			return err
		}
		staged, err := tx.StagedTable()
		if err != nil {
			return err
		}
		before, expired = current, slices.DeleteFunc(slices.Clone(current.Metadata().Snapshots()), func(s table.Snapshot) bool {
			return staged.SnapshotByID(s.SnapshotID) != nil
		})
		if len(expired) == 0 && len(maps.Collect(staged.Metadata().Refs())) == len(maps.Collect(current.Metadata().Refs())) {
			return lake.ErrNoChange
		}
		return nil
	})
	if err != nil || len(expired) == 0 {
		return "no snapshot to expire", err
	}
	after, err := r.table.Load(ctx)
	if err != nil {
		return "", err
	}
	needed, err := r.needed(ctx, after)
	if err != nil {
		return "", err
	}
	unneeded := map[string]struct{}{}
	consider := func(path string) {
		if !needed.has(path) {
			unneeded[path] = struct{}{}
		}
	}
	for _, path := range statistics(before) {
		consider(path)
	}
	if err := r.reach(ctx, expired, needed, consider); err != nil {
		return "", err
	}
	removed, err := r.remove(ctx, slices.Collect(maps.Keys(unneeded)))
	return fmt.Sprintf("expired %s, and deleted %s", count(len(expired), "snapshot"), count(removed, "file")), err
}
