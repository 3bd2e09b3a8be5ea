package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

func approximateFuncs() []*Func {
	const percentileDoc = "A percentile to within a relative error, which is the second argument or else 0.01, from counts in logarithmic buckets."
	return []*Func{
		{
			Name: "approx_count_distinct", Args: []types.Type{types.Unknown}, Result: types.BigInt, ignoresRepeats: true, method: approxCountDistinct,
			Doc: "The number of distinct values, with a standard error of 0.8%, from a HyperLogLog sketch of at most 16 kB.",
		},
		{Name: "approx_percentile", Args: []types.Type{types.Double, types.Double}, Result: types.Double, WithinGroup: true, method: approxPercentile, Doc: percentileDoc},
		{Name: "approx_percentile", Args: []types.Type{types.Double, types.Double, types.Double}, Result: types.Double, WithinGroup: true, method: approxPercentile, Doc: percentileDoc},
	}
}

const (
	registerBits = 14
	registers    = 1 << registerBits
	maxRank      = 64 - registerBits + 1
	// maxSparse is the most marks that a sketch lists before it takes a byte for each register.
	maxSparse = 512
)

// mark is what a value tells a sketch: a register above a byte of rank.
type mark = int32

func marksOf(args vector.Batch) []mark {
	var keys codec.Encoded
	keys.AddKeys(args.Columns, nil, args.Len)
	marks := make([]mark, args.Len)
	for i := range marks {
		hash := xxh3.Hash(keys.At(i))
		marks[i] = mark(hash>>(64-registerBits))<<8 | mark(min(bits.LeadingZeros64(hash<<registerBits)+1, maxRank))
	}
	return marks
}

// ranks counts the registers that have each rank above zero.
type ranks [maxRank + 1]int

// estimate is the improved estimator of Ertl, "New cardinality estimation algorithms for HyperLogLog
// sketches", without its correction for saturated registers, which 64-bit hashes do not need.
func (r *ranks) estimate() types.Datum {
	z, empty := 0.0, registers
	for rank := maxRank; rank > 0; rank-- {
		z, empty = (z+float64(r[rank]))/2, empty-r[rank]
	}
	if empty == registers {
		return types.NewInt(0)
	}
	x := float64(empty) / registers
	sigma := x
	for y := 1.0; x > 0; y *= 2 {
		x *= x
		sigma += x * y
	}
	return types.NewInt(int64(math.Round(registers * registers / (2 * math.Ln2 * (z + registers*sigma)))))
}

// approxCountDistinct under retractions counts each mark, which gives the same registers.
func approxCountDistinct(c Call) Method {
	if !c.Retractions {
		return Method{State: []types.Type{types.Bytea}, New: func() Accumulator { return &sketches{} }}
	}
	return bagging{
		layout: byValue(codec.Order{Descending: true}), emptyIsZero: true,
		prepare: func(args vector.Batch) (*vector.Vector, error) {
			return vector.Of(types.Integer, marksOf(args), nil), nil
		},
		finish: func(rows bag, group int32) (types.Datum, error) {
			var r ranks
			register := int64(-1)
			for it := range rows.all(group) {
				if m := it.value().Int(); m>>8 != register {
					register = m >> 8
					r[byte(m)]++
				}
			}
			return r.estimate(), nil
		},
	}.method(c)
}

// sketch holds the highest rank of each register.
type sketch struct {
	sparse []mark // in order
	dense  *[registers]byte
}

func (s *sketch) add(m mark) {
	if s.dense != nil {
		s.dense[m>>8] = max(s.dense[m>>8], byte(m))
		return
	}
	i, _ := slices.BinarySearch(s.sparse, m&^0xff)
	if i < len(s.sparse) && s.sparse[i]>>8 == m>>8 {
		s.sparse[i] = max(s.sparse[i], m)
	} else if s.sparse = slices.Insert(s.sparse, i, m); len(s.sparse) > maxSparse {
		s.densify()
	}
}

func (s *sketch) densify() *[registers]byte {
	if s.dense == nil {
		s.dense = new([registers]byte)
		for _, m := range s.sparse {
			s.add(m)
		}
		s.sparse = nil
	}
	return s.dense
}

// sketches has as its state either all registers, or a shorter list of marks.
type sketches struct{ perGroup[sketch] }

func (s *sketches) Add(groups []int32, args vector.Batch) error {
	for i, m := range marksOf(args) {
		s.states[groups[i]].add(m)
	}
	return nil
}

func (s *sketches) State(groups []int32) []*vector.Vector {
	var list []byte
	return []*vector.Vector{vector.Collect(types.Bytea, len(groups), func(i int) types.Datum {
		one := &s.states[groups[i]]
		if one.dense != nil {
			return types.NewString(vector.View(one.dense[:]))
		}
		list = list[:0]
		for _, m := range one.sparse {
			list = binary.LittleEndian.AppendUint32(list, uint32(m))
		}
		return types.NewString(vector.View(list))
	})}
}

func (s *sketches) Merge(groups []int32, states []*vector.Vector) error {
	for i, g := range groups {
		saved := bytesAt(states[0].Strings(), i)
		if len(saved) < registers {
			for m := range slices.Chunk(saved, 4) {
				s.states[g].add(mark(binary.LittleEndian.Uint32(m)))
			}
			continue
		}
		dense := s.states[g].densify()
		for register, rank := range saved {
			dense[register] = max(dense[register], rank)
		}
	}
	return nil
}

func (s *sketches) Result(groups []int32) (*vector.Vector, error) {
	return vector.Collect(types.BigInt, len(groups), func(i int) types.Datum {
		var r ranks
		one := &s.states[groups[i]]
		for _, m := range one.sparse {
			r[byte(m)]++
		}
		if one.dense != nil {
			for _, rank := range one.dense {
				r[rank]++
			}
		}
		return r.estimate()
	}), nil
}

const (
	defaultRelativeError = 0.01
	// minRelativeError keeps the buckets far wider than the rounding of a logarithm.
	minRelativeError = 1e-9
)

// approxPercentile is DDSketch (Masson, Rim and Lee): each value counts as the middle of its bucket.
func approxPercentile(c Call) Method {
	relative := defaultRelativeError
	if len(c.Direct) > 1 {
		relative = c.Direct[1].Float()
	}
	base := (1 + relative) / (1 - relative)
	how := rankedBagging(c, quantile(func(rows ranking, group int32, fraction float64) (types.Datum, error) {
		return rows.at(group, int64(fraction*float64(rows.size(group)-1))).value(), nil
	}).at(c.Direct[0]))
	how.prepare = func(args vector.Batch) (*vector.Vector, error) {
		if !(relative >= minRelativeError && relative < 1) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the relative error of approx_percentile must be at least %g and less than 1", minRelativeError)
		}
		middles, logBase := slices.Clone(vector.Values[float64](args.Columns[0])), math.Log(base)
		for i, value := range middles {
			top := math.Pow(base, math.Ceil(math.Log(math.Abs(value))/logBase))
			if middle := 2 * top / (base + 1); !math.IsInf(middle, 0) {
				middles[i] = math.Copysign(middle, value)
			}
		}
		return vector.Of(types.Double, middles, nil), nil
	}
	c.Once = false // a pile would keep every row
	return how.method(c)
}

func (s *sketches) Size() int {
	return s.sizeWith(func(one *sketch) int {
		if one.dense != nil {
			return registers
		}
		return sizeOf(one.sparse)
	})
}
