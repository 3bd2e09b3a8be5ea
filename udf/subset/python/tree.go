// Package python is the front end of package subset for Python 3.11.
//
// CPython parses the body, so that no second parser can disagree with it, and an artifact keeps the tree.
package python

import (
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/subset"
)

//go:embed tree.py
var parserSource string

// Parser returns a function of Python whose result, for the given argument, is the tree of def's body.
func Parser(def *guest.Definition) (parser *guest.Definition, argument string, err error) {
	parameters := make([]string, len(def.Args))
	for i, arg := range def.Args {
		parameters[i] = arg.Name
	}
	request, err := json.Marshal(map[string]any{
		"name": def.Name, "handler": def.Handler, "parameters": parameters, "body": def.Body, "dedented": guest.Dedent(def.Body),
	})
	return &guest.Definition{
		Name: "tree", Args: []types.Field{{Type: types.Text}}, Result: types.Text, Body: parserSource, Pack: def.Pack,
	}, string(request), err
}

// node is one of Python's ast module. The kind of a constant is the name of its type.
type node struct {
	Kind  string              `json:"kind"`
	Line  int                 `json:"line"`
	Nodes map[string][]*node  `json:"nodes"`
	Texts map[string][]string `json:"texts"`
}

func (n *node) one(field string) *node {
	if list := n.Nodes[field]; len(list) > 0 {
		return list[0]
	}
	return nil
}

func (n *node) text(field string) string { return strings.Join(n.Texts[field], "") }

// walk visits n, and what is in each node for which visit returns true.
func (n *node) walk(visit func(*node) bool) {
	if n == nil || !visit(n) {
		return
	}
	for _, field := range slices.Sorted(maps.Keys(n.Nodes)) {
		for _, child := range n.Nodes[field] {
			child.walk(visit)
		}
	}
}

// Read returns the body that has a tree. Its last statement is the function, or returns its name.
func Read(tree []byte, hasModules bool) (subset.Body, error) {
	module := new(node)
	err := json.Unmarshal(tree, module)
	namesRead := map[string]bool{}
	module.walk(func(n *node) bool {
		if n.Kind == "Name" && n.text("ctx") == "Load" {
			namesRead[n.text("id")] = true
		}
		return true
	})
	return subset.Body{Dialect: dialect(), Define: func(c *subset.Compiler) *subset.Value {
		t := &translator{Compiler: c, hasModules: hasModules, namesRead: namesRead, audited: map[*node]bool{}, locals: map[*node][]string{}}
		statements := module.Nodes["body"]
		top, last := statements[:len(statements)-1], statements[len(statements)-1]
		t.enter(nil, boundNames(top))
		t.statements(top)
		switch last.Kind {
		case "Return":
			return t.find(last.one("value").text("id"))
		case "Expr":
			return t.expression(last.one("value"))
		}
		return t.function(last)
	}}, err
}
