package upkeep

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// The library's own sizes, 131,072 rows and 64 batches, would hold gigabytes of wide rows.
const batchRows, queuedBatches = 8192, 2

// groupsAtOnce bounds memory, since each group fills a row group.
const groupsAtOnce = 4

type records = iter.Seq2[arrow.RecordBatch, error]

// rewrite writes the live rows of each group as its outputs.
func (p *plan) rewrite(ctx context.Context, groups []*group) error {
	shared, err := sharedDeletes(ctx, p.table, groups)
	if err != nil {
		return err
	}
	return each(ctx, min(runtime.GOMAXPROCS(0), groupsAtOnce), groups, func(g *group) error {
		if shared != nil {
			return p.rewriteGroup(ctx, g, shared)
		}
		return p.rewriteGroup(ctx, g, newEqualityDeletes(p.table, g.inputs, keysAtOnce))
	})
}

func (p *plan) rewriteGroup(ctx context.Context, g *group, deletes *equalityDeletes) error {
	var inputRows, outputRows int64
	for _, input := range g.inputs {
		inputRows += input.File.Count()
	}
	// A file's size is known only when a row group ends, so those must be small beside the room above the target.
	room := max(min(p.settings.TargetFileSize, p.settings.MaxFileSize-p.settings.TargetFileSize), p.settings.TargetFileSize/8)
	groupRows := int(max(1, min(float64(room)/4*float64(inputRows)/float64(max(g.size, 1)),
		float64(p.table.Properties().GetInt(table.ParquetRowGroupLimitKey, table.ParquetRowGroupLimitDefault)))))
	reading := []table.ScanOption{table.WithArrowBatchSize(min(batchRows, groupRows))}
	writing := []table.WriteRecordOption{
		table.WithTargetFileSize(p.settings.TargetFileSize), table.WithParquetRowGroupLimit(groupRows), table.WithRecordBatchBufferSize(queuedBatches),
	}
	if !p.isMoving(g) {
		writing = append(writing, table.WithClusteredWrite())
	}
	schema := p.table.Schema()
	if slices.ContainsFunc(g.inputs, func(t table.FileScanTask) bool { return t.FirstRowID != nil }) {
		schema = iceberg.SchemaWithRowLineage(schema)
		reading, writing = append(reading, table.WithRowLineage()), append(writing, table.WithPreserveRowLineage(schema))
	}
	layout, err := table.SchemaToArrowSchemaWithOptions(schema, table.ArrowSchemaOptions{IncludeFieldIDs: true, TableProperties: p.table.Properties()})
	if err != nil {
		return err
	}
	for output, err := range table.WriteRecords(ctx, p.table, layout, liveRows(ctx, *deletes, g.inputs, reading...), writing...) {
		if err != nil {
			return err
		}
		g.outputs, outputRows = append(g.outputs, output), outputRows+output.Count()
	}
	hasDeletes := slices.ContainsFunc(g.inputs, func(t table.FileScanTask) bool { return len(deletesOf(t)) > 0 })
	if outputRows > inputRows || outputRows < inputRows && !hasDeletes {
		return fmt.Errorf("read %d rows from %s and the files beside it, where the manifests count %d", outputRows, g.inputs[0].File.FilePath(), inputRows)
	}
	return context.Cause(ctx)
}

// read returns the rows of some files. Their consumer releases them.
func read(ctx context.Context, t *table.Table, tasks []table.FileScanTask, how ...table.ScanOption) records {
	_, rows, err := t.Scan(how...).ReadTasks(ctx, tasks)
	if err != nil {
		return func(yield func(arrow.RecordBatch, error) bool) { yield(nil, err) }
	}
	return rows
}
