package builtin

import (
	"time"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// Convert casts a vector to a type of its category. Times are taken in UTC, where they never go back.
func Convert(v *vector.Vector, to types.Type) (*vector.Vector, error) {
	if to == v.Type() {
		return v, nil
	}
	cast, _, _ := Cast(v.Type(), to)
	if to.Base() == v.Type() {
		cast = Fit(to)
	}
	return cast.NewKernel(cast.Args)(&Env{Zone: time.UTC}, []*vector.Vector{v}, v.Len())
}
