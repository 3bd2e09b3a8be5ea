package shell

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/parser/lexer"
)

type tokenKind uint8

const (
	symbolToken tokenKind = iota
	wordToken
	quotedNameToken
	numberToken
	stringToken
	bodyToken // in dollar quotes
	commentToken
	commandToken // the name of a backslash command
)

// token is a part of text that is still being typed, which the parser's own scanner would refuse.
type token struct {
	kind       tokenKind
	text       string
	start      int
	isUnclosed bool
}

func (t token) end() int { return t.start + len(t.text) }

// name returns the name that a token stands for, or its text.
func (t token) name() string {
	if t.kind == wordToken || t.kind == quotedNameToken {
		return nameParts(t.text, literally)[0]
	}
	return t.text
}

func scanTokens(text string) (tokens []token) {
	for at := 0; at < len(text); {
		if lexer.IsSpace(text[at]) {
			at++
			continue
		}
		kind, length := scanToken(text[at:])
		next := token{kind: kind, text: text[at:], start: at, isUnclosed: length < 0}
		if length >= 0 {
			next.text = text[at : at+length]
		}
		tokens, at = append(tokens, next), next.end()
	}
	return tokens
}

// scanToken returns a length below 0 for a quote or a comment that is not closed.
func scanToken(text string) (_ tokenKind, length int) {
	closed := func(opener, inside, closer int) int {
		if inside < 0 {
			return -1
		}
		return opener + inside + closer
	}
	switch c, tag := text[0], lexer.DollarTag(text); {
	case tag != "":
		return bodyToken, closed(len(tag), strings.Index(text[len(tag):], tag), len(tag))
	case c == '\'':
		return stringToken, closed(1, lexer.QuoteEnd(text[1:], c, false), 1)
	case (c == 'e' || c == 'E') && strings.HasPrefix(text[1:], "'"):
		return stringToken, closed(2, lexer.QuoteEnd(text[2:], '\'', true), 1)
	case c == '"':
		return quotedNameToken, closed(1, lexer.QuoteEnd(text[1:], c, false), 1)
	case strings.HasPrefix(text, "--"):
		return commentToken, strings.IndexByte(text, '\n')
	case strings.HasPrefix(text, "/*"):
		if length, open := lexer.CommentEnd(text, 0); open == 0 {
			return commentToken, length
		}
		return commentToken, -1
	case c == '\\':
		return commandToken, len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return r > ' ' }))
	case c >= '0' && c <= '9':
		return numberToken, len(text) - len(strings.TrimLeft(text, "0123456789._"))
	case lexer.WordLength(text) > 0:
		return wordToken, lexer.WordLength(text)
	}
	return symbolToken, 1
}
