package bind

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/pgcopy"
)

// copyOptions is what a COPY says of its data.
type copyOptions struct {
	statement *ast.Copy
	// base is the last part of the path, or "".
	base string
	// postgres is CSV or Text if PostgreSQL's rules for that format hold. Otherwise those of sources and sinks do.
	postgres format.Name
	// list has the options in the spelling of sources and sinks, but for those that name columns.
	list []ast.Option
}

func newCopyOptions(s *ast.Copy) *copyOptions {
	c := &copyOptions{statement: s}
	if s.Path != nil {
		c.base = path.Base(s.Path.Text)
	}
	c.postgres = c.postgresFormat()
	for _, o := range s.Options {
		switch value := strings.ToLower(o.Value.Text); {
		case o.Name == "freeze", o.Name == "encoding" && (value == "utf8" || value == "utf-8"):
			continue
		case strings.HasPrefix(o.Name, "force_") && c.postgres == format.CSV:
			continue
		case c.postgres == format.Text && slices.Contains(csvOnly, o.Name):
			fail(o, sqlerr.FeatureNotSupported, "COPY %s available only in CSV mode", strings.ReplaceAll(o.Name, "_", " "))
		case o.Name == "format" && value == "binary":
			panic(sqlerr.Unsupported(o.Pos, "COPY in binary format").WithHint("FORMAT parquet keeps the types of values too."))
		case o.Name == "on_error":
			o.Value.Text = cmp.Or(map[string]string{"stop": "fail", "ignore": "skip"}[value], value)
		}
		c.list = append(c.list, o.Option)
	}
	return c
}

func (c *copyOptions) option(name, value string) ast.Option {
	at := c.statement.Place
	return ast.Option{Place: at, Name: name, Value: ast.Literal{Place: at, Kind: ast.StringLiteral, Text: value}}
}

var csvOnly = []string{"quote", "escape", "force_quote", "force_not_null", "force_null"}

// PostgresCopyFormat returns the format of a COPY with a path that follows PostgreSQL's rules, and "" for any other.
func PostgresCopyFormat(s *ast.Copy) format.Name {
	return (&copyOptions{statement: s, base: path.Base(s.Path.Text)}).postgresFormat()
}

// postgresFormat goes by how the format is written or, without one, by the file's name and how the other options are.
func (c *copyOptions) postgresFormat() format.Name {
	name, spelled := format.OfFile(c.base), false
	for _, o := range c.statement.Options {
		if o.Name == "format" {
			if name = format.Name(strings.ToLower(o.Value.Text)); o.Assigned || name != format.CSV && name != format.Text {
				return ""
			}
			return name
		}
		spelled = spelled || !o.Assigned && (slices.Contains(csvOnly, o.Name) || o.Name == "header" || o.Name == "delimiter" || o.Name == "null")
	}
	switch {
	case name == format.CSV && spelled:
		return format.CSV
	case name == "" || name == format.Text || name == format.TSV && spelled:
		return format.Text
	}
	return ""
}

// dialect reads PostgreSQL's options, for a COPY that follows its rules.
func (c *copyOptions) dialect(columns []types.Field, set *options.Set) *pgcopy.Dialect {
	set.String("format", "")
	d, err := pgcopy.New(columns, c.postgres == format.CSV, set)
	check(c.statement, err)
	writes := c.statement.Query != nil
	if writes && d.Header == pgcopy.MatchHeader {
		fail(c.statement, sqlerr.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
	}
	for _, o := range c.statement.Options {
		if !strings.HasPrefix(o.Name, "force_") {
			continue
		}
		marks := map[string]*[]bool{"force_quote": &d.ForceQuote, "force_not_null": &d.ForceNotNull, "force_null": &d.ForceNull}[o.Name]
		if marks == nil {
			fail(o, sqlerr.SyntaxError, "option %q not recognized", o.Name)
		}
		if writes != (o.Name == "force_quote") {
			fail(o, sqlerr.FeatureNotSupported, "COPY %s only available using COPY %s",
				strings.ReplaceAll(o.Name, "_", " "), map[bool]string{true: "FROM", false: "TO"}[writes])
		}
		*marks = markedColumns(o, columns)
	}
	return d
}

// markedColumns returns, for each column, whether an option lists it.
func markedColumns(o ast.CopyOption, columns []types.Field) []bool {
	if o.Columns == nil && o.Value.Text != "*" {
		fail(o, sqlerr.InvalidParameterValue, "argument to option %q must be a list of column names", o.Name)
	}
	marks := slices.Repeat([]bool{o.Columns == nil}, len(columns))
	for _, name := range o.Columns {
		i := slices.IndexFunc(columns, func(f types.Field) bool { return f.Name == name.Name })
		if i < 0 {
			fail(name, sqlerr.InvalidColumnReference, "%s column %q not referenced by COPY", strings.ToUpper(o.Name), name.Name)
		}
		marks[i] = true
	}
	return marks
}
