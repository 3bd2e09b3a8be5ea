package parquet

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet/internal/meta"
)

// maxBoundBytes keeps long values out of the footer.
const maxBoundBytes = 256

// statisticsOf describes a chunk with the given values, of which there may be none.
func statisticsOf(l *leaf, runs []*leafRows, nulls int) *meta.Statistics {
	s := &meta.Statistics{NullCount: int64(nulls)}
	var least, most string
	var ok bool
	switch l.physical {
	case meta.FixedLenByteArray: // an interval has no order, and wide decimals are rarely filtered by
	case meta.ByteArray:
		least, most, ok = stringBounds(runs)
	case meta.Float, meta.Double:
		least, most, ok = floatBounds(runs, l.width)
	default:
		least, most, ok = integerBounds(runs, l.width)
	}
	if ok {
		s.Min, s.Max = &least, &most
	}
	return s
}

func littleEndian(bits uint64, width int) string {
	return string(binary.LittleEndian.AppendUint64(nil, bits)[:width])
}

func integerBounds(runs []*leafRows, width int) (_, _ string, ok bool) {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, r := range runs {
		for _, value := range r.numbers {
			least, most = min(least, value), max(most, value)
		}
	}
	return littleEndian(uint64(least), width), littleEndian(uint64(most), width), least <= most
}

// floatBounds has none if there is a NaN, which readers order in different ways.
func floatBounds(runs []*leafRows, width int) (_, _ string, ok bool) {
	least, most := math.Inf(1), math.Inf(-1)
	for _, r := range runs {
		for _, bits := range r.numbers {
			value := math.Float64frombits(uint64(bits))
			if width == 4 {
				value = float64(math.Float32frombits(uint32(bits)))
			}
			if !(value >= least && value <= most) {
				least, most = min(least, value), max(most, value)
			}
		}
	}
	stored := func(bound, zeroSign float64) string {
		if bound == 0 {
			bound = math.Copysign(0, zeroSign) // either zero must lie within the bounds
		}
		if width == 4 {
			return littleEndian(uint64(math.Float32bits(float32(bound))), width)
		}
		return littleEndian(math.Float64bits(bound), width)
	}
	return stored(least, -1), stored(most, 1), least <= most
}

func stringBounds(runs []*leafRows) (least, most string, ok bool) {
	for _, r := range runs {
		for i := range r.values() {
			switch value := r.strings.At(i); {
			case !ok:
				least, most, ok = value, value, true
			case value < least:
				least = value
			case value > most:
				most = value
			}
		}
	}
	if max(len(least), len(most)) > maxBoundBytes {
		return "", "", false
	}
	return strings.Clone(least), strings.Clone(most), ok
}

// boundsOf reads the statistics of a row group.
func (f *file) boundsOf(group *meta.RowGroup) container.Bounds {
	return func(field int) (low, high types.Datum, known bool) {
		column := f.columns[field]
		l, s := f.leaves[column.first], group.Columns[column.first].Column.Statistics
		if column.parts != nil || s == nil || s.Min == nil || s.Max == nil {
			return low, high, false
		}
		if l.physical == meta.ByteArray {
			return types.NewString(*s.Min), types.NewString(*s.Max), l.typ == types.Text
		}
		if l.physical != meta.Int32 && l.physical != meta.Int64 || l.typ.Kind == types.KindNumeric || len(*s.Min) != l.width || len(*s.Max) != l.width {
			return low, high, false
		}
		both, order := []byte(*s.Min+*s.Max), binary.LittleEndian
		stored := vector.Of(types.Integer, []int32{int32(order.Uint32(both)), int32(order.Uint32(both[4:]))}, nil)
		if l.physical == meta.Int64 {
			stored = vector.Of(types.BigInt, []int64{int64(order.Uint64(both)), int64(order.Uint64(both[8:]))}, nil)
		}
		fits := true
		bounds := l.convert(stored, func(int, error) { fits = false })
		return bounds.Datum(0), bounds.Datum(1), fits
	}
}
