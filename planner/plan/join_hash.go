package plan

import (
	"math"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/expr"
)

// Pairs reports whether the join gives the pairs of rows that match.
func (k JoinKind) Pairs() bool { return k != SemiJoin && k != AntiJoin }

// Alone reports whether the join gives rows of a side (0 is the left) without a partner.
func (k JoinKind) Alone(side int) bool {
	if side == 0 {
		return k != InnerJoin && k != RightJoin
	}
	return k == RightJoin || k == FullJoin
}

// HashJoin is the physical Join. It keeps the rows of each side by key, and pairs each change with the other side's.
type HashJoin struct {
	Kind  JoinKind
	Sides [2]JoinSide
	// NullSafe says, for each key, that NULL matches NULL.
	NullSafe []bool
	// Residual, unless it is nil, is what a pair with equal keys must also meet.
	Residual expr.Expr
	// Remembers says that Residual may judge a pair otherwise the next time, so that its verdicts are kept for retractions.
	Remembers bool
	// Band, unless it is nil, is implied by the keys and Residual.
	Band *Band
	// Emit says when a row that has no match is known to have none.
	Emit   Emission
	Output []*expr.Column
}

// JoinSide is one input of a HashJoin.
type JoinSide struct {
	Input    Node
	Keys     []*expr.Column
	Retracts bool
	// Expiry, unless it is nil, frees a row when the other side's watermark closes it. Its column is the Band's.
	Expiry *Clock
	// AwaitsBoth says that Expiry needs this side's own watermark too.
	AwaitsBoth bool
}

// Band says that in every pair that matches, the left column less the right lies
// between Low and High. For a type other than a timestamp, a date or an integer, each is zero or unbounded.
type Band struct {
	Columns   [2]*expr.Column
	Low, High int64
	// Whole says that Residual is one comparison of the two columns, and nothing more.
	Whole bool
}

// The Low and the High of a Band that lacks that bound.
const (
	NoLow  int64 = -math.MaxInt64
	NoHigh int64 = math.MaxInt64
)

// Columns implements Node.
func (j *HashJoin) Columns() []*expr.Column { return j.Output }

// Inputs implements Node.
func (j *HashJoin) Inputs() []*Node { return []*Node{&j.Sides[0].Input, &j.Sides[1].Input} }

// Exprs implements Evaluator.
func (j *HashJoin) Exprs() []*expr.Expr {
	if j.Residual == nil {
		return nil
	}
	return []*expr.Expr{&j.Residual}
}

// Reads implements ColumnReader.
func (j *HashJoin) Reads() []*expr.Column {
	if j.Remembers {
		// A verdict is kept for a pair of rows, which all their columns tell from others.
		return slices.Concat(j.Sides[0].Input.Columns(), j.Sides[1].Input.Columns())
	}
	columns := slices.Concat(j.Sides[0].Keys, j.Sides[1].Keys)
	if j.Band != nil {
		columns = append(columns, j.Band.Columns[:]...)
	}
	return columns
}

// Prune implements Pruner.
func (j *HashJoin) Prune(needed expr.ColumnSet) {
	j.Output = slices.DeleteFunc(slices.Clone(j.Output), func(c *expr.Column) bool { return !needed[c.ID] })
}

func (j *HashJoin) String() string {
	var keys []string
	for i, nullSafe := range j.NullSafe {
		operator := " = "
		if nullSafe {
			operator = " IS NOT DISTINCT FROM "
		}
		keys = append(keys, j.Sides[0].Keys[i].Name+operator+j.Sides[1].Keys[i].Name)
	}
	text := j.Kind.String() + " join without keys"
	if len(keys) > 0 {
		text = j.Kind.String() + " join on " + strings.Join(keys, ", ")
	}
	if j.Residual != nil {
		text += "; where " + expr.Format(j.Residual)
	}
	if j.Remembers {
		text += "; remembers its verdict on each pair"
	}
	switch left, right := j.Sides[0].Expiry != nil, j.Sides[1].Expiry != nil; {
	case j.Emit == AtEnd:
		return text
	case left && right:
		return text + "; the watermark frees its state"
	case left:
		return text + "; the watermark frees the left side, and the right grows without bound"
	case right:
		return text + "; the watermark frees the right side, and the left grows without bound"
	}
	return text + "; state grows without bound"
}
