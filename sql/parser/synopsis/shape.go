package synopsis

import (
	"cmp"
	"strings"

	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Operation returns the keywords that say what a parsed statement does, as in "CREATE FUNCTION". Its start is enough.
func Operation(text string) string {
	var s Synopsis
	tokens := lexer.NewCursor(text, sqlerr.Pos{})
	first := tokens.Token().Text
	s.readHead(tokens)
	return cmp.Or(s.Command, strings.ToUpper(first))
}

// Shape returns a query or a write, up to any token that is cut short, with "?" for each literal and option's value, and no comments.
func Shape(text string) string {
	return respell(text, *lexer.NewCursor(text, sqlerr.Pos{}), func(t lexer.Token, r role) string {
		if r != noValue || t.Kind == lexer.String || t.IsNumber() || t.IsAny("true", "false") {
			return "?"
		}
		return ""
	})
}

// role says whether a token is a part of an option's value, where even a bare word may be a password.
type role int

const (
	noValue role = iota
	anyValue
	// plainValue is known to be no secret.
	plainValue
)

// respell returns the tokens of text, each as replace has it, or as it was written if that returns "".
func respell(text string, c lexer.Cursor, replace func(lexer.Token, role) string) string {
	var spelt strings.Builder
	var previous lexer.Token
	inOptions, current := false, noValue
	for t := c.Next(); t.Kind != lexer.End && t.Kind != lexer.Invalid; previous, t = t, c.Next() {
		if t.Start > previous.End && spelt.Len() > 0 {
			spelt.WriteByte(' ')
		}
		if t.IsAny(",", ")") {
			inOptions, current = inOptions && t.Is(","), noValue
		}
		spelt.WriteString(cmp.Or(replace(t, current), text[t.Start:t.End]))
		if t.Is("(") && previous.IsAny("with", "set") {
			inOptions = true
		} else if inOptions && t.Is("=") {
			if current = anyValue; previous.IsAny("connector", "format") || c.Is("secret") && c.Peek(1).IsLabel() {
				current = plainValue
			}
		}
	}
	return spelt.String()
}
