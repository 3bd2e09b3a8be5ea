package upkeep

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// A watch finds the groups that other writers have spoiled since the plan: by removing an input, or by deleting
// rows from one in a way that would miss the outputs.
type watch struct {
	run
	plan    *plan
	planned manifestSet
	groups  []*group
	byInput map[string]*group
	spoiled map[*group]bool
	// seen is the delete manifests that have been looked at.
	seen manifestSet
}

func newWatch(r run, p *plan, planned manifestSet, groups []*group) *watch {
	w := &watch{run: r, plan: p, planned: planned, groups: groups, seen: planned.ofDeletes(), byInput: map[string]*group{}, spoiled: map[*group]bool{}}
	for _, g := range groups {
		for _, input := range g.inputs {
			w.byInput[input.File.FilePath()] = g
		}
	}
	return w
}

func (w *watch) isSpoiled(g *group) bool { return w.spoiled[g] }

func (w *watch) spoilIf(test func(*group) bool) {
	for _, g := range w.groups {
		if test(g) {
			w.spoiled[g] = true
		}
	}
}

func (w *watch) spoilInput(path string) {
	if g := w.byInput[path]; g != nil {
		w.spoiled[g] = true
	}
}

// survivors returns the groups that can still be committed, and the delete files that go with them.
func (w *watch) survivors(ctx context.Context, current *table.Table) (sound []*group, dead []iceberg.DataFile, err error) {
	if !descends(current, w.plan.table.CurrentSnapshot()) {
		// After a rollback, the deletes that the outputs reflect may be undone.
		w.spoilIf(func(*group) bool { return true })
		return nil, nil, nil
	}
	manifests, err := w.manifestsOf(current)
	if err != nil {
		return nil, nil, err
	}
	if err := w.noteDeletes(ctx, manifests); err != nil {
		return nil, nil, err
	}
	// A file is gone if it was in a manifest that has left, and is in none that has come.
	gone := map[fileID]bool{}
	if left := w.planned.without(manifests); len(left) > 0 {
		if err := w.entries(ctx, left, func(e iceberg.ManifestEntry) { gone[idOf(e.DataFile())] = true }); err != nil {
			return nil, nil, err
		}
		if err := w.entries(ctx, manifests.without(w.planned), func(e iceberg.ManifestEntry) { delete(gone, idOf(e.DataFile())) }); err != nil {
			return nil, nil, err
		}
	}
	for id := range gone {
		w.spoilInput(id.path)
	}
	sound = slices.DeleteFunc(slices.Clone(w.groups), w.isSpoiled)
	return sound, slices.DeleteFunc(w.plan.deadDeletes(sound), func(d iceberg.DataFile) bool { return gone[idOf(d)] }), nil
}

// noteDeletes looks at the delete files that are newer than the plan.
func (w *watch) noteDeletes(ctx context.Context, manifests manifestSet) error {
	unseen := manifests.ofDeletes().without(w.seen)
	w.seen = append(w.seen, unseen...)
	var newer []iceberg.DataFile
	err := w.entries(ctx, unseen, func(e iceberg.ManifestEntry) {
		if e.SequenceNum() > w.plan.table.CurrentSnapshot().SequenceNumber {
			newer = append(newer, e.DataFile())
		}
	})
	if err != nil {
		return err
	}
	for _, d := range newer {
		partition := partitionOf(d)
		isBeside := func(g *group) bool { return partitionOf(g.inputs[0].File) == partition }
		switch target := d.ReferencedDataFile(); {
		case d.ContentType() == iceberg.EntryContentEqDeletes:
			w.spoilIf(func(g *group) bool { return w.plan.isMoving(g) && len(d.Partition()) > 0 && isBeside(g) })
		case target != nil:
			w.spoilInput(*target)
		case d.FileFormat() != iceberg.ParquetFile:
			w.spoilIf(isBeside)
		default:
			if err := w.targetsOf(d, w.spoilInput); err != nil {
				return err
			}
		}
	}
	return nil
}

// targetsOf visits the data files that a file of position deletes names. Its statistics would not do: an upserting
// writer's deletes name only its own new files, but their range of names takes in most others.
func (r run) targetsOf(deletes iceberg.DataFile, visit func(path string)) error {
	source, err := r.files.Open(deletes.FilePath())
	if err != nil {
		return err
	}
	defer source.Close()
	reader, err := file.NewParquetReader(source)
	if err != nil {
		return err
	}
	paths, levels := make([]parquet.ByteArray, batchRows), make([]int16, batchRows)
	for i := range reader.NumRowGroups() {
		column, err := reader.RowGroup(i).Column(reader.MetaData().Schema.ColumnIndexByName("file_path"))
		if err != nil {
			return err
		}
		for column.HasNext() {
			_, n, err := column.(*file.ByteArrayColumnChunkReader).ReadBatch(batchRows, paths, levels, nil)
			if err != nil {
				return err
			}
			for _, path := range paths[:n] {
				visit(path.String())
			}
		}
		if err := column.Err(); err != nil {
			return err
		}
	}
	return nil
}
