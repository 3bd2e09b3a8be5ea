package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// commitBytes is about how much input one commit replaces, and so the most work that a crash or a conflict wastes.
const commitBytes = 4 << 30

// A group is data files of one partition that are rewritten together.
type group struct {
	inputs  []table.FileScanTask // by sequence number
	size    int64
	outputs []iceberg.DataFile
}

// A plan is the compaction of one snapshot.
type plan struct {
	table    *table.Table
	start    *digest // until the first commit
	settings Settings
	groups   []*group
	// deletes are the snapshot's delete files that no commit has dropped yet.
	deletes map[fileID]*deleteFile
}

type deleteFile struct {
	iceberg.DataFile
	users int // data files that it may apply to
}

// A fileID tells apart the deletion vectors that share a file.
type fileID struct {
	path   string
	offset int64
}

func idOf(f iceberg.DataFile) fileID {
	if offset := f.ContentOffset(); offset != nil {
		return fileID{f.FilePath(), *offset}
	}
	return fileID{path: f.FilePath()}
}

func deletesOf(t table.FileScanTask) []iceberg.DataFile {
	return slices.Concat(t.DeleteFiles, t.EqualityDeleteFiles, t.DeletionVectorFiles)
}

func sequenceOf(t table.FileScanTask) int64 {
	if t.DataSequenceNumber == nil {
		return 0
	}
	return *t.DataSequenceNumber
}

func partitionOf(f iceberg.DataFile) string {
	return fmt.Sprintf("%d %#v", f.SpecID(), f.Partition())
}

// newPlan chooses what to rewrite, in groups of about groupFiles at most.
// The library's planner would pass over files that are too large, and a few files with deletes.
func (r run) newPlan(ctx context.Context, start *digest, manifests manifestSet, groupFiles int) (*plan, error) {
	t := start.of
	p := &plan{table: t, start: start, settings: r.settings.forCompacting(t), deletes: map[fileID]*deleteFile{}}
	err := r.entries(ctx, manifests.ofDeletes(), func(e iceberg.ManifestEntry) {
		p.deletes[idOf(e.DataFile())] = &deleteFile{DataFile: e.DataFile()}
	})
	if err != nil {
		return nil, err
	}
	tasks, err := start.merged.Scan(table.WithOptions(iceberg.Properties{"include_empty_files": "true"}), table.WithMaxConcurrency(requestsAtOnce)).PlanFiles(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(tasks, func(a, b table.FileScanTask) int { return cmp.Compare(sequenceOf(a), sequenceOf(b)) })
	open := map[string]*group{}
	for _, task := range tasks {
		// A large file comes as several tasks, of which the first stands for it.
		if task.Start != 0 {
			continue
		}
		task.Length = task.File.FileSizeBytes()
		for _, d := range deletesOf(task) {
			p.deletes[idOf(d)].users++
		}
		if !isReadable(task) || task.Length >= p.settings.MinFileSize && !p.mustRewrite(task) {
			continue
		}
		partition := partitionOf(task.File)
		g := open[partition]
		if g == nil || p.hasEnough(g) && (len(g.inputs) >= groupFiles || g.size >= max(commitBytes, 4*p.settings.TargetFileSize)) {
			g = &group{}
			open[partition], p.groups = g, append(p.groups, g)
		}
		g.inputs, g.size = append(g.inputs, task), g.size+task.Length
	}
	p.groups = slices.DeleteFunc(p.groups, func(g *group) bool {
		return !p.hasEnough(g) && !slices.ContainsFunc(g.inputs, p.mustRewrite)
	})
	return p, nil
}

func (p *plan) hasEnough(g *group) bool { return len(g.inputs) >= max(p.settings.MinInputFiles, 2) }

// mustRewrite says whether a file is worth rewriting even alone.
func (p *plan) mustRewrite(t table.FileScanTask) bool {
	return len(deletesOf(t)) >= p.settings.DeleteFileThreshold || t.Length > p.settings.MaxFileSize && t.File.Count() > 1
}

func isReadable(t table.FileScanTask) bool {
	isOther := func(f iceberg.DataFile) bool { return f.FileFormat() != iceberg.ParquetFile }
	return !isOther(t.File) && !slices.ContainsFunc(t.DeleteFiles, isOther) && !slices.ContainsFunc(t.EqualityDeleteFiles, isOther)
}

// nextGroups takes the groups for one commit.
func (p *plan) nextGroups() []*group {
	n := 0
	for size := int64(0); n < len(p.groups) && size < commitBytes; n++ {
		size += p.groups[n].size
	}
	next := p.groups[:n:n]
	p.groups = p.groups[n:]
	return next
}

// deadDeletes returns the delete files that apply to nothing once some groups are replaced.
// Later commits do not change that: a delete never applies to rows that came after it.
func (p *plan) deadDeletes(replaced []*group) (dead []iceberg.DataFile) {
	uses := usesOfDeletes(replaced)
	for id, d := range p.deletes {
		if d.users == uses[id] {
			dead = append(dead, d.DataFile)
		}
	}
	return dead
}

// committed notes that some groups are replaced, and their dead deletes dropped.
func (p *plan) committed(replaced []*group) {
	p.start = nil
	uses := usesOfDeletes(replaced)
	for id, d := range p.deletes {
		if d.users -= uses[id]; d.users == 0 {
			delete(p.deletes, id)
		}
	}
}

func usesOfDeletes(groups []*group) map[fileID]int {
	uses := map[fileID]int{}
	for _, g := range groups {
		for _, input := range g.inputs {
			for _, d := range deletesOf(input) {
				uses[idOf(d)]++
			}
		}
	}
	return uses
}

// isMoving says whether a group's rows go to partitions of a newer spec.
func (p *plan) isMoving(g *group) bool {
	return int(g.inputs[0].File.SpecID()) != p.table.Metadata().DefaultPartitionSpec()
}
