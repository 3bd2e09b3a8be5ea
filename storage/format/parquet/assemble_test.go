package parquet_test

import (
	"slices"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// takeApart returns the first parts of each value, their own parts and so on, without reading a nested value's bytes.
func takeApart(v *vector.Vector) (all []*vector.Vector) {
	t, count := v.Type(), len(v.Type().Fields())
	switch t.Kind {
	case types.KindMap:
		return nil
	case types.KindArray:
		count = 4
	}
	for i := range count {
		part := codec.PartsAt(v, i, t.Part(i))
		all = append(append(all, part), takeApart(part)...)
	}
	return all
}

// uses returns the rows as JSON, and then all their parts as text.
func uses(fields []types.Field, batches []vector.Batch) (lines []string) {
	for _, b := range batches {
		columns, json, parts := encode.Columns(nil, b, time.UTC), encode.JSON(fields), vector.Batch{Len: b.Len}
		for _, v := range b.Columns {
			parts.Columns = append(parts.Columns, takeApart(v)...)
		}
		for row, text := range rowsOf(parts) {
			lines = append(lines, string(json.AppendRow(nil, columns, row))+text)
		}
	}
	return lines
}

func TestNestedValuesAreTheSameWhetherPackedOrNot(t *testing.T) {
	unpacked := 0
	for seed := range uint64(60) {
		_, fields, written := randomTable(seed, 40)
		fields, batches, _, err := read(write(t, fields, written, nil), 4000, container.Position{})
		check(t, err)
		if len(batches) > 0 && slices.ContainsFunc(batches[0].Columns, func(v *vector.Vector) bool { return v.Parts() != nil }) {
			unpacked++
		}
		got := uses(fields, batches)
		rowsOf(batches...) // packs them
		for i, want := range uses(fields, batches) {
			if got[i] != want {
				t.Fatalf("row %d of %v gives %s, but once packed %s", i, fields, got[i], want)
			}
		}
	}
	if unpacked == 0 {
		t.Fatal("every column was read packed")
	}
}
