package millrace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// marker is :name, @name or $name, as it stands in a text.
type marker struct {
	name       string
	start, end int
}

// bracket is what a colon may mean within a pair of brackets.
type bracket uint8

const (
	plain     bracket = iota // only a parameter
	entries                  // after a key, that its value follows
	subscript                // after a bound or before any, a slice
)

// findMarkers returns the named parameters of a text.
func findMarkers(text string) (markers []marker) {
	cursor := lexer.NewCursor(text, sqlerr.Pos{Source: &sqlerr.Source{Text: text}})
	open := []bracket{plain}
	var previous lexer.Token
	for token := cursor.Next(); token.Kind != lexer.End && token.Kind != lexer.Invalid; previous, token = token, cursor.Next() {
		switch name := cursor.Token(); {
		case token.Is("[") && endsOperand(previous):
			open = append(open, subscript)
		case token.Is("{"):
			open = append(open, entries)
		case token.IsAny("(", "["):
			open = append(open, plain)
		case token.IsAny(")", "]", "}"):
			open = open[:max(1, len(open)-1)]
		case name.Kind == lexer.Word && name.Start == token.End && startsMarker(previous, token, open[len(open)-1]):
			markers = append(markers, marker{text[name.Start:name.End], int(name.Start) - 1, int(name.End)})
			// From here on it is an operand, even if its name is a keyword.
			cursor.Next()
			token.Kind = lexer.Parameter
		}
	}
	return markers
}

func endsOperand(t lexer.Token) bool {
	if t.Kind == lexer.Word || t.Kind == lexer.Symbol {
		return t.IsName() || t.IsAny(")", "]", "}", "null", "true", "false", "end")
	}
	return t.Kind != lexer.Operator
}

func startsMarker(previous, token lexer.Token, within bracket) bool {
	switch {
	case token.Kind == lexer.Operator:
		// In a=@b, the lexer finds one operator.
		return strings.HasSuffix(token.Text, "@") && !token.IsAny("<@", "@@", "^@")
	case !token.Is(":"):
		return token.Is("$")
	case within == plain:
		return !previous.Is("aggregate") || previous.End != token.Start
	}
	return !endsOperand(previous) && (within == entries || !previous.Is("["))
}

func replaceMarkers(text string, markers []marker, with func(marker) string) string {
	var b strings.Builder
	done := 0
	for _, m := range markers {
		b.WriteString(text[done:m.start])
		b.WriteString(with(m))
		done = m.end
	}
	return b.String() + text[done:]
}

// parseNamed parses a text whose markers stand for parameters. It returns the name of each number.
func parseNamed(text string, markers []marker) (_ []ast.Statement, names []string, _ error) {
	numbers := map[string]int{}
	for _, m := range markers {
		names = append(names, m.name)
	}
	// With the short names first, each number fits in its marker's place, and errors can show the text as it was written.
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	names = slices.Compact(names)
	for i, name := range names {
		numbers[name] = i + 1
	}
	// After a word, as in LIMIT:n, a dollar sign would be part of that.
	source := &sqlerr.Source{Text: replaceMarkers(text, markers, func(m marker) string {
		before := ""
		if m.start > 0 && lexer.WordLength("a"+text[m.start-1:m.start]) > 1 {
			before = " "
		}
		return fmt.Sprintf("%-*s", m.end-m.start, fmt.Sprint(before, "$", numbers[m.name]))
	})}
	statements, err := parser.Parse(source)
	if len(source.Text) == len(text) {
		source.Text = text
	}
	if hasNumbered(text, markers) {
		err = sqlerr.New(sqlerr.SyntaxError, "cannot mix named parameters with ? or $n")
	}
	for _, statement := range statements {
		// There, a number would mean an argument of the function.
		if _, defines := statement.(*ast.CreateFunction); defines && !strings.Contains(text, statement.Info().Text) {
			err = sqlerr.New(sqlerr.UndefinedParameter, "a function's definition cannot have parameters").At(statement.Position())
		}
	}
	return statements, names, err
}

// hasNumbered reports whether a text has other parameters than its markers. Only the parser can tell ? from an operator.
func hasNumbered(text string, markers []marker) bool {
	text = replaceMarkers(text, markers, func(marker) string { return "(NULL)" })
	if !strings.ContainsAny(text, "?$") {
		return false
	}
	statements, _ := parser.Parse(&sqlerr.Source{Text: text})
	return countParams(statements) > 0
}

func countParams(statements []ast.Statement) (n int) {
	for _, statement := range statements {
		n = max(n, statement.Info().Params)
	}
	return n
}
