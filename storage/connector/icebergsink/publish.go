package icebergsink

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
)

// publish makes a commit unless the table has it, and returns the table after that.
func (d destination) publish(ctx context.Context, c *commit) (_ *table.Table, err error) {
	defer sqlerr.Recover(&err)
	var unused []dataFile
	latest, err := d.table.Commit(ctx, func(current *table.Table, tx *table.Transaction) (err error) {
		switch unused = nil; {
		case current.Metadata().TableUUID() != c.UUID:
			return c.errTableGone()
		case c.Ticket.IsPassed(current):
			return lake.ErrNoChange
		case c.Ticket.IsExpired():
			return sqlerr.New(sqlerr.ObjectNotInRequiredState, "a commit to Iceberg table %q has waited so long that its files count as orphans", c.Table)
		}
		if unused, err = d.addSnapshots(ctx, c, current, tx); err != nil {
			return err
		}
		return c.Ticket.Mark(current, tx)
	})
	if errors.Is(err, catalog.ErrNoSuchTable) {
		return nil, c.errTableGone()
	} else if err != nil {
		return nil, d.table.Explain(err)
	}
	for _, file := range unused {
		d.discard(ctx, latest, file.Location)
	}
	return latest, nil
}

func (c *commit) errTableGone() error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "Iceberg table %q, for which the sink's last rows were written, has been dropped or replaced", c.Table).
		WithHint("Point the sink at that very table again, or drop the sink and create it again.")
}

// addSnapshots returns the deletes that it has left out, as there are no rows for them to delete.
func (d destination) addSnapshots(ctx context.Context, c *commit, current *table.Table, tx *table.Transaction) (unused []dataFile, _ error) {
	spec := current.Metadata().PartitionSpecByID(c.Spec)
	if spec == nil {
		return nil, sqlerr.New(sqlerr.ObjectNotInRequiredState, "Iceberg table %q no longer has the partition spec of the sink's last rows", c.Table)
	}
	summary := iceberg.Properties{lake.SinkSummaryKey: d.request.Lineage}
	isEmpty, err := hasNoRows(ctx, current)
	if err != nil {
		return nil, err
	}
	for _, s := range c.Snapshots {
		data, err := entries(s.Data, *spec, current.Schema(), nil)
		if err != nil {
			return nil, err
		}
		var deletes []iceberg.DataFile
		if isEmpty {
			unused = append(unused, s.Deletes...)
		} else if len(s.Deletes) > 0 {
			global, err := unpartitionedSpec(tx)
			if err != nil {
				return nil, err
			}
			if deletes, err = entries(s.Deletes, global, current.Schema(), c.Key); err != nil {
				return nil, err
			}
		}
		switch {
		case len(data)+len(deletes) == 0:
			continue
		case len(deletes) == 0 && current.Metadata().Version() < 3:
			// This merges manifests if the table asks for that, but cannot number the rows of version 3.
			err = tx.AddDataFiles(ctx, data, summary, table.WithoutAutoNameMapping(), table.WithoutDuplicateCheck())
		default:
			err = tx.NewRowDelta(summary).AddRows(data...).AddDeletes(deletes...).Commit(ctx)
		}
		if isEmpty = false; err != nil {
			return nil, err
		}
	}
	return unused, nil
}

// hasNoRows takes the summary only as a hint: a writer that finds no totals there counts on from zero.
func hasNoRows(ctx context.Context, t *table.Table) (bool, error) {
	head := t.CurrentSnapshot()
	if head == nil || head.Summary == nil || head.Summary.Properties["total-data-files"] != "0" {
		return head == nil, nil
	}
	files, err := t.FS(ctx)
	if err != nil {
		return false, err
	}
	manifests, err := head.Manifests(files)
	return !slices.ContainsFunc(manifests, func(m iceberg.ManifestFile) bool {
		return m.ManifestContent() == iceberg.ManifestContentData && (m.HasAddedFiles() || m.HasExistingFiles())
	}), err
}

// unpartitionedSpec returns the spec under which deletes apply to every partition, as they must: a key's
// last row may be in another than its next. If the table lacks that spec, it gets it, and keeps its default.
func unpartitionedSpec(tx *table.Transaction) (spec iceberg.PartitionSpec, _ error) {
	staged, err := tx.StagedTable()
	if err != nil {
		return spec, err
	}
	specs := staged.Metadata().PartitionSpecs()
	if i := slices.IndexFunc(specs, func(s iceberg.PartitionSpec) bool { return s.NumFields() == 0 }); i >= 0 {
		return specs[i], nil
	}
	usual, remove := staged.Spec(), tx.UpdateSpec(true)
	for _, field := range usual.Fields() {
		remove.RemoveField(field.Name)
	}
	if err := remove.Commit(); err != nil {
		return spec, err
	}
	if staged, err = tx.StagedTable(); err != nil {
		return spec, err
	}
	restore := tx.UpdateSpec(true)
	for _, field := range usual.Fields() {
		source, _ := staged.Schema().FindColumnName(field.SourceID())
		restore.AddField(source, field.Transform, field.Name)
	}
	return staged.Spec(), restore.Commit()
}
