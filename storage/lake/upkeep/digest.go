package upkeep

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// A digest is made of a snapshot with at least manyManifests that are smaller than smallManifest.
const manyManifests, smallManifest = 16, 64 << 10

// A digest is a table as it would be with its small manifests merged, which is never committed as such. Opening a manifest
// costs more than a small data file does, and to plan and stage a compaction opens each three times. On a digest, that is once.
type digest struct {
	of, merged *table.Table
	// scratch is the files of merged that no draft has adopted.
	scratch []string
}

func (r run) newDigest(ctx context.Context, t *table.Table, manifests manifestSet) (*digest, error) {
	isSmall := func(m iceberg.ManifestFile) bool { return m.Length() < smallManifest }
	small := slices.DeleteFunc(slices.Clone(manifests), func(m iceberg.ManifestFile) bool { return !isSmall(m) })
	d := &digest{of: t, merged: t}
	// In version 3, staging would hand out row IDs that no commit reserves.
	if len(small) < manyManifests || t.Metadata().Version() > 2 {
		return d, nil
	}
	tx := t.NewTransaction()
	result, err := tx.RewriteManifests(ctx, table.WithRewriteManifestPredicate(isSmall), table.WithManifestTargetSize(r.settings.TargetManifestSize))
	if err != nil || result.IsNoOp() {
		return d, err
	}
	staged, err := tx.StagedTable()
	if err != nil {
		return nil, err
	}
	d.merged, d.scratch = staged.Table, append(manifestSet(result.AddedManifests).paths(), staged.CurrentSnapshot().ManifestList)
	return d, nil
}

// yield leaves to a draft the manifests that it has kept.
func (d *digest) yield(to *draft) {
	kept := to.added.paths()
	d.scratch = slices.DeleteFunc(d.scratch, func(path string) bool { return slices.Contains(kept, path) })
}
