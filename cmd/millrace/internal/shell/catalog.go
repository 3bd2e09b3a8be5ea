package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/encode"
)

// action is what a backslash command does.
type action = func(s *Shell, ctx context.Context, args []string) error

// listedKinds has the kind of relation that each command lists.
var listedKinds = map[string]string{`\dt`: "table", `\dv`: "view", `\dm`: "materialized view", `\ds`: "sink"}

// nameLike returns the condition that the column "name" matches the pattern in args, if there is one.
func nameLike(args []string) string {
	if len(args) == 0 {
		return "true"
	}
	schema, name := likePatterns(args[0])
	return "name LIKE " + quoteText(name) + " AND 'public' LIKE " + quoteText(schema)
}

// listRelations lists those that match the pattern in args. One that has a schema may match system tables too.
func (s *Shell) listRelations(ctx context.Context, args []string, withDefinitions bool) error {
	columns, systemColumns := "name, kind", "s || '.' || t, 'system table'"
	if withDefinitions {
		columns, systemColumns = columns+", definition", systemColumns+", NULL"
	}
	sql := "SELECT " + columns + " FROM sys.relations WHERE " + nameLike(args)
	if len(args) > 0 {
		var rows []string
		for _, qualified := range exec.SystemTables() {
			schema, table, _ := strings.Cut(qualified, ".")
			rows = append(rows, "("+quoteText(schema)+", "+quoteText(table)+")")
		}
		schema, name := likePatterns(args[0])
		sql += " UNION ALL SELECT " + systemColumns + " FROM (VALUES " + strings.Join(rows, ", ") + ") AS known (s, t)" +
			" WHERE s LIKE " + quoteText(schema) + " AND t LIKE " + quoteText(name)
	}
	return s.query(ctx, s.Style, sql+" ORDER BY name")
}

func (s *Shell) describe(ctx context.Context, args []string) error {
	if len(args) == 0 || hasWildcard(args[0]) {
		return s.listRelations(ctx, args, false)
	}
	return s.query(ctx, s.Style, "DESCRIBE "+canonicalName(args[0]))
}

func (s *Shell) describeFully(ctx context.Context, args []string) error {
	if len(args) == 0 || hasWildcard(args[0]) {
		return s.listRelations(ctx, args, true)
	}
	if err := s.describe(ctx, args); err != nil {
		return err
	}
	verbatim := output.Style{Format: output.Unaligned, TuplesOnly: true}
	return s.query(ctx, verbatim, "SELECT definition FROM sys.relations WHERE "+nameLike(args))
}

func lister(command, columns string) action {
	return func(s *Shell, ctx context.Context, args []string) error {
		return s.query(ctx, s.Style, "SELECT "+columns+" FROM sys.relations WHERE kind = "+quoteText(listedKinds[command])+" AND "+nameLike(args))
	}
}

const functionColumns = `name, arguments, "returns", "language", revision, version, description`

func (s *Shell) listFunctions(ctx context.Context, args []string) error {
	return s.query(ctx, s.Style, "SELECT "+functionColumns+" FROM sys.functions WHERE "+nameLike(args)+" ORDER BY name, arguments")
}

func (s *Shell) listFunctionsFully(ctx context.Context, args []string) error {
	return s.query(ctx, s.Style, "SELECT "+functionColumns+`, kind, author, execution, created_at, created_by, definition
		FROM sys.functions LEFT JOIN (SELECT name, arguments, revision, created_at, created_by, definition FROM sys.function_revisions) AS r
		USING (name, arguments, revision) WHERE `+nameLike(args)+" ORDER BY name, arguments")
}

func showCreate(function string) string { return "SHOW CREATE FUNCTION " + canonicalName(function) }

func (s *Shell) showFunction(ctx context.Context, args []string) error {
	definitions, err := s.definitions(ctx, args)
	if err != nil {
		return err
	}
	out, finish := s.openOutput(s.Style.Pager)
	_, err = fmt.Fprintln(out, strings.Join(definitions, "\n"))
	return finish(err)
}

// definitions returns those of the functions with the name in args, or of the one whose types follow that in parentheses.
func (s *Shell) definitions(ctx context.Context, args []string) (found []string, _ error) {
	written := strings.Join(args, " ")
	name, signature := written, ""
	tokens := scanTokens(written)
	if open := slices.IndexFunc(tokens, func(t token) bool { return t.text == "(" }); open >= 0 {
		name = strings.TrimSpace(written[:tokens[open].start])
		signature = "CREATE FUNCTION f" + written[tokens[open].start:] + " RETURNS INT RETURN 1"
	}
	rows, err := s.fetch(ctx, showCreate(name))
	for _, row := range rows {
		if signature == "" || takeSameTypes(row[0], signature) {
			found = append(found, row[0])
		}
	}
	if err == nil && found == nil {
		err = sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", written).WithHint(`\df %s lists its overloads.`, name)
	}
	return found, err
}

// takeSameTypes reports whether two texts define functions with the same types of arguments.
func takeSameTypes(a, b string) bool {
	argumentTypes := func(definition string) (list []string, _ error) {
		err := runOwn(definition, func(statement ast.Statement) error {
			for _, arg := range statement.(*ast.CreateFunction).Args {
				arg.Type.Modifiers = nil // they do not tell overloads apart
				resolved, err := bind.Type(arg.Type)
				if err != nil {
					return err
				}
				list = append(list, resolved.String())
			}
			return nil
		})
		return list, err
	}
	first, firstErr := argumentTypes(a)
	second, secondErr := argumentTypes(b)
	return firstErr == nil && secondErr == nil && slices.Equal(first, second)
}

// query runs SQL that the user did not write, and prints its rows.
func (s *Shell) query(ctx context.Context, style output.Style, sql string) error {
	return runOwn(sql, func(statement ast.Statement) error { return s.execute(ctx, style, statement) })
}

// fetch is query for rows that are wanted as text.
func (s *Shell) fetch(ctx context.Context, sql string) ([][]string, error) {
	_, rows, err := s.fetchNamed(ctx, sql)
	return rows, err
}

// fetchNamed is fetch with the columns.
func (s *Shell) fetchNamed(ctx context.Context, sql string) (fields []types.Field, rows [][]string, _ error) {
	err := runOwn(sql, func(statement ast.Statement) error {
		result, err := s.session.Execute(ctx, statement)
		if err != nil {
			return err
		}
		defer result.Rows.Close()
		fields = result.Columns
		for {
			batch, err := result.Rows.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			columns := encode.Columns(nil, batch, s.session.Zone())
			for i := range batch.Len {
				row := make([]string, len(columns))
				for c := range columns {
					row[c] = string(columns[c].AppendText(nil, i, ""))
				}
				rows = append(rows, row)
			}
		}
	})
	return fields, rows, err
}

// runOwn runs one statement that the user did not write, so its errors do not point into it.
func runOwn(sql string, run func(ast.Statement) error) error {
	statements, err := parser.Parse(&sqlerr.Source{Text: sql})
	if err == nil {
		err = run(statements[0])
	}
	if err == nil {
		return nil
	}
	unplaced := *sqlerr.From(err)
	unplaced.Pos = sqlerr.Pos{}
	return &unplaced
}
