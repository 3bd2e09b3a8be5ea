package icebergsink

import (
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/columns"
)

// rowGroupBytes is the default size of a row group, which each open file holds in memory.
const rowGroupBytes, partitionedRowGroupBytes = 32 << 20, 8 << 20

// layout is how rows are written to one version of a table.
type layout struct {
	of *table.Table
	// directory is the location under which the files go.
	directory string
	rows      fileKind
	// keys is the kind of the equality deletes, if the sink has a key.
	keys       fileKind
	partitions partitioner
}

// fileKind is what the library needs in order to write files of some columns.
type fileKind struct {
	records *columns.Writer
	// metadata is that of an unpartitioned table with the files' schema. The library's own partitioning
	// would keep a file open for every partition, and its writer of deletes holds all their rows in memory.
	metadata table.Metadata
}

func (d destination) layoutOf(t *table.Table) (*layout, error) {
	l, err := d.newLayout(t)
	if err != nil {
		return nil, sqlerr.From(err).Within("cannot write to Iceberg table %q", d.ref.Name())
	}
	return l, nil
}

func (s *Sink) newLayout(t *table.Table) (_ *layout, err error) {
	if err := lake.CheckWritable(t.Location()); err != nil {
		return nil, err
	}
	properties := iceberg.Properties{table.ParquetRowGroupSizeBytesKey: strconv.Itoa(rowGroupBytes)}
	if !t.Spec().IsUnpartitioned() {
		properties[table.ParquetRowGroupSizeBytesKey] = strconv.Itoa(partitionedRowGroupBytes)
	}
	maps.Copy(properties, t.Properties())
	properties[table.WriteFormatDefaultKey] = "parquet"
	l := &layout{of: t, directory: strings.TrimRight(properties.Get(table.WriteDataPathKey, strings.TrimRight(t.Location(), "/")+"/data"), "/")}
	version := t.Metadata().Version()
	if l.rows, err = newFileKind(s.columns, t.Schema().Fields(), version, properties, s.rounded...); err != nil {
		return nil, err
	}
	if l.partitions, err = newPartitioner(t, l.rows.records); err != nil || len(s.key) == 0 {
		return l, err
	}
	if version < 2 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "it has format version %d, which has no deletes", version).
			WithHint("Upgrade the table to version 2, or write to it without a key.")
	}
	key, fields := make([]types.Field, len(s.key)), make([]iceberg.NestedField, len(s.key))
	for i, column := range s.key {
		key[i], fields[i] = s.columns[column], l.rows.records.Field(column)
		if fields[i].Type.Equals(iceberg.Float64Type{}) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "its column %q has type double, and cannot be in a key", fields[i].Name)
		}
	}
	l.keys, err = newFileKind(key, fields, version, properties)
	return l, err
}

func newFileKind(from []types.Field, fields []iceberg.NestedField, version int, properties iceberg.Properties, rounded ...int) (kind fileKind, err error) {
	schema := iceberg.NewSchema(0, fields...)
	if kind.records, err = columns.NewWriter(from, schema, rounded...); err != nil {
		return kind, err
	}
	// table.NewMetadata would number the fields anew.
	b, err := table.NewMetadataBuilder(version)
	if err != nil {
		return kind, err
	}
	const last = -1
	unsorted, unpartitioned := table.UnsortedSortOrder, iceberg.NewPartitionSpec()
	if err := errors.Join(b.AddSchema(schema), b.SetCurrentSchemaID(last), b.AddSortOrder(&unsorted), b.SetDefaultSortOrderID(last),
		b.AddPartitionSpec(&unpartitioned, true), b.SetDefaultSpecID(last), b.SetLoc("/"), b.SetProperties(properties)); err != nil {
		return kind, err
	}
	kind.metadata, err = b.Build()
	return kind, err
}

// fits reports whether a later version of the table takes files of this layout by default.
func (l *layout) fits(t *table.Table) bool {
	return t.Schema().ID == l.of.Schema().ID && t.Metadata().DefaultPartitionSpec() == l.of.Metadata().DefaultPartitionSpec() &&
		t.Location() == l.of.Location()
}
