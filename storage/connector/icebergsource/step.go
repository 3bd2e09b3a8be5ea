package icebergsource

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
)

// version is the table as it was loaded once, for one query. It is immutable.
type version struct {
	*source
	*binding
	connection *lake.Table
	loaded     *table.Table
	files      iceio.IO
	fields     map[int]iceberg.NestedField
	// mapping gives IDs to the columns of files that were not written for Iceberg.
	mapping iceberg.NameMapping
}

// step is the work of reading a snapshot or a commit.
type step struct {
	*version
	// start is the position.After of the places within it.
	start, end lake.Position
	pieces     []piece
	// rewritten are added files. Their rows replace those with their keys, so a delete of such a key is left out.
	rewritten []piece
}

// piece is the rows of a file that survive some delete files.
type piece struct {
	rank
	file     iceberg.DataFile
	survives []iceberg.DataFile
	// succumbs, unless it is empty, narrows the piece to the rows that one of these files deletes.
	succumbs []iceberg.DataFile
}

// maxRewrittenRows bounds the keys that are held to tell a rewritten row from a deleted one.
const maxRewrittenRows = 4 << 20

// plan returns a piece for each data file of a snapshot that may have rows which meet a filter.
func (v *version) plan(ctx context.Context, snapshot int64, filter iceberg.BooleanExpression) (pieces []piece, _ error) {
	manifests, err := lake.Manifests(v.files, v.loaded.SnapshotByID(snapshot))
	if err != nil {
		return nil, v.connection.Explain(err)
	}
	pieces, err = v.scan(ctx, snapshot, manifests, filter)
	hasDeletes := slices.ContainsFunc(manifests, func(m iceberg.ManifestFile) bool { return m.ManifestContent() == iceberg.ManifestContentDeletes })
	if err != nil || !hasDeletes || filter.Equals(iceberg.AlwaysTrue{}) {
		return pieces, err
	}
	// The library filters delete files too, even by columns that they do not delete by, which would bring rows back.
	all, err := v.scan(ctx, snapshot, manifests, iceberg.AlwaysTrue{})
	wanted := setOf(filesOf(pieces))
	return slices.DeleteFunc(all, func(p piece) bool { return !wanted[identify(p.file)] }), err
}

// scan is plan as the library does it.
func (v *version) scan(ctx context.Context, snapshot int64, manifests []iceberg.ManifestFile, filter iceberg.BooleanExpression) (pieces []piece, _ error) {
	files := lake.CheckLengths(v.files, manifests...)
	checked := table.New(v.loaded.Identifier(), v.loaded.Metadata(), v.loaded.MetadataLocation(), func(context.Context) (iceio.IO, error) { return files, nil }, nil)
	tasks, err := checked.Scan(table.WithSnapshotID(snapshot), table.WithRowFilter(filter)).PlanFiles(ctx)
	if err != nil {
		return nil, v.connection.Explain(err)
	}
	for _, task := range tasks {
		// A large file has a task for each of its ranges.
		if task.Start > 0 {
			continue
		}
		p := piece{rank: rank{Path: task.File.FilePath()}, file: task.File, survives: slices.Concat(task.DeleteFiles, task.DeletionVectorFiles, task.EqualityDeleteFiles)}
		if task.DataSequenceNumber != nil {
			p.Sequence = *task.DataSequenceNumber
		}
		pieces = append(pieces, p)
	}
	return pieces, nil
}

// snapshotStep reads all the rows of the snapshot at a position.
func (v *version) snapshotStep(ctx context.Context, at lake.Position) (_ *step, err error) {
	s, meta := &step{version: v, start: at, end: at}, v.loaded.Metadata()
	switch snapshot := meta.SnapshotByID(at.Snapshot); {
	case at.Table != meta.TableUUID().String():
		err = v.breakError(lake.Replaced, at.Snapshot)
	case snapshot != nil:
		s.pieces, err = v.plan(ctx, at.Snapshot, v.rowFilter(v.filter, schemaOf(meta, snapshot)))
	case at.Snapshot != 0:
		err = v.stuck("snapshot %[2]d of Iceberg table %[1]s has expired before all of it was read", at.Snapshot)
	}
	return s, err
}

// change is the files that a commit has added and removed.
type change struct {
	// addedData are whole files. Each of addedDeletes has its deletes by key as rows.
	addedData, addedDeletes     []piece
	removesData, removesDeletes bool
}

func (v *version) changeOf(commit *table.Snapshot) (c change, _ error) {
	// A writer need not leave an entry for a file that it removes.
	c.removesData = commit.Summary != nil && commit.Summary.Properties.GetInt("deleted-data-files", 0) > 0
	for entry, err := range lake.ChangedFiles(v.files, commit) {
		if err != nil {
			return c, v.connection.Explain(err)
		}
		file := entry.DataFile()
		p := piece{rank: rank{Sequence: entry.SequenceNum(), Path: file.FilePath()}, file: file}
		switch isData, isAdded := file.ContentType() == iceberg.EntryContentData, entry.Status() == iceberg.EntryStatusADDED; {
		case isAdded && isData:
			c.addedData = append(c.addedData, p)
		case isAdded:
			p.Deletes = true
			c.addedDeletes = append(c.addedDeletes, p)
		case isData:
			c.removesData = true
		case lake.OperationOf(commit) != table.OpAppend: // an append drops only those that no longer apply
			c.removesDeletes = true
		}
	}
	return c, nil
}

// commitStep reads what a commit has changed since the position before it.
func (v *version) commitStep(ctx context.Context, from lake.Position, commit *table.Snapshot) (*step, error) {
	s := &step{version: v, start: from, end: lake.PositionAfter(v.loaded.Metadata(), commit)}
	if lake.OperationOf(commit) == table.OpReplace {
		return s, nil
	}
	c, err := v.changeOf(commit)
	if err != nil {
		return nil, err
	}
	if !v.keyed && (c.removesData || c.removesDeletes || len(c.addedDeletes) > 0) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "snapshot %d of Iceberg table %s is not an append: its operation, %s, deletes or changes rows",
			commit.SnapshotID, v.ref.Name(), lake.OperationOf(commit)).
			WithHint("Give the source a PRIMARY KEY to follow such commits. %s", v.wayOut())
	}
	// A delete by the source's key says all by itself. Any other means something only with the rows that it meets.
	byKey := slices.DeleteFunc(slices.Clone(c.addedDeletes), func(p piece) bool { return !v.deletesByKey(p.file) })
	if s.pieces = c.addedData; c.removesData || c.removesDeletes || len(byKey) < len(c.addedDeletes) {
		if s.pieces, err = s.difference(ctx, c, byKey); err != nil {
			return nil, err
		}
	}
	s.pieces = append(s.pieces, byKey...)
	var rows int64
	for _, p := range s.pieces {
		if !p.Deletes {
			s.rewritten, rows = append(s.rewritten, p), rows+p.file.Count()
		}
	}
	if rows > maxRewrittenRows {
		s.rewritten = nil
	}
	return s, nil
}

// deletesByKey reports whether a file deletes every older row that has one of its keys, and no other.
func (v *version) deletesByKey(file iceberg.DataFile) bool {
	var key []int
	for _, i := range v.key {
		key = append(key, v.declared[i].id)
	}
	spec := v.loaded.Metadata().PartitionSpecByID(int(file.SpecID()))
	if file.ContentType() != iceberg.EntryContentEqDeletes || spec == nil ||
		!slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(file.EqualityFieldIDs()))) {
		return false
	}
	// It applies to its own partition, in which the key must put the row.
	for _, field := range spec.Fields() {
		if !slices.Contains(key, field.SourceID()) {
			return false
		}
	}
	return true
}

// difference returns the rows that a commit has taken away and brought, apart from those that byKey take.
func (s *step) difference(ctx context.Context, c change, byKey []piece) (pieces []piece, _ error) {
	after, err := s.plan(ctx, s.end.Snapshot, iceberg.AlwaysTrue{})
	if err != nil {
		return nil, err
	}
	before, err := s.before(ctx, c, after)
	if err != nil {
		return nil, err
	}
	earlier, told := make(map[string]piece, len(before)), setOf(filesOf(byKey))
	for _, p := range before {
		earlier[p.Path] = p
	}
	for _, now := range after {
		was, existed := earlier[now.Path]
		if delete(earlier, now.Path); !existed {
			pieces = append(pieces, now)
			continue
		}
		if was.succumbs = told.exclude(setOf(was.survives).exclude(now.survives)); len(was.succumbs) > 0 {
			was.Deletes = true
			pieces = append(pieces, was)
		}
		if now.succumbs = setOf(now.survives).exclude(was.survives); len(now.succumbs) > 0 {
			pieces = append(pieces, now)
		}
	}
	for _, removed := range earlier {
		removed.Deletes = true
		pieces = append(pieces, removed)
	}
	return pieces, nil
}

// before returns the files of a commit's parent. Unless the commit has removed or superseded some, the parent may have expired.
func (s *step) before(ctx context.Context, c change, after []piece) (before []piece, _ error) {
	if c.removesData || c.removesDeletes || slices.ContainsFunc(filesOf(c.addedDeletes), table.IsDeletionVector) {
		if s.start.Snapshot == 0 {
			return nil, nil
		}
		if s.loaded.SnapshotByID(s.start.Snapshot) == nil {
			return nil, s.stuck("snapshot %[2]d of Iceberg table %[1]s has expired, so the rows that snapshot %[3]d has deleted from it are not known", s.start.Snapshot, s.end.Snapshot)
		}
		return s.plan(ctx, s.start.Snapshot, iceberg.AlwaysTrue{})
	}
	added := setOf(filesOf(slices.Concat(c.addedData, c.addedDeletes)))
	for _, p := range after {
		if !added[identify(p.file)] {
			p.survives = added.exclude(p.survives)
			before = append(before, p)
		}
	}
	return before, nil
}

// fileID tells files apart. Deletion vectors share a path.
type fileID struct {
	path   string
	offset int64
}

func identify(file iceberg.DataFile) fileID {
	id := fileID{path: file.FilePath()}
	if offset := file.ContentOffset(); offset != nil {
		id.offset = *offset
	}
	return id
}

type fileSet map[fileID]bool

func setOf(files []iceberg.DataFile) fileSet {
	set := make(fileSet, len(files))
	for _, file := range files {
		set[identify(file)] = true
	}
	return set
}

// exclude returns those of files that are not in the set.
func (s fileSet) exclude(files []iceberg.DataFile) []iceberg.DataFile {
	return slices.DeleteFunc(slices.Clone(files), func(file iceberg.DataFile) bool { return s[identify(file)] })
}

func filesOf(pieces []piece) (files []iceberg.DataFile) {
	for _, p := range pieces {
		files = append(files, p.file)
	}
	return files
}

// breakError says why reading cannot go on from a snapshot.
func (s *source) breakError(kind lake.Break, snapshot int64) error {
	switch {
	case kind == lake.Replaced:
		return s.stuck("Iceberg table %s has been dropped and created again since snapshot %d was read", snapshot)
	case kind == lake.RolledBack:
		return s.stuck("Iceberg table %s has been rolled back: branch %q no longer descends from snapshot %d", s.branch, snapshot)
	case snapshot == 0:
		return s.stuck("the first commits to Iceberg table %s have expired before they were read")
	}
	return s.stuck("commits to Iceberg table %s after snapshot %d have expired before they were read", snapshot)
}

// stuck returns the error of a reader that cannot go on. The first argument of format is the table's name.
func (s *source) stuck(format string, more ...any) error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, format, append([]any{s.ref.Name()}, more...)...).WithHint("%s", s.wayOut())
}

func (s *source) wayOut() string {
	if s.startsAtEnd || s.snapshotID != nil || s.asOf != nil {
		return "To go on from a later snapshot, create the source and its jobs again."
	}
	return "To start again from the current snapshot, use ALTER MATERIALIZED VIEW ... REBUILD, or create the job again."
}
