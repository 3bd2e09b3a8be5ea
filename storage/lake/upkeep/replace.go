package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/lake"
)

const (
	commitPatience = 2 * time.Minute
	commitJitter   = 5 * time.Millisecond
)

// A replacement is a commit that changes no row.
type replacement struct {
	// start, unless it is nil, is what the first draft is staged on.
	start *digest
	// stage adds one snapshot to tx, or returns lake.ErrNoChange.
	stage func(current *table.Table, tx *table.Transaction) error
	// holds says whether what was staged is still right, now that other writers have committed.
	holds func(manifests manifestSet) (bool, error)
}

// A manifestSet is the manifests of one snapshot.
type manifestSet []iceberg.ManifestFile

func (r run) manifestsOf(t *table.Table) (manifestSet, error) {
	if t.CurrentSnapshot() == nil {
		return nil, nil
	}
	return lake.Manifests(r.files, t.CurrentSnapshot())
}

// checkManifests fails if one was cut short. The library would rewrite it without the files that are lost, and so for good.
func (r run) checkManifests(ctx context.Context, t *table.Table) error {
	manifests, err := r.manifestsOf(t)
	if err != nil {
		return err
	}
	files := lake.CheckLengths(r.files, manifests...)
	return each(ctx, requestsAtOnce, manifests, func(m iceberg.ManifestFile) error {
		file, err := files.Open(m.FilePath())
		if err != nil {
			return err
		}
		return file.Close()
	})
}

func (s manifestSet) without(others manifestSet) manifestSet {
	paths := make(map[string]bool, len(others))
	for _, m := range others {
		paths[m.FilePath()] = true
	}
	return slices.DeleteFunc(slices.Clone(s), func(m iceberg.ManifestFile) bool { return paths[m.FilePath()] })
}

// covers says whether s has all of others, but for those without live files, which any commit may drop.
func (s manifestSet) covers(others manifestSet) bool {
	return !slices.ContainsFunc(others.without(s), func(m iceberg.ManifestFile) bool { return m.HasAddedFiles() || m.HasExistingFiles() })
}

func (s manifestSet) paths() (paths []string) {
	for _, m := range s {
		paths = append(paths, m.FilePath())
	}
	return paths
}

func (s manifestSet) ofDeletes() manifestSet {
	return slices.DeleteFunc(slices.Clone(s), func(m iceberg.ManifestFile) bool { return m.ManifestContent() == iceberg.ManifestContentData })
}

// A draft is a staged snapshot, as its difference from its parent.
type draft struct {
	parent, snapshot *table.Snapshot
	added, removed   manifestSet
}

// errUncertain marks the failure of a commit that may have taken effect, so that its files must stay.
var errUncertain = errors.New("the commit's outcome is unknown")

// replace commits a replacement. To stage one reads every manifest, and the library does so again after each conflict, so a busy
// writer would always win. Here a draft is kept while it holds, and another attempt costs what an append does: one manifest list.
func (r run) replace(ctx context.Context, change replacement) (err error) {
	var d *draft
	defer func() {
		if d != nil && !errors.Is(err, errUncertain) {
			r.discard(ctx, d.added.paths())
		}
	}()
	var giveUp time.Time
	for giveUp.IsZero() || time.Now().Before(giveUp) {
		if d == nil {
			if d, err = r.draft(ctx, change); errors.Is(err, lake.ErrNoChange) {
				return nil
			} else if err != nil {
				return err
			}
			change.start = nil
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(commitPatience)
		}
		current, err := r.table.Load(ctx)
		if err != nil {
			return err
		}
		manifests, err := r.manifestsOf(current)
		if err != nil {
			return err
		}
		holds := descends(current, d.parent) && manifests.covers(d.removed)
		if holds {
			if holds, err = change.holds(manifests); err != nil {
				return err
			}
		}
		if !holds {
			r.discard(ctx, d.added.paths())
			d = nil
			continue
		}
		if err := r.commit(ctx, current, manifests, d); err == nil {
			d = nil
			return nil
		} else if !errors.Is(err, table.ErrCommitFailed) {
			return err
		}
		if wait.Sleep(ctx, rand.N(commitJitter)) != nil {
			return context.Cause(ctx)
		}
	}
	return sqlerr.New(sqlerr.SerializationFailure, "other writers kept a rewrite from being committed for %s", commitPatience)
}

// descends says whether the table's head is a snapshot or comes of it. The snapshot itself may have expired.
func descends(t *table.Table, from *table.Snapshot) bool {
	for s := t.CurrentSnapshot(); s != nil && s.SequenceNumber >= from.SequenceNumber; s = t.SnapshotByID(*s.ParentSnapshotID) {
		if s.SnapshotID == from.SnapshotID || s.ParentSnapshotID != nil && *s.ParentSnapshotID == from.SnapshotID {
			return true
		}
		if s.ParentSnapshotID == nil {
			break
		}
	}
	return false
}

func (r run) draft(ctx context.Context, change replacement) (*draft, error) {
	start := change.start
	if start == nil {
		latest, err := r.table.Load(ctx)
		if err != nil {
			return nil, err
		}
		start = &digest{of: latest, merged: latest}
	}
	current, tx := start.of, start.merged.NewTransaction()
	if err := change.stage(current, tx); err != nil {
		return nil, err
	}
	staged, err := tx.StagedTable()
	if err != nil {
		return nil, err
	}
	d := &draft{parent: current.CurrentSnapshot(), snapshot: staged.CurrentSnapshot()}
	defer r.discard(ctx, []string{d.snapshot.ManifestList})
	before, err := r.manifestsOf(current)
	if err != nil {
		return nil, err
	}
	after, err := r.manifestsOf(staged.Table)
	if err != nil {
		return nil, err
	}
	d.added, d.removed = after.without(before), before.without(after)
	start.yield(d)
	return d, nil
}

// commit makes a draft the child of the table's head, which has the given manifests.
func (r run) commit(ctx context.Context, current *table.Table, manifests manifestSet, d *draft) error {
	snapshot, err := r.writeSnapshot(current, manifests, d)
	if err != nil {
		return err
	}
	builder, err := table.MetadataBuilderFromBase(current.Metadata(), current.MetadataLocation())
	if err != nil {
		return err
	}
	err = r.table.Apply(ctx, current, table.NewAddSnapshotUpdate(snapshot),
		builder.NewRetainingSnapshotRefUpdate(table.MainBranch, snapshot.SnapshotID, table.BranchRef))
	if err == nil {
		return nil
	}
	// A refusal may answer the repetition of a request that succeeded.
	after, loadErr := r.table.Load(ctx)
	switch {
	case loadErr != nil:
		return fmt.Errorf("%w: %w", errUncertain, loadErr)
	case after.SnapshotByID(snapshot.SnapshotID) != nil:
		return nil
	case !errors.Is(err, table.ErrCommitFailed):
		return fmt.Errorf("%w: %w", errUncertain, err)
	}
	r.discard(ctx, []string{snapshot.ManifestList})
	return err
}

func (r run) writeSnapshot(current *table.Table, manifests manifestSet, d *draft) (*table.Snapshot, error) {
	meta, head, s := current.Metadata(), current.CurrentSnapshot(), *d.snapshot
	s.ParentSnapshotID, s.TimestampMs = &head.SnapshotID, max(time.Now().UnixMilli(), meta.LastUpdatedMillis())
	s.Summary, s.SchemaID = d.summaryAfter(head), &meta.CurrentSchema().ID
	if meta.Version() > 1 {
		s.SequenceNumber = meta.LastSequenceNumber() + 1
	}
	var all manifestSet
	var addedRows int64
	for _, m := range d.added {
		all = append(all, renumbered(m, &s))
	}
	all = append(all, manifests.without(d.removed)...)
	firstRowID := meta.NextRowID()
	if meta.Version() > 2 {
		for _, m := range all {
			if m.ManifestContent() == iceberg.ManifestContentData && m.FirstRowID() == nil {
				addedRows += m.AddedRows() + m.ExistingRows()
			}
		}
		s.FirstRowID, s.AddedRows = &firstRowID, &addedRows
	}
	var list bytes.Buffer
	if err := iceberg.WriteManifestList(meta.Version(), &list, s.SnapshotID, s.ParentSnapshotID, &s.SequenceNumber, firstRowID, all); err != nil {
		return nil, err
	}
	locations, err := current.LocationProvider()
	if err != nil {
		return nil, err
	}
	s.ManifestList = locations.NewMetadataLocation(fmt.Sprintf("snap-%d-0-%s.avro", s.SnapshotID, uuid.New()))
	return &s, lake.WriteManifestList(current, r.files, s.ManifestList, list.Bytes())
}

// renumbered returns a new manifest as one that a snapshot adds, without row IDs assigned.
func renumbered(m iceberg.ManifestFile, s *table.Snapshot) iceberg.ManifestFile {
	return iceberg.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), s.SnapshotID).
		Content(m.ManifestContent()).SequenceNum(s.SequenceNumber, min(m.MinSequenceNum(), s.SequenceNumber)).Partitions(m.Partitions()).
		AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles()).
		AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows()).Build()
}

// summaryAfter moves the draft's totals by as much as the head's differ from its parent's. One that either lacks is unknown.
func (d *draft) summaryAfter(head *table.Snapshot) *table.Summary {
	total := func(s *table.Snapshot, key string) int64 {
		if s.Summary == nil {
			return -1
		}
		return s.Summary.Properties.GetInt64(key, -1)
	}
	properties := maps.Clone(d.snapshot.Summary.Properties)
	for key := range properties {
		if !strings.HasPrefix(key, "total-") {
			continue
		}
		if then, now := total(d.parent, key), total(head, key); then < 0 || now < 0 {
			delete(properties, key)
		} else {
			properties[key] = strconv.FormatInt(total(d.snapshot, key)+now-then, 10)
		}
	}
	return &table.Summary{Operation: table.OpReplace, Properties: properties}
}
