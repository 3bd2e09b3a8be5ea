package job

import (
	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/table"
)

// viewOutput is the Output of a materialized view. Readers see its rows from the end of their epoch, ahead of any checkpoint.
type viewOutput struct {
	view   *epoch.View
	writer *table.ViewWriter
	// hasClocks says that readers have a use for the watermark.
	hasClocks bool
	content   epoch.Content
	completed uint64
}

func (v *viewOutput) Push(b vector.Batch) error { return v.writer.Write(b) }

func (v *viewOutput) Advance(watermark int64) error {
	if v.hasClocks && watermark != dataflow.EndOfTime && watermark > v.content.Watermark {
		v.content.Watermark = watermark
		v.writer.Begin()
	}
	return nil
}

func (v *viewOutput) EndEpoch(epoch uint64) error {
	// What comes before a barrier that ends no new epoch is part of the next.
	err := v.writer.Seal(max(epoch, v.completed+1), v.content.Watermark)
	if err == nil && epoch > v.completed {
		v.completed = epoch
		v.view.Complete(epoch, v.content)
	}
	return err
}

func (v *viewOutput) Prepare(bool) (Pending, error) {
	mark, keep, err := v.writer.Cut()
	return viewCut{mark, v.content.Watermark, keep}, err
}

func (*viewOutput) HoldsBack() bool   { return false }
func (*viewOutput) IsImmediate() bool { return false }
func (*viewOutput) Close() error      { return nil }

// viewCut is a Pending that is in the store itself, so the commit is all that it takes.
type viewCut struct {
	mark      table.ViewMark
	watermark int64
	keep      func(kv.Batch)
}

func (viewCut) Stage() ([]byte, error) { return nil, nil }
func (viewCut) Publish() error         { return nil }
