package rewrite

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
)

// skipping returns the source of scan, told of the terms of cond that compare its columns with constants.
func skipping(source connector.Skipper, scan *plan.Scan, cond expr.Expr) connector.Source {
	all := connector.Condition{Op: connector.And}
	var told []expr.Expr
	for _, term := range expr.Conjuncts(cond) {
		if implied := impliedBy(term, false, scan); implied.Op != "" {
			all.Terms, told = append(all.Terms, implied), append(told, term)
		}
	}
	if len(told) == 0 {
		return scan.Source
	}
	return source.Skip(all, expr.Format(expr.And(told...)))
}

var opposites = map[connector.Operator]connector.Operator{
	connector.Equal: connector.NotEqual, connector.NotEqual: connector.Equal,
	connector.Less: connector.GreaterOrEqual, connector.GreaterOrEqual: connector.Less,
	connector.Greater: connector.LessOrEqual, connector.LessOrEqual: connector.Greater,
	connector.IsNull: connector.IsNotNull,
}

// impliedBy returns a condition that holds wherever e is true, or if it is negated, false.
func impliedBy(e expr.Expr, negated bool, scan *plan.Scan) connector.Condition {
	test := func(op connector.Operator, tested expr.Expr, t types.Type, values ...types.Datum) connector.Condition {
		if negated {
			op = opposites[op]
		}
		at := slices.IndexFunc(scan.Decoded, func(d plan.DecodedColumn) bool { return IsKeyOf(tested, t, d.Column) })
		if op == "" || at < 0 || slices.ContainsFunc(values, func(d types.Datum) bool { return d.Null }) {
			return connector.Condition{}
		}
		return connector.Condition{Op: op, Column: scan.Decoded[at].Index, Values: values}
	}
	switch e := e.(type) {
	case *expr.Not:
		return impliedBy(e.Arg, !negated, scan)
	case *expr.Logic:
		return impliedByLogic(e, negated, scan)
	case *expr.Column:
		return test(connector.Equal, e, types.Boolean, types.NewBool(true))
	case *expr.IsNull:
		return test(connector.IsNull, e.Arg, e.Arg.Type())
	case *expr.In:
		return test(connector.In, e.Arg, e.Arg.Type(), e.Values...)
	case *expr.Call:
		if len(e.Args) != 2 {
			break
		}
		if c, ok := plan.ComparesWithConstant(e); ok {
			return test(connector.Operator(c.Op), c.Values[0], c.Values[1].Type(), c.Values[1].(*expr.Const).Value)
		}
		switch constant, ok := e.Args[1].(*expr.Const); {
		case ok && e.Func.Name == string(connector.NotEqual):
			return test(connector.NotEqual, e.Args[0], constant.Typ, constant.Value)
		case ok && e.Func.Name == "~~":
			if end := strings.IndexAny(constant.Value.Bytes, `%_\`); end > 0 {
				return test(connector.StartsWith, e.Args[0], types.Text, types.NewString(constant.Value.Bytes[:end]))
			}
		}
	}
	return connector.Condition{}
}

func impliedByLogic(e *expr.Logic, negated bool, scan *plan.Scan) connector.Condition {
	joined := connector.Condition{Op: connector.And}
	if e.Or != negated {
		joined.Op = connector.Or
	}
	for _, arg := range e.Args {
		if term := impliedBy(arg, negated, scan); term.Op != "" {
			joined.Terms = append(joined.Terms, term)
		} else if joined.Op == connector.Or {
			return connector.Condition{}
		}
	}
	if len(joined.Terms) == 0 {
		return connector.Condition{}
	}
	return joined
}
