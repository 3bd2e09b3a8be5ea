package plpgsql

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// maxRaiseParameters is as many as a function may have arguments.
const maxRaiseParameters = 100

const errorLevel = "EXCEPTION"

// raiseOptions are in the order in which the library's raise takes them.
var raiseOptions = []string{"errcode", "message", "detail", "hint", "column", "constraint", "datatype", "table", "schema"}

// The items of GET CURRENT DIAGNOSTICS.
const (
	rowCountItem = "row_count"
	contextItem  = "pg_context"
)

// stackedItems has those of GET STACKED DIAGNOSTICS, each with the option of RAISE that gives it.
var stackedItems = map[string]string{
	"returned_sqlstate": "", "pg_exception_context": "", "message_text": "message", "pg_exception_detail": "detail", "pg_exception_hint": "hint",
	"column_name": "column", "constraint_name": "constraint", "pg_datatype_name": "datatype", "table_name": "table", "schema_name": "schema",
}

func (p *parser) handler() (h handler) {
	for more := true; more; more = p.Accept("or") {
		if p.Accept("others") {
			h.codes = append(h.codes, anyOther)
		} else {
			h.codes = append(h.codes, codesOf(p.condition())...)
		}
	}
	p.Expect("then")
	h.body = p.statements()
	return h
}

// condition reads the name of a condition, or SQLSTATE and a code, and returns the name or the code.
func (p *parser) condition() string {
	if p.Accept("sqlstate") {
		at, code := p.Place(), p.ExpectKind(lexer.String)
		if !isCode(code) {
			p.failAt(at, sqlerr.SyntaxError, "invalid SQLSTATE code")
		}
		return code
	}
	name := p.Label()
	if codesOf(name.Name) == nil {
		p.Fail(unknownCondition(name.Name).At(name.Pos))
	}
	return name.Name
}

func (p *parser) raise(at ast.Place) statement {
	if p.Is(";") {
		return &reraise{at}
	}
	s := &raise{Place: at, level: errorLevel, options: map[string]ast.Expr{}}
	if p.Token().IsAny("debug", "log", "info", "notice", "warning", "exception") {
		s.level = strings.ToUpper(p.Next().Text)
	}
	if p.Token().Kind == lexer.String {
		s.format = p.format()
	} else if !p.Is("using") {
		s.options["errcode"] = textAt(at, p.condition())
	}
	if p.Accept("using") {
		p.List(func() { p.raiseOption(s) })
	}
	return s
}

func textAt(at ast.Place, text string) ast.Expr {
	return &ast.Literal{Place: at, Kind: ast.StringLiteral, Text: text}
}

// format reads a format and its parameters, and returns the pieces of the message.
func (p *parser) format() (pieces []ast.Expr) {
	at := p.Place()
	var text strings.Builder
	for rest := p.Next().Text; p.Err() == nil; {
		before, after, found := strings.Cut(rest, "%")
		text.WriteString(before)
		var doubled bool
		if rest, doubled = strings.CutPrefix(after, "%"); doubled {
			text.WriteByte('%')
			continue
		}
		pieces = append(pieces, textAt(at, text.String()))
		if text.Reset(); !found {
			break
		}
		if !p.Accept(",") {
			p.failAt(at, sqlerr.SyntaxError, "too few parameters specified for RAISE")
		} else if len(pieces) > 2*maxRaiseParameters {
			p.failAt(at, sqlerr.ProgramLimitExceeded, "RAISE cannot have more than %d parameters", maxRaiseParameters)
		}
		pieces = append(pieces, p.expr())
	}
	if p.Is(",") {
		p.failAt(at, sqlerr.SyntaxError, "too many parameters specified for RAISE")
	}
	return pieces
}

func (p *parser) raiseOption(s *raise) {
	switch option := p.Label(); {
	case !slices.Contains(raiseOptions, option.Name):
		p.failAt(option, sqlerr.SyntaxError, "unrecognized RAISE statement option %q", option.Name)
	case s.options[option.Name] != nil, option.Name == "message" && s.format != nil:
		p.failAt(option, sqlerr.SyntaxError, "RAISE option already specified: %s", strings.ToUpper(option.Name))
	default:
		p.ExpectAny("=", ":=")
		s.options[option.Name] = p.expr()
	}
}

func (p *parser) diagnostics(at ast.Place) statement {
	s, area := &diagnostics{Place: at, stacked: p.Accept("stacked")}, "STACKED"
	if !s.stacked {
		area = "CURRENT"
		p.Accept("current")
	}
	p.Expect("diagnostics")
	p.List(func() {
		to := p.target()
		p.ExpectAny("=", ":=")
		item := p.Label()
		if _, isStacked := stackedItems[item.Name]; !isStacked && item.Name != rowCountItem && item.Name != contextItem {
			p.failAt(item, sqlerr.SyntaxError, "unrecognized GET DIAGNOSTICS item %q", item.Name)
		} else if isStacked != s.stacked {
			p.failAt(item, sqlerr.SyntaxError, "diagnostics item %s is not allowed in GET %s DIAGNOSTICS", strings.ToUpper(item.Name), area)
		}
		s.items = append(s.items, diagnostic{target: to, name: item.Name})
	})
	return s
}
