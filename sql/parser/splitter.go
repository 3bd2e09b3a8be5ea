package parser

import (
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// leadBytes is how much of the earlier part of its first line a statement keeps, which is more
// than an error shows. Without a bound, a script on one line would take quadratic time.
const leadBytes = 256

// Piece is one statement of a script, or one backslash command.
type Piece struct {
	// Source holds a statement with its semicolon, or a command from its backslash to the end of its line.
	Source  *sqlerr.Source
	Command bool
}

// Splitter cuts a script into statements and backslash commands as it arrives,
// in the manner of psql. Call Feed with each block of input and Close after the
// last, and after either call Next until it has nothing more.
//
// Nothing is scanned ahead of the piece that Next returns, so a command that
// sets a variable affects the statement after it.
type Splitter struct {
	name     string
	variable func(name string) (value string, ok bool)

	// Input is scanned only up to a newline or a semicolon, which no word or
	// delimiter can span. What follows the last of them waits in held.
	ready          string
	held           strings.Builder
	begun, closed  bool
	lines, columns int    // before ready
	lead           []byte // the end of the line so far

	statement, command draft
	closer             string // what ends the open quote or line comment
	backslashes        bool   // the open quote is E'...'
	comments           int    // open block comments
	parentheses        int
	words              int // of the statement so far
	isRoutine          bool
	block              blockTracker
}

// draft is a piece that has not ended yet.
type draft struct {
	text   []byte
	source sqlerr.Source // all but the text
}

// NewSplitter returns a Splitter for the named file. If variable is not nil, it
// supplies the values of :name, :'name' and :"name"; those that it does not
// know are left as they are.
func NewSplitter(name string, variable func(name string) (value string, ok bool)) *Splitter {
	return &Splitter{name: name, variable: variable}
}

// Feed adds input, which may be cut anywhere.
func (s *Splitter) Feed(text string) {
	cut := strings.LastIndexAny(text, "\n;") + 1
	if s.held.WriteString(text[:cut]); cut > 0 {
		s.release()
	}
	s.held.WriteString(text[cut:])
}

// Close marks the end of the input, after which Next also gives an unterminated rest.
func (s *Splitter) Close() {
	s.release()
	s.closed = true
}

func (s *Splitter) release() {
	s.ready += s.held.String()
	s.held.Reset()
	if !s.begun {
		s.ready, s.begun = strings.TrimPrefix(s.ready, "\uFEFF"), true
	}
}

// Reset discards the unfinished statement and all input that is not yet scanned.
func (s *Splitter) Reset() {
	s.release()
	s.skip(len(s.ready))
	s.command = draft{}
	s.forgetStatement()
}

// TakeRest removes and returns all input that is not yet scanned, for the data of a COPY.
func (s *Splitter) TakeRest() string {
	s.release()
	rest := s.ready
	s.ready = ""
	return rest
}

// PutBack follows TakeRest. It gives the input to go on with, from which the given number of lines were taken.
func (s *Splitter) PutBack(text string, lines int) {
	if s.lines += lines; s.closed {
		s.ready = text
	} else {
		s.Feed(text)
	}
}

// Prompt tells what is open, as the character that psql shows in its prompt:
// '=' between statements, '-' in a statement, '(' in parentheses, '*' in a
// comment, or the quote (', " or $) that has not been closed.
func (s *Splitter) Prompt() rune {
	switch {
	case s.comments > 0:
		return '*'
	case s.closer != "" && s.closer != "\n":
		return rune(s.closer[0])
	case s.parentheses > 0:
		return '('
	case s.statement.text != nil:
		return '-'
	}
	return '='
}

// Unfinished returns what has been scanned of a statement that has not ended.
func (s *Splitter) Unfinished() string { return string(s.statement.text) }

// TakeUnfinished removes and returns that statement, with its place. Input that is not yet scanned stays.
func (s *Splitter) TakeUnfinished() *sqlerr.Source { return s.finishStatement().Source }

// Next returns the next complete piece, or false if more input is needed.
func (s *Splitter) Next() (Piece, bool) {
	for s.ready != "" {
		switch {
		case s.command.text != nil:
			if s.scanCommand() {
				return s.finishCommand(), true
			}
		case s.comments > 0:
			s.scanComment()
		case s.closer != "":
			s.scanQuoted()
		case s.ready[0] == ';' && s.parentheses == 0 && !s.block.inside():
			if s.keep(1); s.statement.text != nil {
				return s.finishStatement(), true
			}
		default:
			s.scanToken()
		}
	}
	switch {
	case s.closed && s.command.text != nil:
		return s.finishCommand(), true
	case s.closed && s.statement.text != nil:
		return s.finishStatement(), true
	}
	return Piece{}, false
}

// skip consumes n bytes and returns them.
func (s *Splitter) skip(n int) string {
	text := s.ready[:n]
	s.ready = s.ready[n:]
	if lines := strings.Count(text, "\n"); lines > 0 {
		s.lines, s.columns, s.lead = s.lines+lines, 0, s.lead[:0]
	}
	last := text[strings.LastIndexByte(text, '\n')+1:]
	s.columns += utf8.RuneCountInString(last)
	s.lead = append(s.lead, last...)
	s.lead = s.lead[max(0, len(s.lead)-leadBytes):]
	return text
}

// keep consumes n bytes, and adds them to the statement if one has started.
func (s *Splitter) keep(n int) {
	if text := s.skip(n); s.statement.text != nil {
		s.statement.text = append(s.statement.text, text...)
	}
}

func (s *Splitter) startStatement() {
	if s.statement.text == nil {
		s.statement = s.newDraft()
	}
}

func (s *Splitter) newDraft() draft {
	return draft{text: []byte{}, source: sqlerr.Source{Name: s.name, LinesBefore: s.lines, ColumnsBefore: s.columns, Lead: string(s.lead)}}
}

func (s *Splitter) finishStatement() Piece {
	source := s.statement.source
	source.Text = string(s.statement.text)
	s.forgetStatement()
	return Piece{Source: &source}
}

func (s *Splitter) forgetStatement() {
	s.statement, s.block = draft{}, blockTracker{}
	s.closer, s.comments, s.parentheses, s.words, s.isRoutine = "", 0, 0, 0, false
}

func (s *Splitter) scanToken() {
	switch c := s.ready[0]; {
	case lexer.IsSpace(c):
		s.keep(1)
	case strings.HasPrefix(s.ready, "--"):
		s.closer = "\n"
	case strings.HasPrefix(s.ready, "/*"):
		// A comment is a statement until it closes, so that an unclosed one is reported.
		s.startStatement()
		s.scanComment()
	case c == '\\':
		s.command = s.newDraft()
		s.command.text = []byte(s.skip(1))
	default:
		s.startStatement()
		s.words++
		if value, length := s.substitute(s.ready); length > 0 {
			s.skip(length)
			s.statement.text = append(s.statement.text, value...)
		} else {
			s.scanSignificant()
		}
	}
}

// scanSignificant consumes a word, a symbol or an opening quote.
func (s *Splitter) scanSignificant() {
	token := s.ready[:max(1, lexer.WordLength(s.ready))]
	switch tag := lexer.DollarTag(s.ready); {
	case tag != "":
		token, s.closer = tag, tag
	case token == "'" || token == `"`:
		s.closer, s.backslashes = token, false
	case (token == "e" || token == "E") && strings.HasPrefix(s.ready[1:], "'"):
		token, s.closer, s.backslashes = s.ready[:2], "'", true
	case token == "(":
		s.parentheses++
	case token == ")":
		s.parentheses = max(0, s.parentheses-1)
	case strings.HasPrefix(s.ready, "::"):
		token = "::"
	}
	s.keep(len(token))

	const longestHead = 4 // CREATE OR REPLACE FUNCTION
	if s.isRoutine {
		s.block.see(strings.ToLower(token))
	} else if s.words > 1 && s.words <= longestHead {
		s.isRoutine = strings.EqualFold(token, "function") || strings.EqualFold(token, "aggregate") ||
			strings.EqualFold(token, "procedure")
	}
}

func (s *Splitter) scanComment() {
	length, open := lexer.CommentEnd(s.ready, s.comments)
	s.keep(length)
	if s.comments = open; open == 0 && s.words == 0 {
		s.statement = draft{}
	}
}

func (s *Splitter) scanQuoted() {
	var end int
	switch s.closer {
	case "'", `"`:
		end = lexer.QuoteEnd(s.ready, s.closer[0], s.backslashes)
	case "\n":
		end = strings.IndexAny(s.ready, "\r\n")
	default:
		end = strings.Index(s.ready, s.closer)
	}
	if end < 0 {
		s.keep(len(s.ready))
		return
	}
	s.keep(end + len(s.closer))
	s.closer = ""
}

// scanCommand reads on in a backslash command, and reports whether its line has ended.
func (s *Splitter) scanCommand() bool {
	line, _, ended := strings.Cut(s.ready, "\n")
	s.command.text = append(s.command.text, s.skip(len(line))...)
	return ended
}

func (s *Splitter) finishCommand() Piece {
	var text strings.Builder
	for rest := strings.TrimSpace(string(s.command.text)); rest != ""; {
		value, length := s.substitute(rest)
		if length == 0 {
			length = commandTokenLength(rest)
			value = rest[:length]
		} else {
			// A value is one argument, whatever it holds.
			value = "'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(value) + "'"
		}
		text.WriteString(value)
		rest = rest[length:]
	}
	source := s.command.source
	source.Text, s.command = text.String(), draft{}
	return Piece{Source: &source, Command: true}
}

// commandTokenLength returns how much of text to copy before looking for a variable again.
func commandTokenLength(text string) int {
	switch quote := text[0]; {
	case quote == '\'' || quote == '"':
		if end := lexer.QuoteEnd(text[1:], quote, quote == '\''); end >= 0 {
			return end + 2
		}
		return len(text)
	case strings.HasPrefix(text, "::"):
		return 2
	}
	return 1
}

// substitute returns the SQL for the variable that text starts with, and the
// length of the reference, which is 0 if there is no such variable.
func (s *Splitter) substitute(text string) (value string, length int) {
	if s.variable == nil || text[0] != ':' {
		return "", 0
	}
	quote := ""
	if strings.HasPrefix(text, ":'") || strings.HasPrefix(text, `:"`) {
		quote = text[1:2]
	}
	rest := text[1+len(quote):]
	name := rest[:lexer.WordLength(rest)]
	if name == "" || !strings.HasPrefix(rest[len(name):], quote) {
		return "", 0
	}
	value, ok := s.variable(name)
	if !ok {
		return "", 0
	}
	if quote != "" {
		value = lexer.Quote(value, quote)
	}
	return value, 1 + len(name) + 2*len(quote)
}
