package parser

import (
	"cmp"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// include reads what follows INCLUDE: a kind of metadata, and perhaps a type and a name.
func (p *parser) include() ast.ColumnDef {
	at := p.Place()
	include := &ast.Include{Place: at, Kind: strings.ToLower(p.ExpectAny("file", "line", "key", "partition", "offset", "timestamp", "headers", "header"))}
	column := ast.ColumnDef{Place: at, Name: include.Kind, Include: include}
	if include.Kind == "header" && p.Token().Kind == lexer.String {
		include.Header = p.Next().Text
		column.Name = cmp.Or(include.Header, column.Name)
	} else if include.Kind == "header" {
		include.Kind = "headers" // as RisingWave spells it
	}
	if p.Token().Kind == lexer.Word && !p.Token().IsAny("as", "include", "with") {
		column.Type = p.Type()
	}
	if p.Accept("as") {
		name := p.Label()
		column.Place, column.Name = name.Place, name.Name
	}
	return column
}

// optionValue reads a constant, or SECRET and a name. It refuses a secret that is written out, before
// anything can store or log the statement.
func (p *parser) optionValue(option *ast.Option) {
	if p.Is("=", "secret") && !p.Peek(2).IsAny(",", ")") {
		p.Expect("=", "secret")
		if kind := p.Token().Kind; kind != lexer.Word && kind != lexer.QuotedName {
			p.Fail(sqlerr.New(sqlerr.SyntaxError, "SECRET takes the name of a secret, without quotes").At(p.Place().Pos))
		}
		// The name is that of a variable or a file, so its case counts.
		at, first := p.Place(), p.Index()
		p.Next()
		option.IsSecret, option.Value = true, ast.Literal{Place: at, Kind: ast.StringLiteral, Text: strings.Trim(p.TextSince(first), `"`)}
		if err := options.CheckSecretName(option.Value.Text); err != nil {
			p.Fail(sqlerr.New(sqlerr.SyntaxError, "%w", err).At(at.Pos))
		}
		return
	}
	if sqlerr.IsSecretOption(option.Name) {
		p.Fail(options.LiteralSecret(option.Name, option.Pos))
	}
	p.Expect("=")
	// A function's description is free text.
	if option.Value = p.value(); option.Name != "description" && sqlerr.HasPassword(option.Name, option.Value.Text) {
		p.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "the URL in option %q must not hold a password", option.Name).At(option.Pos).
			WithHint("Give the user and the password in options of their own, the password as SECRET name."))
	}
}
