package subset

import (
	"context"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
)

// CallTier runs one compiled tier alone. It has no results if the body does not compile for that tier.
func CallTier(ctx context.Context, whole guest.Instance, level int, args vector.Batch) (results *vector.Vector, declined []int32, err error) {
	in := whole.(*instance)
	var t runningTier
	if t.Instance, err = in.tiers[level].instantiate(ctx, in.host); t.Instance == nil {
		return nil, nil, err
	}
	defer t.Close()
	return t.call(ctx, args)
}
