package parquet

import (
	"encoding/binary"
	"math"

	"github.com/millrace-sql/millrace/sql/datetime"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

// storer adds a value that is not NULL to the rows of a leaf, as it is stored.
type storer func(rows *leafRows, d types.Datum) error

func storeBits(rows *leafRows, d types.Datum) error {
	rows.numbers = append(rows.numbers, d.Int())
	return nil
}

func storeBytes(rows *leafRows, d types.Datum) error {
	rows.strings.Heap = append(rows.strings.Heap, d.Bytes...)
	rows.endString()
	return nil
}

// describe gives e the type that holds t.
func (o *output) describe(e *meta.SchemaElement, t types.Type) storer {
	micros := &meta.Clock{IsUTC: t.Kind == types.KindTimestampTZ, Unit: meta.Unit{Micros: meta.Set}}
	physical, logical, store := meta.Int64, meta.LogicalType{}, storer(storeBits)
	switch t.Kind {
	case types.KindBoolean:
		physical = meta.Boolean
	case types.KindSmallInt:
		physical, logical.Integer = meta.Int32, &meta.Integer{Bits: 16, Signed: true}
	case types.KindInteger:
		physical = meta.Int32
	case types.KindBigInt:
	case types.KindReal:
		physical, store = meta.Float, storeReal
	case types.KindDouble:
		physical = meta.Double
	case types.KindDate:
		physical, logical.Date, store = meta.Int32, meta.Set, storeFrom(-int64(datetime.DateInfinity))
	case types.KindTime:
		logical.Time = micros
	case types.KindTimestamp, types.KindTimestampTZ:
		logical.Timestamp, store = micros, storeFrom(-datetime.Infinity)
	case types.KindInterval:
		physical, e.TypeLength, e.Converted, store = meta.FixedLenByteArray, 12, new(meta.ConvertedInterval), storeInterval
	case types.KindNumeric:
		d := o.decimalOf(t)
		physical, logical.Decimal, store = d.physical, &d.Decimal, d.store
		e.TypeLength = int32(d.width)
	case types.KindBytea:
		physical, store = meta.ByteArray, storeBytes
	case types.KindJSONB:
		physical, logical.JSON, store = meta.ByteArray, meta.Set, storeBytes
	default:
		physical, logical.String, store = meta.ByteArray, meta.Set, storeBytes
	}
	if e.Type = &physical; logical != (meta.LogicalType{}) {
		e.SetMeaning(logical)
	}
	return store
}

func storeReal(rows *leafRows, d types.Datum) error {
	return storeBits(rows, types.NewInt(int64(math.Float32bits(float32(d.Float())))))
}

// storeFrom writes -infinity as the given value, which is how DuckDB has it.
func storeFrom(least int64) storer {
	return func(rows *leafRows, d types.Datum) error { return storeBits(rows, types.NewInt(max(d.Int(), least))) }
}

func storeInterval(rows *leafRows, d types.Datum) error {
	span := d.Interval()
	millis := span.Micros / datetime.Millisecond
	if span.Months < 0 || span.Days < 0 || millis < 0 || millis > math.MaxUint32 || span.Micros%datetime.Millisecond != 0 {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "a Parquet interval cannot hold %q", datetime.AppendInterval(nil, span)).
			WithHint("It has whole milliseconds, up to 1193 hours, and no sign. Cast the column to TEXT, or write extract(epoch FROM ...).")
	}
	for _, part := range [...]uint32{uint32(span.Months), uint32(span.Days), uint32(millis)} {
		rows.strings.Heap = binary.LittleEndian.AppendUint32(rows.strings.Heap, part)
	}
	rows.endString()
	return nil
}

// decimalType is the way that a NUMERIC is stored.
type decimalType struct {
	meta.Decimal
	physical meta.Type
	width    int // unless it is an integer
	// isExact says that the scale is a default, so that rounding to it would lose digits unasked.
	isExact bool
}

func (o *output) decimalOf(t types.Type) *decimalType {
	d := &decimalType{physical: meta.FixedLenByteArray}
	switch {
	case t.Constrained:
		d.Decimal = meta.Decimal{Scale: max(t.Scale, 0), Precision: max(t.Precision-min(t.Scale, 0), t.Scale)}
	case o.freeScale < 0:
		d.Decimal, d.isExact = meta.Decimal{Scale: defaultFreeScale, Precision: freePrecision}, true
	default:
		d.Decimal = meta.Decimal{Scale: int32(o.freeScale), Precision: freePrecision}
	}
	switch {
	case d.Precision <= 9:
		d.physical = meta.Int32
	case d.Precision <= 18:
		d.physical = meta.Int64
	default:
		// DuckDB misreads a decimal of more than 38 digits unless it is whole words.
		d.width = 8 * int(math.Ceil((float64(d.Precision)*math.Log2(10)+1)/64))
	}
	return d
}

func (d *decimalType) store(rows *leafRows, value types.Datum) error {
	given := value.Numeric()
	n, err := given.Constrain(d.Precision, d.Scale)
	if err != nil || !n.IsFinite() || d.isExact && given.DisplayScale() > int(d.Scale) && n.Cmp(given) != 0 {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "a Parquet DECIMAL(%d,%d) cannot hold %.100s", d.Precision, d.Scale, given).
			WithHint("Cast the column to NUMERIC(p, s), DOUBLE PRECISION or TEXT, or set numeric_scale to the number of places to round to.")
	}
	if d.width == 0 {
		return storeBits(rows, types.NewInt(n.Coef))
	}
	n.PutTwosComplement(extend(&rows.strings.Heap, d.width))
	rows.endString()
	return nil
}
