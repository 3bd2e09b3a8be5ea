// Package stored gives the physical plan of a job a lasting form, so that its state always
// meets the operators that wrote it, whatever a later planner would make of its text.
//
// A plan is one JSON object:
//
//	version  1
//	texts    the SQL that positions point into
//	columns  each column's ID, name and type
//	nodes    each node, after its inputs
//	view     the root, and the order of its rows
//
// A column or a node is written as its index in those lists, and a position as the index of a text and
// a byte offset. A node or an expression says in "is" what it is. Every such name, and that of every field and
// enumerated value, is listed in shapes.go. A field that is absent is zero, so a new field must be one whose zero
// means what plans did without it. A name that is not known is an error.
//
// A plan holds no code and no connection. It names a built-in by its ID, a user function by its signature, which the
// job's pins turn into a revision, and a relation by its name.
package stored

import (
	"bytes"
	"encoding/json"

	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/planner/rewrite"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const version = 1

// document is a plan as it is stored. Its values are those of package json.
type document struct {
	Version int   `json:"version"`
	Texts   []any `json:"texts,omitempty"`
	Columns []any `json:"columns,omitempty"`
	Nodes   []any `json:"nodes"`
	View    any   `json:"view"`
}

// object is a struct as it is stored.
type object = map[string]any

// tag is the field that says what a node or an expression is.
const tag = "is"

// Encode returns the stored form of the plan of a statement. It leaves out view.Rows, which is the catalog's to keep.
func Encode(view *physical.View, statement *ast.StatementInfo) (_ json.RawMessage, err error) {
	defer sqlerr.Recover(&err)
	e := &encoder{
		document: document{Version: version}, statement: statement,
		texts: map[sqlerr.Source]int{}, columns: map[expr.Column]int{}, nodes: map[plan.Node]int{},
	}
	e.View = e.object(view)
	return json.Marshal(e.document)
}

// Environment is what the names in a plan resolve against.
type Environment struct {
	// Function returns the revision of a user function that the job has pinned.
	Function func(expr.Signature) (*expr.UserFunc, error)
	// Connect gives a scan the source of the relation that it names.
	Connect func(*plan.Scan) error
}

// Decode is the inverse of Encode.
func Decode(data json.RawMessage, env Environment) (view *physical.View, err error) {
	defer sqlerr.Recover(&err)
	var stored document
	reader := json.NewDecoder(bytes.NewReader(data))
	reader.UseNumber()
	if err := reader.Decode(&stored); err != nil {
		panic(unreadable("%v", err))
	}
	if stored.Version != version {
		panic(unreadable("it is of version %d, and this release reads version %d", stored.Version, version))
	}
	d := &decoder{Environment: env}
	d.into(&d.texts, stored.Texts)
	d.into(&d.columns, stored.Columns)
	for _, node := range stored.Nodes {
		d.addNode(node)
	}
	d.into(&view, stored.View)
	plan.Walk(view.Root, rewrite.Seek)
	return view, nil
}

func unreadable(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataCorrupted, "the stored plan cannot be used: "+format, args...).
		WithHint("Run the release that wrote it, or plan the job anew with ALTER ... REBUILD.")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(sqlerr.From(err))
	}
	return value
}
