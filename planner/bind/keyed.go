package bind

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// upsertByKey returns the node that applies the rows of a scan by a source's primary key.
func (b *Binder) upsertByKey(scan *plan.Scan, create *ast.CreateSource, declared relation) plan.Node {
	names := create.PrimaryKey
	if declared.anyCase() {
		names = respelled(names, declared.fields())
	}
	var key []*expr.Column
	for _, i := range columnIndexes(names, declared.fields(), create.Name.Name) {
		key = append(key, declared.columns[i].column)
	}
	return b.upsertBy(scan, key)
}

func (b *Binder) upsertBy(scan *plan.Scan, key []*expr.Column) plan.Node {
	scan.Deletes = &plan.Deletes{Flag: b.newColumn("deleted", types.Boolean), Key: key}
	for _, column := range key {
		scan.NotNull.Add(column)
	}
	return &plan.Upsert{Unary: plan.Over(scan), Key: slices.Clone(scan.Deletes.Key), Deleted: scan.Deletes.Flag}
}

// checkKeyOption lets a source of messages have the option key of the sink that wrote them, if its primary key says the same.
func checkKeyOption(create *ast.CreateSource, set *options.Set, scan *plan.Scan, columns []types.Field) {
	at := slices.IndexFunc(create.Options, func(o ast.Option) bool { return o.Name == "key" })
	if at < 0 || !strings.EqualFold(set.String("connector", ""), "kafka") {
		return
	}
	listed, err := options.ParseColumns(set.String("key", ""), columns)
	isMissing := func(c *expr.Column) bool {
		return !slices.ContainsFunc(listed, func(i int) bool { return columns[i].Name == c.Name })
	}
	if err != nil || scan.Deletes == nil || len(listed) != len(scan.Deletes.Key) || slices.ContainsFunc(scan.Deletes.Key, isMissing) {
		panic(errorAt(create.Options[at], sqlerr.InvalidParameterValue, `the option "key" of a source must list the columns of its PRIMARY KEY`).
			WithHint("A PRIMARY KEY applies messages as upserts. INCLUDE key AS name reads their keys as a column. Neither needs this option."))
	}
}

// decodedKey returns the indexes of the decoded columns that a scan's primary key is, or is computed from.
func decodedKey(scan *plan.Scan) (indexes []int) {
	if scan.Deletes == nil {
		return nil
	}
	inputs := scan.InputsOf(scan.Deletes.Key...)
	for _, c := range scan.Decoded {
		if inputs[c.ID] {
			indexes = append(indexes, c.Index)
		}
	}
	return indexes
}

// versionsOf prepares the right side of a join with the version at an event time. A source with a primary key becomes
// all of its versions, deletes too. It returns the terms of cond that choose a version, and those that then judge it.
func versionsOf(j *ast.Join, right *relation, cond expr.Expr) (choosing expr.Expr, judging []expr.Expr) {
	upsert, isKeyed := right.node.(*plan.Upsert)
	if !isKeyed {
		plan.Walk(right.node, func(node plan.Node) {
			if _, ok := node.(*plan.Upsert); ok {
				unsupported(j.Right, "FOR SYSTEM_TIME AS OF an event time on a query over a source with a primary key")
			}
		})
		return cond, nil
	}
	scan := upsert.Input.(*plan.Scan)
	right.node, scan.Deletes.Timed = scan, true
	others := expr.SetOf(scan.Columns()...)
	for _, c := range upsert.Key {
		delete(others, c.ID)
	}
	var terms []expr.Expr
	judging = []expr.Expr{&expr.Not{Arg: upsert.Deleted}}
	for _, term := range expr.Conjuncts(cond) {
		if others.Meets(term) {
			judging = append(judging, term)
		} else {
			terms = append(terms, term)
		}
	}
	for _, c := range upsert.Key {
		if !slices.ContainsFunc(terms, func(term expr.Expr) bool {
			call, ok := term.(*expr.Call)
			return ok && call.Func.Name == "=" && expr.SetOf(term)[c.ID]
		}) {
			fail(j, sqlerr.FeatureNotSupported, "FOR SYSTEM_TIME AS OF an event time needs an equality on %q, which is in the primary key", c.Name)
		}
	}
	return expr.And(terms...), judging
}
