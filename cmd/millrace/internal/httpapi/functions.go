package httpapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// record is a row of a system table, by column.
type record map[string]any

// query returns the rows of one of this package's own queries, whose parameters are text.
func (c *call) query(sql string, args ...string) ([]record, error) {
	statements, err := c.parse("query", sql)
	if err != nil {
		return nil, err
	}
	params := make([]exec.Param, len(args))
	for i, arg := range args {
		params[i] = exec.Param{Type: types.Text, Value: types.NewString(arg)}
	}
	result, err := c.session.Execute(c.r.Context(), statements[0], params)
	if err != nil {
		return nil, err
	}
	var lines bytes.Buffer
	err = c.writeRows(result, &lines, nil)
	records := []record{}
	for decoder := json.NewDecoder(&lines); err == nil && decoder.More(); {
		records = append(records, nil)
		err = decoder.Decode(&records[len(records)-1])
	}
	return records, err
}

// functions describes each overload of a name, or of every name if that is empty.
func (c *call) functions(name string) ([]record, error) {
	const named = " WHERE $1 IN (name, '') ORDER BY "
	functions, err := c.query("SELECT * FROM sys.functions"+named+"name, arguments", name)
	if err != nil {
		return nil, err
	}
	// Arguments may be renamed from one revision to the next, so it is their types that tell overloads apart.
	columns := "revision, version, digest, created_at, created_by"
	if c.session.User().Privileged {
		columns += ", definition"
	}
	for field, sql := range map[string]string{
		"revisions":  "SELECT name, argument_types, " + columns + " FROM sys.function_revisions" + named + "revision",
		"dependents": "SELECT * FROM sys.function_dependents" + named + "kind, dependent",
	} {
		rows, err := c.query(sql, name)
		if err != nil {
			return nil, err
		}
		byOverload := map[[2]any][]record{}
		for _, row := range rows {
			key := row.overload()
			delete(row, "name")
			delete(row, "argument_types")
			byOverload[key] = append(byOverload[key], row)
		}
		for _, f := range functions {
			f[field] = append([]record{}, byOverload[f.overload()]...)
		}
	}
	return functions, nil
}

func (r record) overload() [2]any { return [2]any{r["name"], r["argument_types"]} }

type functionList struct {
	Functions []record `json:"functions"`
	Notices   []string `json:"notices,omitempty"`
}

func (c *call) listFunctions() error {
	functions, err := c.functions("")
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, functionList{Functions: functions})
}

// namedFunctions returns the overloads, at least one, that the path names: as it is spelt, or else as SQL would fold it.
func (c *call) namedFunctions() ([]record, error) {
	name := c.r.PathValue("name")
	if !isText(name) {
		return nil, errEncoding
	}
	for _, spelling := range slices.Compact([]string{name, strings.ToLower(name)}) {
		if functions, err := c.functions(spelling); err != nil || len(functions) > 0 {
			return functions, err
		}
	}
	return nil, withStatus(http.StatusNotFound, sqlerr.New(sqlerr.UndefinedFunction, "function %q does not exist", name))
}

func (c *call) getFunction() error {
	functions, err := c.namedFunctions()
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, functionList{Functions: functions})
}

// readDefinition returns the statement in the body, which replaces the function whether or not it says so.
func (c *call) readDefinition() (*ast.CreateFunction, error) {
	var request struct {
		Definition string `json:"definition"`
	}
	if err := c.read(&request); err != nil {
		return nil, err
	}
	// The session's parser would audit a syntax error, also that of a validation.
	statements, err := parseWith(parser.Parse, "definition", request.Definition)
	if err != nil {
		return nil, err
	}
	create, ok := statements[0].(*ast.CreateFunction)
	if !ok || len(statements) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, "a definition must be one CREATE FUNCTION or CREATE AGGREGATE statement")
	}
	create.OrReplace = !create.IfNotExists
	return create, nil
}

func (c *call) validateFunction() error {
	create, err := c.readDefinition()
	if err == nil {
		err = c.session.ValidateFunction(c.r.Context(), create)
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, record{"valid": true, "name": create.Name.Name})
}

// refuse returns err, after the audit log has been told of it if the request was to define or drop a function.
func (c *call) refuse(err error) error {
	verb := map[string]string{http.MethodPut: "CREATE", http.MethodDelete: "DROP"}[c.r.Method]
	if name := c.r.PathValue("name"); verb != "" && name != "" {
		c.session.Refuse(verb+" FUNCTION "+lexer.QuoteName(name), err)
	}
	return err
}

func (c *call) putFunction() error {
	create, err := c.readDefinition()
	if err != nil {
		return c.refuse(err)
	}
	name := create.Name.Name
	if inPath := c.r.PathValue("name"); name != inPath && name != strings.ToLower(inPath) {
		return c.refuse(sqlerr.New(sqlerr.InvalidFunctionDefinition, "the definition is of %q, but the path names %q", name, inPath).At(create.Name.Pos))
	}
	before, err := c.query("SELECT name FROM sys.functions WHERE name = $1", name)
	if err != nil {
		return err
	}
	if _, err := c.session.Execute(c.r.Context(), create, nil); err != nil {
		return err
	}
	after, err := c.functions(name)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if len(after) > len(before) {
		status = http.StatusCreated
	}
	return c.reply(status, functionList{Functions: after, Notices: c.notices})
}

// chosenFunction returns the one overload that the path and the query name.
func (c *call) chosenFunction() (record, error) {
	functions, err := c.namedFunctions()
	if err != nil {
		return nil, err
	}
	if query := c.r.URL.Query(); query.Has("argument_types") {
		wanted := strings.ReplaceAll(query.Get("argument_types"), " ", "")
		functions = slices.DeleteFunc(functions, func(f record) bool {
			return !strings.EqualFold(strings.ReplaceAll(f.text("argument_types"), " ", ""), wanted)
		})
	}
	switch name := c.r.PathValue("name"); len(functions) {
	case 0:
		return nil, withStatus(http.StatusNotFound, sqlerr.New(sqlerr.UndefinedFunction, "function %q has no overload with these argument types", name))
	case 1:
		return functions[0], nil
	default:
		return nil, sqlerr.New(sqlerr.AmbiguousFunction, "function name %q is not unique", name).
			WithHint("Choose an overload with ?argument_types=, as GET shows them.")
	}
}

func (r record) text(column string) string {
	text, _ := r[column].(string)
	return text
}

func (c *call) deleteFunction() error {
	f, err := c.chosenFunction()
	if err != nil {
		return c.refuse(err)
	}
	kind := ast.FunctionObject
	if f.text("kind") == "aggregate" {
		kind = ast.AggregateObject
	}
	_, err = c.query("DROP " + string(kind) + " " + lexer.QuoteName(f.text("name")) + "(" + f.text("argument_types") + ")")
	if err == nil {
		c.extendDeadline()
		c.writeHeader(http.StatusNoContent)
		return nil
	}
	refusal := *sqlerr.From(err)
	refusal.Pos = sqlerr.Pos{} // the client did not write the statement
	if refusal.Code == sqlerr.DependentObjectsStillExist {
		dependents, _ := f["dependents"].([]record)
		return &failure{error: &refusal, status: http.StatusConflict, dependents: dependents}
	}
	return &refusal
}
