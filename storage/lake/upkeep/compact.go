package upkeep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/storage/lake"
)

const (
	// compactionRounds is how often one run plans, while other writers delete from the files that it rewrites.
	compactionRounds = 4
	// After a conflict, the files that were left go into this many groups, so that the next one spoils only a few.
	groupsAfterConflict = 16
)

// A tally is what a compaction has committed.
type tally struct {
	inputs, outputs, deletes int
	before, after            int64
	// left is the files of the last round that other writers changed first.
	left int
}

func (t tally) String() string {
	var parts []string
	if t.inputs > 0 {
		parts = append(parts, fmt.Sprintf("rewrote %s (%s) into %d (%s)",
			count(t.inputs, "data file"), humanize.IBytes(uint64(t.before)), t.outputs, humanize.IBytes(uint64(t.after))))
	}
	if t.deletes > 0 {
		parts = append(parts, "dropped "+count(t.deletes, "delete file"))
	}
	if t.left > 0 {
		parts = append(parts, "left "+count(t.left, "data file")+" that other writers were changing")
	}
	if parts == nil {
		return "no files to rewrite"
	}
	return strings.Join(parts, ", and ")
}

// compact rewrites files of the wrong size or with deletes, and drops the delete files that no longer apply.
func (r run) compact(ctx context.Context) (string, error) {
	var done tally
	groupFiles := math.MaxInt
	for range compactionRounds {
		done.left = 0
		if err := r.compactOnce(ctx, groupFiles, &done); err != nil {
			return "", err
		}
		if done.left == 0 {
			break
		}
		groupFiles = done.left / groupsAfterConflict
	}
	return done.String(), nil
}

func (r run) compactOnce(ctx context.Context, groupFiles int, done *tally) error {
	current, err := r.table.Load(ctx)
	if err != nil || current.CurrentSnapshot() == nil {
		return err
	}
	manifests, err := r.manifestsOf(current)
	if err != nil {
		return err
	}
	start, err := r.newDigest(ctx, current, manifests)
	if err != nil {
		return err
	}
	defer func() { r.discard(ctx, start.scratch) }()
	p, err := r.newPlan(ctx, start, manifests, groupFiles)
	if err != nil {
		return err
	}
	for {
		groups := p.nextGroups()
		if err := p.rewrite(ctx, groups); err != nil {
			r.discard(ctx, outputPaths(groups))
			return err
		}
		if err := r.commitGroups(ctx, p, manifests, groups, done); err != nil || len(p.groups) == 0 {
			return err
		}
	}
}

// commitGroups commits those of the rewritten groups that no other writer has touched, and discards the rest.
func (r run) commitGroups(ctx context.Context, p *plan, planned manifestSet, groups []*group, done *tally) error {
	watch := newWatch(r, p, planned, groups)
	var sound []*group
	var dead []iceberg.DataFile
	err := r.replace(ctx, replacement{
		start: p.start,
		stage: func(current *table.Table, tx *table.Transaction) (err error) {
			if sound, dead, err = watch.survivors(ctx, current); err != nil {
				return err
			}
			if len(sound) == 0 && len(dead) == 0 {
				return lake.ErrNoChange
			}
			return p.stage(ctx, tx, sound, dead)
		},
		holds: func(manifests manifestSet) (bool, error) {
			err := watch.noteDeletes(ctx, manifests)
			return !slices.ContainsFunc(sound, watch.isSpoiled), err
		},
	})
	if errors.Is(err, errUncertain) {
		return err
	} else if err != nil {
		r.discard(ctx, outputPaths(groups))
		return err
	}
	p.committed(sound)
	done.deletes += len(dead)
	for _, g := range groups {
		if watch.isSpoiled(g) {
			done.left += len(g.inputs)
			r.discard(ctx, outputPaths([]*group{g}))
			continue
		}
		done.inputs, done.outputs, done.before = done.inputs+len(g.inputs), done.outputs+len(g.outputs), done.before+g.size
		for _, f := range g.outputs {
			done.after += f.FileSizeBytes()
		}
	}
	return nil
}

func (p *plan) stage(ctx context.Context, tx *table.Transaction, groups []*group, dead []iceberg.DataFile) error {
	rewrite := tx.NewRewrite(nil)
	if p.table.Metadata().Version() > 1 {
		// The new files are as old as the snapshot that was read, so the equality deletes since then apply to them.
		rewrite.DataSequenceNumber(p.table.CurrentSnapshot().SequenceNumber)
	}
	for _, g := range groups {
		for _, input := range g.inputs {
			rewrite.DeleteFile(input.File)
		}
		for _, output := range g.outputs {
			rewrite.AddDataFile(output)
		}
	}
	for _, d := range dead {
		rewrite.DeleteFile(d)
	}
	return rewrite.Commit(ctx)
}

func outputPaths(groups []*group) (paths []string) {
	for _, g := range groups {
		for _, f := range g.outputs {
			paths = append(paths, f.FilePath())
		}
	}
	return paths
}
