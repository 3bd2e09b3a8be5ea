package pgserver

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

const (
	// Binary dates and timestamps count from 2000-01-01.
	epochDays   = 10957
	epochMicros = epochDays * datetime.Day

	jsonbVersion = 1
	nullLength   = math.MaxUint32
	// maxRowBytes is what clients take in one message.
	maxRowBytes = 1<<30 - 1
)

var network = binary.BigEndian

// rowDescription describes columns, or says that there are none.
func rowDescription(columns []types.Field, binary []bool) pgproto3.BackendMessage {
	if columns == nil {
		return &pgproto3.NoData{}
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(fieldText(column.Name)), DataTypeOID: pgoid.Of(column.Type), DataTypeSize: pgoid.Size(column.Type), TypeModifier: pgoid.Modifier(column.Type),
		}
		if binary != nil && binary[i] {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}

// cellEncoder writes the values of a column.
type cellEncoder struct {
	valid vector.Validity
	// value appends a row that is not NULL.
	value func(dst []byte, row int) ([]byte, error)
}

func newCellEncoder(column *vector.Vector, binary bool, zone *time.Location) cellEncoder {
	cell, t := cellEncoder{valid: column.Validity()}, column.Type()
	switch {
	case t.Kind == types.KindText:
		values := column.Strings()
		cell.value = func(dst []byte, row int) ([]byte, error) { return append(dst, values.At(row)...), nil }
	case binary && (t.Kind == types.KindBigInt || t.Kind == types.KindDouble) && !column.IsConstant():
		values := vector.Values[int64](column)
		cell.value = func(dst []byte, row int) ([]byte, error) { return network.AppendUint64(dst, uint64(values[row])), nil }
	case binary && (t.Kind == types.KindTimestamp || t.Kind == types.KindTimestampTZ) && !column.IsConstant():
		values := vector.Values[int64](column)
		cell.value = func(dst []byte, row int) ([]byte, error) { return appendTimestamp(dst, values[row]), nil }
	case binary:
		cell.value = func(dst []byte, row int) ([]byte, error) { return appendBinary(dst, t, column.Datum(row), zone) }
	default:
		cell.value = func(dst []byte, row int) ([]byte, error) {
			return textform.Append(dst, t, column.Datum(row), zone), nil
		}
	}
	return cell
}

// appendRow appends a DataRow message.
func appendRow(dst []byte, cells []cellEncoder, row int) (_ []byte, err error) {
	dst, message := openLength(append(dst, 'D'))
	dst = network.AppendUint16(dst, uint16(len(cells)))
	for _, cell := range cells {
		if cell.valid.IsNull(row) {
			dst = network.AppendUint32(dst, nullLength)
			continue
		}
		var start int
		dst, start = openLength(dst)
		if dst, err = cell.value(dst, row); err != nil {
			return nil, err
		}
		if len(dst)-message > maxRowBytes {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of more than 1 GB cannot be sent")
		}
		closeLength(dst, start, 0)
	}
	closeLength(dst, message, 4)
	return dst, nil
}

// appendField appends a binary value, which may be NULL, after its length.
func appendField(dst []byte, t types.Type, d types.Datum, zone *time.Location) ([]byte, error) {
	if d.Null {
		return network.AppendUint32(dst, nullLength), nil
	}
	dst, start := openLength(dst)
	dst, err := appendBinary(dst, t, d, zone)
	if err == nil {
		closeLength(dst, start, 0)
	}
	return dst, err
}

// appendBinary appends a value that is not NULL, in the binary form of pgoid.Of(t).
func appendBinary(dst []byte, t types.Type, d types.Datum, zone *time.Location) ([]byte, error) {
	switch t.Kind {
	case types.KindBoolean:
		return append(dst, byte(d.Lo)), nil
	case types.KindSmallInt:
		return network.AppendUint16(dst, uint16(d.Lo)), nil
	case types.KindInteger:
		return network.AppendUint32(dst, uint32(d.Lo)), nil
	case types.KindBigInt, types.KindDouble, types.KindTime:
		return network.AppendUint64(dst, d.Lo), nil
	case types.KindReal:
		return network.AppendUint32(dst, math.Float32bits(float32(d.Float()))), nil
	case types.KindNumeric:
		return appendNumeric(dst, d.Numeric()), nil
	case types.KindDate:
		days := int32(d.Int())
		if datetime.IsFiniteDate(days) {
			days -= epochDays
		}
		return network.AppendUint32(dst, uint32(days)), nil
	case types.KindTimestamp, types.KindTimestampTZ:
		return appendTimestamp(dst, d.Int()), nil
	case types.KindInterval:
		i := d.Interval()
		return network.AppendUint32(network.AppendUint32(network.AppendUint64(dst, uint64(i.Micros)), uint32(i.Days)), uint32(i.Months)), nil
	case types.KindBytea:
		return append(dst, d.Bytes...), nil
	case types.KindJSONB:
		return append(append(dst, jsonbVersion), d.Bytes...), nil
	case types.KindArray:
		return appendArray(dst, t, d, zone)
	}
	return textform.Append(dst, t, d, zone), nil
}

func appendTimestamp(dst []byte, micros int64) []byte {
	if datetime.IsFinite(micros) {
		micros -= epochMicros
	}
	return network.AppendUint64(dst, uint64(micros))
}

var errRagged = sqlerr.New(sqlerr.FeatureNotSupported, "an array of arrays that differ in length, or are NULL, has no binary form").
	WithHint("Ask for the text format, or cast the value to text or jsonb.")

func appendArray(dst []byte, t types.Type, d types.Datum, zone *time.Location) (_ []byte, err error) {
	element, dimensions := t.Innermost()
	// Each turn opens the arrays of one dimension, until only elements are left.
	values, lengths := []types.Datum{d}, make([]int, 0, dimensions)
	for len(values) > 0 && len(lengths) < dimensions {
		length := codec.Count(values[0].Bytes)
		var parts []types.Datum
		for _, value := range values {
			if value.Null || codec.Count(value.Bytes) != length {
				return nil, errRagged
			}
			for _, part := range codec.Parts(value.Bytes) {
				parts = append(parts, part)
			}
		}
		values, lengths = parts, append(lengths, length)
	}
	if len(values) == 0 {
		lengths = nil
	}
	dst, afterFlags := openLength(network.AppendUint32(dst, uint32(len(lengths))))
	dst = network.AppendUint32(dst, pgoid.Of(element))
	for _, length := range lengths {
		const lowerBound = 1
		dst = network.AppendUint32(network.AppendUint32(dst, uint32(length)), lowerBound)
	}
	for _, value := range values {
		if value.Null {
			dst[afterFlags-1] = 1
		}
		if dst, err = appendField(dst, element, value, zone); err != nil {
			return nil, err
		}
	}
	return dst, nil
}
