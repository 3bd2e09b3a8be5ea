package icebergsink

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/lake/columns"
)

// maxNameBytes bounds a name or a value in the name of a directory.
const maxNameBytes = 64

// partitioner has the fields of a table's partition spec.
type partitioner []partitionField

type partitionField struct {
	iceberg.PartitionField
	result iceberg.Type
	// source converts the column that has the field's source. It is nil if the field is always NULL.
	source *columns.Writer
	column int
	// path leads from that column through structs to the source.
	path []int
}

// partition is one combination of the fields' values, and the rows that have it.
type partition struct {
	// key is the same for the same values.
	key string
	// values are in Iceberg's binary form, and nil for NULL.
	values [][]byte
	// directory is empty, or ends with a slash.
	directory string
	rows      []vector.Ref
}

func newPartitioner(t *table.Table, records *columns.Writer) (p partitioner, err error) {
	spec := t.Spec()
	for _, field := range spec.Fields() {
		f := partitionField{PartitionField: field}
		source, _ := t.Schema().FindFieldByID(field.SourceID())
		switch field.Transform.(type) {
		case iceberg.UnknownTransform:
			return nil, sqlerr.Unsupported(sqlerr.Pos{}, "the partition transform "+field.Transform.String())
		case iceberg.VoidTransform:
			p = append(p, f)
			continue
		}
		for column := range records.Schema().NumFields() {
			if path, found := pathTo(records.Field(column), source.ID); found {
				f.column, f.path, f.result = column, path, field.Transform.ResultType(source.Type)
				f.source = records.Only(column)
			}
		}
		if f.source == nil && source.WriteDefault != nil {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "it is partitioned by column %q, which the query does not have", source.Name)
		}
		p = append(p, f)
	}
	return p, checkManifests(spec, t.Schema())
}

func pathTo(from iceberg.NestedField, id int) (path []int, found bool) {
	if parts, isStruct := from.Type.(*iceberg.StructType); isStruct {
		for i, part := range parts.FieldList {
			if path, found = pathTo(part, id); found {
				return slices.Insert(path, 0, i), true
			}
		}
	}
	return nil, from.ID == id
}

// split sorts the rows of some batches, but for those that are deleted, into partitions.
func (p partitioner) split(batches []vector.Batch) (found []*partition, err error) {
	byKey, values := map[string]*partition{}, make([][]*partitionValue, len(p))
	var key []byte
	var last *partition
	for source, b := range batches {
		for i := range p {
			if values[i], err = p[i].values(b); err != nil {
				return nil, err
			}
		}
		for row := range b.Len {
			if b.Weights.At(row) < 0 {
				continue
			}
			key = key[:0]
			for i := range p {
				key = append(key, values[i][row].key...)
			}
			if last == nil || last.key != string(key) {
				if last = byKey[string(key)]; last == nil {
					last = p.newPartition(string(key), values, row)
					byKey[last.key], found = last, append(found, last)
				}
			}
			last.rows = append(last.rows, vector.Ref{Source: int32(source), Row: int32(row)})
		}
	}
	return found, nil
}

func (p partitioner) newPartition(key string, values [][]*partitionValue, row int) *partition {
	made := &partition{key: key}
	for i, field := range p {
		value, text := values[i][row], "null"
		if value.literal != nil {
			text = field.Transform.ToHumanStrType(field.result, value.literal.Any())
		}
		made.values = append(made.values, value.stored)
		made.directory += plainName(field.Name) + "=" + plainName(text) + "/"
	}
	return made
}

// plainName keeps the characters that mean the same in every file system and URL. Readers take a partition
// from the manifest, so the directory's name need not be exact.
func plainName(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, text[:min(len(text), maxNameBytes)])
}

// partitionValue is one result of a transform.
type partitionValue struct {
	// literal and stored are nil for NULL.
	literal iceberg.Literal
	stored  []byte
	// key is stored after its length.
	key []byte
}

var nullValue = &partitionValue{key: []byte{0}}

// values returns the field's value in each row. The library's transform is applied once to each distinct input.
func (f *partitionField) values(b vector.Batch) ([]*partitionValue, error) {
	values := slices.Repeat([]*partitionValue{nullValue}, b.Len)
	if f.source == nil {
		return values, nil
	}
	record, err := f.source.Record(b.Pick([]int{f.column}))
	if err != nil {
		return nil, err
	}
	column, known := b.Columns[f.column], map[types.Datum]*partitionValue{}
	_, isByTime := f.Transform.(iceberg.TimeTransform)
	isByHour := isByTime && column.Type().IsTimestamp()
	var previous types.Datum
	for row := range values {
		input := column.Datum(row)
		if isByHour && !input.Null {
			micros := input.Int()
			input = types.NewInt(micros - (micros%datetime.Hour+datetime.Hour)%datetime.Hour)
		}
		if row > 0 && input == previous {
			values[row] = values[row-1]
			continue
		}
		if values[row], previous = known[input], input; values[row] == nil {
			if values[row], err = f.apply(record.Column(0), row); err != nil {
				return nil, err
			}
			known[input] = values[row]
		}
	}
	return values, nil
}

func (f *partitionField) apply(source arrow.Array, row int) (*partitionValue, error) {
	for _, part := range f.path {
		if source.IsNull(row) {
			return nullValue, nil
		}
		source = source.(*array.Struct).Field(part)
	}
	if source.IsNull(row) {
		return nullValue, nil
	}
	result := f.Transform.Apply(iceberg.Optional[iceberg.Literal]{Valid: true, Val: literalAt(source, row)})
	if !result.Valid {
		return nil, sqlerr.New(sqlerr.DataException, "cannot compute partition field %q of %s", f.Name, source.ValueStr(row))
	}
	stored, err := result.Val.MarshalBinary()
	key := binary.AppendUvarint(make([]byte, 0, len(stored)+binary.MaxVarintLen32), uint64(len(stored)+1))
	start := len(key)
	key = append(key, stored...)
	return &partitionValue{literal: result.Val, stored: key[start:], key: key}, err
}

// literalAt returns a value that is not NULL, of an array of a primitive type that columns.Writer has made.
func literalAt(values arrow.Array, row int) iceberg.Literal {
	switch a := values.(type) {
	case *array.Boolean:
		return iceberg.BoolLiteral(a.Value(row))
	case *array.Int32:
		return iceberg.Int32Literal(a.Value(row))
	case *array.Int64:
		return iceberg.Int64Literal(a.Value(row))
	case *array.Float32:
		return iceberg.Float32Literal(a.Value(row))
	case *array.Float64:
		return iceberg.Float64Literal(a.Value(row))
	case *array.Decimal128:
		return iceberg.DecimalLiteral{Val: a.Value(row), Scale: int(a.DataType().(*arrow.Decimal128Type).Scale)}
	case *array.Date32:
		return iceberg.DateLiteral(a.Value(row))
	case *array.Time64:
		return iceberg.TimeLiteral(a.Value(row))
	case *array.Timestamp:
		if a.DataType().(*arrow.TimestampType).Unit == arrow.Nanosecond {
			return iceberg.TimestampNsLiteral(a.Value(row))
		}
		return iceberg.TimestampLiteral(a.Value(row))
	case *array.String:
		return iceberg.StringLiteral(a.Value(row))
	case *extensions.UUIDArray:
		return iceberg.UUIDLiteral(a.Value(row))
	case *array.FixedSizeBinary:
		return iceberg.FixedLiteral(a.Value(row))
	}
	return iceberg.BinaryLiteral(values.(*array.Binary).Value(row))
}
