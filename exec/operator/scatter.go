package operator

import (
	"math/bits"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// scatterer deals the rows of some batches out to many, and keeps their order. It reads columns of
// words from start to end, where gathering each target's rows would fetch every cache line several times.
type scatterer struct {
	sources []vector.Batch
	// places has the target of each row of sources, and its row there. sizes has the rows of each target.
	places []vector.Ref
	sizes  []int32
	// origins is the reverse of places, once a column has needed it.
	origins [][]vector.Ref
}

func (s *scatterer) reset(targets int) {
	s.sources, s.places, s.sizes, s.origins = nil, s.places[:0], make([]int32, targets), nil
}

// add sends row i of b to targetOf[keys[i]].
func (s *scatterer) add(b vector.Batch, keys []int32, targetOf []uint8) {
	s.sources, s.places = append(s.sources, b), vector.Extend(s.places, len(s.places)+b.Len)
	places, sizes := s.places[len(s.places)-b.Len:], s.sizes
	for row, key := range keys {
		target := targetOf[key]
		places[row] = vector.Ref{Source: int32(target), Row: sizes[target]}
		sizes[target]++
	}
}

// batches returns one for each target.
func (s *scatterer) batches() []vector.Batch {
	out := make([]vector.Batch, len(s.sizes))
	column := make([]*vector.Vector, len(s.sources))
	for c, first := range s.sources[0].Columns {
		for i, b := range s.sources {
			column[i] = b.Columns[c]
		}
		var parts []*vector.Vector
		switch first.Type().Layout() {
		case types.LayoutInt32, types.LayoutFloat32:
			parts = scatterWords[int32](s, column)
		case types.LayoutInt64, types.LayoutFloat64:
			parts = scatterWords[int64](s, column)
		default:
			parts = s.gather(column)
		}
		for target, part := range parts {
			out[target] = vector.Batch{Columns: append(out[target].Columns, part), Len: part.Len()}
		}
	}
	return out
}

func scatterWords[T int32 | int64](s *scatterer, column []*vector.Vector) []*vector.Vector {
	values, valid := make([][]T, len(s.sizes)), make([]vector.Validity, len(s.sizes))
	for target, size := range s.sizes {
		values[target] = make([]T, size)
	}
	places := s.places
	for _, v := range column {
		for row, value := range vector.Values[T](v)[:v.Len()] {
			values[places[row].Source][places[row].Row] = value
		}
		eachNull(v.Validity(), v.Len(), func(row int) {
			to := places[row]
			valid[to.Source].SetNull(int(to.Row), int(s.sizes[to.Source]))
		})
		places = places[v.Len():]
	}
	parts := make([]*vector.Vector, len(values))
	for target := range parts {
		parts[target] = vector.Of(column[0].Type(), values[target], valid[target])
	}
	return parts
}

// eachNull visits the NULLs among n rows.
func eachNull(valid vector.Validity, n int, visit func(row int)) {
	for i, present := range vector.Bitmap(valid).Words() {
		for absent := ^present; absent != 0; absent &= absent - 1 {
			if row := 64*i + bits.TrailingZeros64(absent); row < n {
				visit(row)
			}
		}
	}
}

func (s *scatterer) gather(column []*vector.Vector) []*vector.Vector {
	if s.origins == nil {
		s.origins = make([][]vector.Ref, len(s.sizes))
		for target, size := range s.sizes {
			s.origins[target] = make([]vector.Ref, size)
		}
		places := s.places
		for source, b := range s.sources {
			for row, to := range places[:b.Len] {
				s.origins[to.Source][to.Row] = vector.Ref{Source: int32(source), Row: int32(row)}
			}
			places = places[b.Len:]
		}
	}
	parts := make([]*vector.Vector, len(s.origins))
	for target, refs := range s.origins {
		parts[target] = vector.Interleave(column[0].Type(), column, refs)
	}
	return parts
}
