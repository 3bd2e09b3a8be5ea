package upkeep

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/storage/lake"
)

// rewriteManifests merges small manifests of data files.
func (r run) rewriteManifests(ctx context.Context) (string, error) {
	var result *table.RewriteManifestsResult
	err := r.replace(ctx, replacement{
		stage: func(_ *table.Table, tx *table.Transaction) (err error) {
			result, err = tx.RewriteManifests(ctx, table.WithManifestTargetSize(r.settings.TargetManifestSize))
			if err == nil && result.IsNoOp() {
				return lake.ErrNoChange
			}
			return err
		},
		holds: func(manifestSet) (bool, error) { return true, nil },
	})
	if err != nil || result.IsNoOp() {
		return "no manifests to merge", err
	}
	return fmt.Sprintf("rewrote %s into %d", count(len(result.RewrittenManifests), "manifest"), len(result.AddedManifests)), nil
}
