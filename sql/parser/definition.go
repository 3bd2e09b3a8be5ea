package parser

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// SameDefinition reports whether two CREATE statements differ in no more than spacing, the case of words,
// comments, the quoting of names and strings, OR REPLACE and IF NOT EXISTS. So may a body in SQL or PL/pgSQL.
func SameDefinition(a, b string) bool { return slices.Equal(essence(a), essence(b)) }

// maxWordsBeforeName counts those of CREATE MATERIALIZED VIEW.
const maxWordsBeforeName = 3

// essence returns the tokens that decide what a CREATE defines.
func essence(definition string) []lexer.Token {
	var body *ast.FunctionBody
	if create, ok := parseOne(definition).(*ast.CreateFunction); ok && create.Body.Kind == ast.QuotedBody && !create.Body.Atomic &&
		(create.Language.Name == "sql" || create.Language.Name == "plpgsql") {
		body = &create.Body
	}
	var tokens []lexer.Token
	var add func(p *parser, body *ast.FunctionBody)
	add = func(p *parser, body *ast.FunctionBody) {
		for p.Token().Kind != lexer.End && p.Token().Kind != lexer.Invalid {
			if len(tokens) <= maxWordsBeforeName {
				_ = p.Accept("or", "replace") || p.Accept("or", "alter") || p.Accept("if", "not", "exists")
			}
			switch token := p.Next(); {
			case body != nil && int(token.Start) < body.Pos.Offset && body.Pos.Offset < int(token.End):
				add(newParser(body.Text, sqlerr.Pos{}), nil)
			case token.Kind == lexer.QuotedName && lexer.IsBareName(token.Text):
				tokens = append(tokens, lexer.Token{Kind: lexer.Word, Text: token.Text})
			default:
				tokens = append(tokens, lexer.Token{Kind: token.Kind, Text: token.Text})
			}
		}
	}
	add(newParser(definition, sqlerr.Pos{}), body)
	return tokens
}

// parseOne returns nil unless text is one statement.
func parseOne(text string) ast.Statement {
	if statements, err := Parse(&sqlerr.Source{Text: text}); err == nil && len(statements) == 1 {
		return statements[0]
	}
	return nil
}

// SetOptions returns a CREATE SOURCE, SINK or MAINTENANCE with the given options changed or added, and all else as it was written.
func SetOptions(definition string, options []ast.Option) (string, error) {
	for _, option := range options {
		var written []ast.Option
		switch create := parseOne(definition).(type) {
		case *ast.CreateSource:
			written = create.Options
		case *ast.CreateSink:
			written = create.Options
		case *ast.CreateMaintenance:
			written = create.Options
		default:
			return "", sqlerr.New(sqlerr.InternalError, "the definition has no options to set")
		}
		if len(written) == 0 {
			definition += " WITH (" + formatOption(option) + ")"
			continue
		}
		i := slices.IndexFunc(written, func(o ast.Option) bool { return o.Name == option.Name })
		start := written[len(written)-1].Pos.Offset
		if i >= 0 {
			start = written[i].Pos.Offset
		}
		p := newParser(definition[start:], sqlerr.Pos{})
		p.option()
		end, text := start+len(p.TextSince(0)), formatOption(option)
		if i < 0 {
			start, text = end, ", "+text
		}
		definition = definition[:start] + text + definition[end:]
	}
	return definition, nil
}

func formatOption(option ast.Option) string {
	value := option.Value.Text
	if option.IsSecret {
		value = "SECRET " + lexer.QuoteName(value)
	} else if option.Value.Kind == ast.StringLiteral {
		value = lexer.Quote(value, `'`)
	}
	return lexer.QuoteName(option.Name) + " = " + value
}

// AddColumn returns a CREATE SOURCE, or a CREATE TABLE with a list of columns, with one more declaration at the end of that.
func AddColumn(definition, declaration string) string {
	p := newParser(definition, sqlerr.Pos{})
	p.Expect("create")
	p.Next()
	p.Accept("if", "not", "exists")
	p.ObjectName()
	if p.Is("(") {
		for range p.Past(0) - 1 {
			p.Next()
		}
		declaration = ", " + declaration
	} else {
		declaration = " (" + declaration + ")"
	}
	head := p.TextSince(0)
	return head + declaration + definition[len(head):]
}
