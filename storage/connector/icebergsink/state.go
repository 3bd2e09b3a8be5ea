package icebergsink

import (
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/millrace-sql/millrace/storage/lake"
)

// commit is what one checkpoint adds to the table. As JSON, it is the sink's stored state.
type commit struct {
	Table  string      `json:"table"`
	UUID   uuid.UUID   `json:"uuid"`
	Ticket lake.Ticket `json:"ticket"`
	// Spec is the ID of the data files' partition spec, and Key has the IDs of the fields in the deletes.
	Spec      int        `json:"spec"`
	Key       []int      `json:"key,omitempty"`
	Snapshots []snapshot `json:"snapshots"`
}

// snapshot has deletes that apply to the snapshots before it.
type snapshot struct {
	Data    []dataFile `json:"data,omitempty"`
	Deletes []dataFile `json:"deletes,omitempty"`
}

// dataFile is what a manifest says of a file. Its maps are by field ID.
type dataFile struct {
	Location  string         `json:"location"`
	Partition [][]byte       `json:"partition,omitempty"`
	Rows      int64          `json:"rows"`
	Bytes     int64          `json:"bytes"`
	Splits    []int64        `json:"splits,omitempty"`
	Sizes     map[int]int64  `json:"sizes,omitempty"`
	Values    map[int]int64  `json:"values,omitempty"`
	Nulls     map[int]int64  `json:"nulls,omitempty"`
	Lower     map[int][]byte `json:"lower,omitempty"`
	Upper     map[int][]byte `json:"upper,omitempty"`
}

func describeFile(f iceberg.DataFile, location string, partition [][]byte) dataFile {
	return dataFile{
		Location: location, Partition: partition, Rows: f.Count(), Bytes: f.FileSizeBytes(), Splits: f.SplitOffsets(),
		Sizes: f.ColumnSizes(), Values: f.ValueCounts(), Nulls: f.NullValueCounts(), Lower: f.LowerBoundValues(), Upper: f.UpperBoundValues(),
	}
}

// entries returns files in the library's form. With a key, they are equality deletes.
func entries(files []dataFile, spec iceberg.PartitionSpec, schema *iceberg.Schema, key []int) ([]iceberg.DataFile, error) {
	content := iceberg.EntryContentData
	if key != nil {
		content = iceberg.EntryContentEqDeletes
	}
	fields, out := spec.PartitionType(schema).FieldList, make([]iceberg.DataFile, len(files))
	for i, f := range files {
		partition := map[int]any{}
		for n, field := range fields {
			if partition[field.ID] = nil; n < len(f.Partition) && f.Partition[n] != nil {
				value, err := iceberg.LiteralFromBytes(field.Type, f.Partition[n])
				if err != nil {
					return nil, err
				}
				partition[field.ID] = value.Any()
			}
		}
		b, err := iceberg.NewDataFileBuilder(spec, content, f.Location, iceberg.ParquetFile, partition, nil, nil, f.Rows, f.Bytes)
		if err != nil {
			return nil, err
		}
		if key != nil {
			b.EqualityFieldIDs(key)
		}
		out[i] = b.SplitOffsets(f.Splits).ColumnSizes(f.Sizes).ValueCounts(f.Values).NullValueCounts(f.Nulls).
			LowerBoundValues(f.Lower).UpperBoundValues(f.Upper).Build()
	}
	return out, nil
}
