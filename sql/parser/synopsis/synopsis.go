// Package synopsis tells what a statement was meant to do, in words that are safe to keep.
//
// sqlerr.Redact knows secrets by the names of their options. That is not enough for a statement
// which was never understood, where a password may follow a misspelt name or a stray quote.
package synopsis

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	stars = "***"
	// minHidden is the length from which a constant is looked for anywhere in a message.
	minHidden = 4
	// headBytes is ample for a command and a name.
	headBytes = 4096
)

// Synopsis describes a CREATE, DROP, ALTER, TERMINATE, VACUUM or BACKUP. That of any other statement is zero.
type Synopsis struct {
	// Command is as in "DROP MATERIALIZED VIEW", and Object has the names that follow.
	Command, Object string
	// Text is the statement without its comments, strings and options' values.
	Text string

	original string
	hidden   []string
}

// Of describes a statement that has been parsed.
func Of(statement ast.Statement) Synopsis {
	s := Synopsis{original: statement.Info().Text}
	tokens := lexer.NewCursor(s.original, sqlerr.Pos{})
	s.hideConstants(*tokens)
	s.readHead(tokens)
	switch node := statement.(type) {
	case *ast.Drop:
		names := make([]string, len(node.Targets))
		for i, target := range node.Targets {
			names[i] = target.Name.Name
		}
		s.Object = strings.Join(names, ", ")
	case *ast.Terminate:
		s.Object = node.ID.Text
	}
	return s
}

// OfUnparsed describes, by its first words alone, the statement of a script that has the given offset.
func OfUnparsed(script string, offset int) Synopsis {
	s := Synopsis{original: statementAt(script, offset)}
	// The lexer reads nothing of a text that has a byte which is not allowed.
	head := strings.ToValidUTF8(strings.ReplaceAll(s.original[:min(len(s.original), headBytes)], "\x00", " "), " ")
	if s.readHead(lexer.NewCursor(head, sqlerr.Pos{})); s.Command == "" {
		return Synopsis{}
	}
	s.Text = strings.TrimSpace(s.Command+" "+s.Object) + " ..."
	return s
}

func statementAt(script string, offset int) (text string) {
	splitter := parser.NewSplitter("", nil)
	splitter.Feed(script)
	splitter.Close()
	for end := 0; end <= offset; end += max(strings.Index(script[end:], text), 0) + len(text) {
		piece, ok := splitter.Next()
		if !ok || end >= len(script) {
			break
		}
		text = piece.Source.Text
	}
	return text
}

var kinds = []ast.ObjectKind{
	ast.FunctionObject, ast.AggregateObject, ast.RoutineObject, ast.SourceObject, ast.ViewObject, ast.TableObject,
	ast.MaterializedViewObject, ast.SinkObject, ast.MaintenanceObject,
}

func (s *Synopsis) readHead(c *lexer.Cursor) {
	if !c.Token().IsAny("create", "drop", "alter", "terminate", "vacuum", "backup") {
		return
	}
	s.Command = strings.ToUpper(c.Next().Text)
	if s.Command == "VACUUM" && c.Accept("functions") {
		s.Command += " FUNCTIONS"
		return
	}
	if s.Command == "VACUUM" && c.Accept("iceberg") {
		s.Command += " ICEBERG"
	} else {
		_ = c.Accept("or", "replace") || c.Accept("or", "alter")
		i := slices.IndexFunc(kinds, func(kind ast.ObjectKind) bool { return c.Accept(strings.Fields(strings.ToLower(string(kind)))...) })
		if i < 0 {
			return
		}
		s.Command += " " + string(kinds[i])
		_ = c.Accept("if", "exists") || c.Accept("if", "not", "exists")
	}
	for c.Peek(1).Is(".") {
		c.Next()
		c.Next()
	}
	if c.Token().IsFunctionName() {
		s.Object = c.Token().Text
	}
}

// hideConstants sets Text. It takes the cursor by value, and leaves the caller's where it is.
func (s *Synopsis) hideConstants(c lexer.Cursor) {
	s.Text = respell(s.original, c, func(t lexer.Token, r role) string {
		switch {
		case r == plainValue || r == noValue && t.Kind != lexer.String:
			return ""
		case t.Kind == lexer.String:
			s.hidden = append(s.hidden, t.Text)
			return "'" + stars + "'"
		}
		s.hidden = append(s.hidden, t.Text, s.original[t.Start:t.End])
		return stars
	})
}

// Refusal returns the message of an error. Of a statement that was not understood, it quotes no constant.
func Refusal(e *sqlerr.Error) string {
	if !e.Pos.IsValid() || e.Code != sqlerr.SyntaxError && e.Code != sqlerr.InvalidParameterValue {
		return e.Message
	}
	s := Synopsis{original: statementAt(e.Pos.Source.Text, e.Pos.Offset)}
	s.hideConstants(*lexer.NewCursor(s.original, sqlerr.Pos{}))
	return s.Scrub(e.Message)
}

// quoted matches a quotation in a message, after the word that says it is an option's name, if that is there.
var quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(option )?"(?:[^"\\]|\\.)*"`) })

// Scrub returns the message of the statement's error, without what that quotes of it beyond Text.
func (s Synopsis) Scrub(message string) string {
	message, _, _ = strings.Cut(message, ` at or near "`)
	for _, value := range s.hidden {
		if len(value) >= minHidden {
			message = strings.ReplaceAll(message, value, stars)
		}
	}
	shown, original := strings.ToLower(s.Text), strings.ToLower(s.original)
	return quoted().ReplaceAllStringFunc(message, func(match string) string {
		words := strings.ToLower(strings.Trim(match, `"`))
		// What needs escapes or was cut short is not found as it was written, so only a name may be from elsewhere.
		isFromElsewhere := lexer.WordLength(words) == len(words) && !strings.Contains(original, words)
		if match[0] != '"' || isFromElsewhere || strings.Contains(shown, words) {
			return match
		}
		return `"` + stars + `"`
	})
}
