package pgserver

import (
	"bytes"
	"math"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// decodeParam reads a value of type t that the client sends as the type oid. The result does not point into data.
func decodeParam(t types.Type, oid uint32, data []byte, binary bool, zone *time.Location) (types.Datum, error) {
	if data == nil {
		return types.Null, nil
	}
	data = bytes.Clone(data)
	sent, _ := pgoid.Find(oid)
	if binary {
		return decodeBinary(t, &sent, data, zone)
	}
	value, err := decodeText(t, data, zone)
	if err == nil && sent.OID == pgoid.UUID {
		return canonicalUUID(t, value)
	}
	return value, err
}

// canonicalUUID spells a UUID, or those of an array, in one way, since here they are compared as text.
func canonicalUUID(t types.Type, value types.Datum) (types.Datum, error) {
	if t.Kind == types.KindArray {
		return textform.Convert(t, value.Bytes, func(_ int, part types.Datum) (types.Datum, error) { return canonicalUUID(t.Elem(), part) })
	}
	id, err := uuid.Parse(value.Bytes)
	if err != nil {
		return types.Null, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type uuid: %.100q", value.Bytes)
	}
	return types.NewString(id.String()), nil
}

func decodeText(t types.Type, data []byte, zone *time.Location) (types.Datum, error) {
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return types.Null, sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`).WithHint("Send bytes as bytea.")
	}
	return textform.Parse(t, vector.View(data), zone)
}

func badBinary(t types.Type) error {
	return sqlerr.New(invalidBinaryRepresentation, "incorrect binary data format for type %s", t)
}

// decodeBinary reads a value of type t from the binary form of sent, or of an array of that. The result may point into data.
func decodeBinary(t types.Type, sent *pgoid.Entry, data []byte, zone *time.Location) (types.Datum, error) {
	if t.Kind == types.KindArray {
		return decodeArray(t, sent, data, zone)
	}
	if sent.Size > 0 && sent.OID != pgoid.Name && len(data) != int(sent.Size) {
		return types.Null, badBinary(t)
	}
	switch sent.OID {
	case pgoid.OID:
		return types.NewInt(int64(network.Uint32(data))), nil
	case pgoid.UUID:
		return types.NewString(uuid.UUID(data).String()), nil
	case pgoid.JSON:
		return decodeText(t, data, zone)
	}
	switch t.Kind {
	case types.KindBoolean:
		return types.NewBool(data[0] != 0), nil
	case types.KindSmallInt:
		return types.NewInt(int64(int16(network.Uint16(data)))), nil
	case types.KindInteger:
		return types.NewInt(int32At(data)), nil
	case types.KindBigInt:
		return types.NewInt(int64(network.Uint64(data))), nil
	case types.KindReal:
		return types.NewFloat(float64(math.Float32frombits(network.Uint32(data)))), nil
	case types.KindDouble:
		return types.NewFloat(math.Float64frombits(network.Uint64(data))), nil
	case types.KindNumeric:
		n, err := decodeNumeric(data)
		return types.NewNumeric(n), err
	case types.KindDate:
		return decodeDate(int32At(data))
	case types.KindTime:
		if network.Uint64(data) > uint64(datetime.Day) {
			return types.Null, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
		}
		return types.NewInt(int64(network.Uint64(data))), nil
	case types.KindTimestamp, types.KindTimestampTZ:
		return decodeTimestamp(int64(network.Uint64(data)))
	case types.KindInterval:
		return types.NewInterval(datetime.Interval{Micros: int64(network.Uint64(data)), Days: int32(int32At(data[8:])), Months: int32(int32At(data[12:]))}), nil
	case types.KindBytea:
		return types.NewString(vector.View(data)), nil
	case types.KindJSONB:
		if len(data) == 0 || data[0] != jsonbVersion {
			return types.Null, badBinary(t)
		}
		data = data[1:]
	}
	return decodeText(t, data, zone)
}

func int32At(data []byte) int64 { return int64(int32(network.Uint32(data))) }

func decodeDate(days int64) (types.Datum, error) {
	if !datetime.IsFiniteDate(int32(days)) {
		return types.NewInt(days), nil
	}
	date, err := datetime.CheckDate(days + epochDays)
	return types.NewInt(int64(date)), err
}

func decodeTimestamp(micros int64) (types.Datum, error) {
	if !datetime.IsFinite(micros) {
		return types.NewInt(micros), nil
	}
	// A sum that overflows is far below the range.
	ts, err := datetime.CheckTimestamp(micros + epochMicros)
	return types.NewInt(ts), err
}

// cutField takes a value, which is nil for NULL, and its length from the start of data.
func cutField(data []byte) (value, rest []byte, ok bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	switch length, rest := int32At(data), data[4:]; {
	case length == -1:
		return nil, rest, true
	case length >= 0 && length <= int64(len(rest)):
		return rest[:length], rest[length:], true
	}
	return nil, nil, false
}

func decodeArray(t types.Type, sent *pgoid.Entry, data []byte, zone *time.Location) (types.Datum, error) {
	const headerBytes, dimensionBytes = 12, 8
	if len(data) < headerBytes {
		return types.Null, badBinary(t)
	}
	_, wanted := t.Innermost()
	switch dimensions, oid := int32At(data), network.Uint32(data[8:]); {
	case oid != sent.OID:
		return types.Null, sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d", oid, sent.OID)
	case dimensions == 0 && len(data) == headerBytes:
		return types.NewString(""), nil
	case dimensions != int64(wanted):
		return types.Null, sqlerr.New(sqlerr.DatatypeMismatch, "an array of %d dimensions is no value of type %s", dimensions, t)
	case len(data) < headerBytes+wanted*dimensionBytes:
		return types.Null, badBinary(t)
	}
	bounds, elements := data[headerBytes:][:wanted*dimensionBytes], data[headerBytes+wanted*dimensionBytes:]
	var read func(t types.Type, bounds []byte) (types.Datum, error)
	read = func(t types.Type, bounds []byte) (types.Datum, error) {
		if len(bounds) == 0 {
			field, rest, ok := cutField(elements)
			if elements = rest; !ok {
				return types.Null, badBinary(t)
			}
			if field == nil {
				return types.Null, nil
			}
			return decodeBinary(t, sent, field, zone)
		}
		var array []byte
		for range int32At(bounds) {
			part, err := read(t.Elem(), bounds[dimensionBytes:])
			if err != nil {
				return types.Null, err
			}
			array = codec.AppendValue(array, t.Elem(), part)
		}
		return types.NewString(vector.View(array)), nil
	}
	// With no empty dimension every turn of read takes bytes, so that data bounds the work.
	for i := range wanted {
		switch length := int32At(bounds[i*dimensionBytes:]); {
		case length == 0 && len(elements) == 0:
			return types.NewString(""), nil
		case length <= 0:
			return types.Null, badBinary(t)
		}
	}
	value, err := read(t, bounds)
	if err == nil && len(elements) > 0 {
		err = badBinary(t)
	}
	return value, err
}
