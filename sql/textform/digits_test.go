package textform

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
)

// A leading space sends a number the general way.
func TestBareDigitsAgreeWithSpacedOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := strconv.FormatUint(random.Uint64()>>random.IntN(64), 10)
		for _, typ := range []types.Type{types.SmallInt, types.Integer, types.BigInt, types.Real, types.Double} {
			got, gotErr := Parse(typ, text, nil)
			if want, wantErr := Parse(typ, " "+text, nil); got != want || (gotErr == nil) != (wantErr == nil) {
				t.Fatalf("%s as %s: got %v, %v, want %v, %v", text, typ, got, gotErr, want, wantErr)
			}
		}
	}
}
