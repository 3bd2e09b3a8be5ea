package aggregate

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/numeric"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// decimalTotal is an exact sum. It shows the largest scale among its values, so
// it counts the values of each scale: the last of them may be taken back.
type decimalTotal struct {
	count  int64
	finite numeric.Value
	usual  scaleCount
	rare   *rareDecimals
}

type scaleCount struct {
	scale int32
	count int64
}

type rareDecimals struct {
	nonFinite
	scales []scaleCount // other than the usual one
}

func (t *decimalTotal) rareParts() *rareDecimals {
	if t.rare == nil {
		t.rare = &rareDecimals{}
	}
	return t.rare
}

func (t *decimalTotal) countScale(scale int32, count int64) {
	if t.usual.scale == scale || t.usual.count == 0 && t.rare == nil {
		t.usual = scaleCount{scale, t.usual.count + count}
		return
	}
	rare := t.rareParts()
	if i := slices.IndexFunc(rare.scales, func(s scaleCount) bool { return s.scale == scale }); i >= 0 {
		rare.scales[i].count += count
	} else {
		rare.scales = append(rare.scales, scaleCount{scale, count})
	}
}

func (t *decimalTotal) addRow(value numeric.Value, weight int64) (err error) {
	if t.count += weight; !value.IsFinite() {
		special, err := value.Float64()
		t.rareParts().add(special, weight)
		return err
	}
	t.countScale(int32(value.DisplayScale()), weight)
	if weight != 1 {
		if value, err = value.Mul(numeric.FromInt(weight)); err != nil {
			return err
		}
	}
	return t.addFinite(value)
}

// addUsual is addRow for one narrow value of the scale that the sum has, if the sum stays narrow. It reports whether that is so.
func (t *decimalTotal) addUsual(cell vector.NumericCell) bool {
	const limit = 1 << 58
	sum := t.finite.Coef + cell.Coef
	if cell.Size > vector.NarrowNumeric || cell.Scale != t.finite.Scale || cell.Scale != t.usual.scale || t.finite.Wide != "" || uint64(sum+limit)|uint64(cell.Coef+limit) >= 2*limit {
		return false
	}
	t.finite.Coef = sum
	t.count++
	t.usual.count++
	return true
}

func (t *decimalTotal) addFinite(value numeric.Value) (err error) {
	value.Wide = strings.Clone(value.Wide) // the sum may be the value itself, which points into its batch
	t.finite, err = t.finite.Add(value)
	return err
}

func (t *decimalTotal) value() (numeric.Value, error) {
	var scale int32
	if t.usual.count > 0 {
		scale = t.usual.scale
	}
	if t.rare != nil {
		if special := t.rare.sum(); special != 0 {
			return numeric.FromFloat64(special), nil
		}
		for _, s := range t.rare.scales {
			if s.count > 0 {
				scale = max(scale, s.scale)
			}
		}
	}
	if int(scale) == t.finite.DisplayScale() {
		return t.finite, nil
	}
	return t.finite.Round(scale)
}

type decimalTotals struct {
	perGroup[decimalTotal]
	mean bool
}

var decimalTotalState = []types.Type{types.BigInt, types.Numeric, types.Integer, types.BigInt, types.Bytea}

func numericSum(mean bool) Method {
	return Method{State: decimalTotalState, New: func() Accumulator { return &decimalTotals{mean: mean} }}
}

func (s *decimalTotals) Add(groups []int32, args vector.Batch) error {
	values := args.Columns[0].Numerics()
	for i, g := range groups {
		if args.Weights == nil && s.states[g].addUsual(values.Cells[i]) {
			continue
		}
		if err := s.states[g].addRow(values.At(i), args.Weights.At(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s *decimalTotals) State(groups []int32) []*vector.Vector {
	var encoded []byte
	return []*vector.Vector{
		field(&s.perGroup, groups, types.BigInt, func(t *decimalTotal) int64 { return t.count }),
		vector.Collect(types.Numeric, len(groups), func(i int) types.Datum { return types.NewNumeric(s.states[groups[i]].finite) }),
		field(&s.perGroup, groups, types.Integer, func(t *decimalTotal) int32 { return t.usual.scale }),
		field(&s.perGroup, groups, types.BigInt, func(t *decimalTotal) int64 { return t.usual.count }),
		vector.Collect(types.Bytea, len(groups), func(i int) types.Datum {
			rare := s.states[groups[i]].rare
			if rare == nil {
				return types.Datum{}
			}
			encoded = rare.appendTo(encoded[:0])
			for _, other := range rare.scales {
				encoded = binary.AppendVarint(binary.LittleEndian.AppendUint32(encoded, uint32(other.scale)), other.count)
			}
			return types.NewString(vector.View(encoded))
		}),
	}
}

func (s *decimalTotals) Merge(groups []int32, states []*vector.Vector) error {
	counts, finites, rares := vector.Values[int64](states[0]), states[1].Numerics(), states[4].Strings()
	scales, scaleCounts := vector.Values[int32](states[2]), vector.Values[int64](states[3])
	for i, g := range groups {
		total := &s.states[g]
		total.count += counts[i]
		if err := total.addFinite(finites.At(i)); err != nil {
			return err
		}
		if scaleCounts[i] != 0 {
			total.countScale(scales[i], scaleCounts[i])
		}
		if encoded := bytesAt(rares, i); len(encoded) > 0 {
			for rest := total.rareParts().merge(encoded); len(rest) > 0; {
				count, size := binary.Varint(rest[4:])
				total.countScale(int32(binary.LittleEndian.Uint32(rest)), count)
				rest = rest[4+size:]
			}
		}
	}
	return nil
}

func (s *decimalTotals) Result(groups []int32) (*vector.Vector, error) {
	return vector.Generate(types.Numeric, len(groups), func(i int) (types.Datum, error) {
		total := &s.states[groups[i]]
		if total.count == 0 {
			return types.Null, nil
		}
		result, err := total.value()
		if s.mean && err == nil {
			result, err = result.Div(numeric.FromInt(total.count))
		}
		return types.NewNumeric(result), err
	})
}

func (s *decimalTotals) Size() int {
	return s.sizeWith(func(t *decimalTotal) int {
		if t.rare == nil {
			return len(t.finite.Wide)
		}
		return len(t.finite.Wide) + int(unsafe.Sizeof(*t.rare)) + sizeOf(t.rare.scales)
	})
}
