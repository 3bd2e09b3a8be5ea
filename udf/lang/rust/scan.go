package rust

import (
	"regexp"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
)

// maxNesting bounds how deep brackets go.
const maxNesting = 256

// token is a word, a lifetime, a literal, one punctuation mark, or a bracket with all that it holds.
type token struct {
	// space is what stands for the blanks and comments before it. It has their line breaks.
	space, text string
	line        int
	literal     bool
	// inner ends with the closing bracket.
	inner []token
}

// name returns a word without the mark of a raw identifier.
func (t token) name() string { return strings.TrimPrefix(t.text, "r#") }

// at returns the text of tokens[i], or "" if there is none.
func at(tokens []token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].text
}

// lexeme matches the next token. Its groups are the opening of a raw string, and any other literal.
var lexeme = sync.OnceValue(func() *regexp.Regexp {
	const word = `[\pL\pN\pM_]+`
	return regexp.MustCompile(`^(?:([bc]?r#*")` +
		`|([bc]?"(?s:[^"\\]|\\.)*"|b?'(?:[^'\\\n]|\\[nrt0\\'"]|\\x[[:xdigit:]]{2}|\\u\{[[:xdigit:]_]+\})')` +
		`|'?(?:r#)?` + word + `|[-!#$%&()*+,./:;<=>?@\[\]^{|}~])`)
})

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

// scanner accepts only tokens that rustc cannot read in another way. It
// has to be strict, because rustc repairs what it can and goes on to expand macros.
type scanner struct {
	rest string
	line int
}

// scan returns the tokens of a body. The last is empty, and marks the end.
func scan(body string) ([]token, error) {
	return (&scanner{rest: body, line: 1}).group(token{}, 0)
}

func syntaxError(line int, format string, args ...any) error {
	return &guest.Failure{Err: sqlerr.New(sqlerr.SyntaxError, format, args...), Line: line}
}

func (s *scanner) group(opening token, depth int) ([]token, error) {
	if depth > maxNesting {
		return nil, syntaxError(s.line, "brackets are nested more than %d deep", maxNesting)
	}
	var tokens []token
	for {
		t, err := s.next()
		switch {
		case err != nil:
		case t.text == closers[opening.text]:
			return append(tokens, t), nil
		case t.text == "":
			err = syntaxError(opening.line, "unclosed delimiter `%s`", opening.text)
		case t.text == ")" || t.text == "]" || t.text == "}":
			err = syntaxError(t.line, "unexpected closing delimiter `%s`", t.text)
		case closers[t.text] != "":
			t.inner, err = s.group(t, depth+1)
		}
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, t)
	}
}

func (s *scanner) take(length int) string {
	text := s.rest[:length]
	s.rest, s.line = s.rest[length:], s.line+strings.Count(text, "\n")
	return text
}

func (s *scanner) next() (t token, err error) {
	if t.space, err = s.skipSpace(); err != nil || s.rest == "" {
		return t, err
	}
	t.line = s.line
	match := lexeme().FindStringSubmatch(s.rest)
	switch {
	case match == nil && s.rest[0] == '"':
		return t, syntaxError(t.line, "unterminated double quote string")
	case match == nil:
		return t, syntaxError(t.line, "unknown start of token: %.1q", s.rest)
	}
	length := len(match[0])
	t.literal = match[1] != "" || match[2] != ""
	if match[1] != "" {
		closing := `"` + strings.Repeat("#", strings.Count(match[1], "#"))
		end := strings.Index(s.rest[length:], closing)
		if end < 0 {
			return t, syntaxError(t.line, "unterminated raw string")
		}
		length += end + len(closing)
	}
	t.text = s.take(length)
	if !t.literal && strings.HasPrefix(s.rest, "'") && (t.text[0] == '\'' || t.text == "b") {
		return t, syntaxError(t.line, "a character literal must hold one character")
	}
	return t, nil
}

func (s *scanner) skipSpace() (string, error) {
	line, size := s.line, len(s.rest)
	for {
		s.take(len(s.rest) - len(strings.TrimLeft(s.rest, " \t\r\n\v\f")))
		switch {
		case strings.HasPrefix(s.rest, "//"):
			comment, _, _ := strings.Cut(s.rest, "\n")
			s.take(len(comment))
		case strings.HasPrefix(s.rest, "/*"):
			length := blockCommentLength(s.rest)
			if length == 0 {
				return "", syntaxError(s.line, "unterminated block comment")
			}
			s.take(length)
		case len(s.rest) == size:
			return "", nil
		default:
			return strings.Repeat("\n", s.line-line) + " ", nil
		}
	}
}

// blockCommentLength returns 0 for a comment that does not end.
func blockCommentLength(text string) int {
	for i, depth := 0, 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
