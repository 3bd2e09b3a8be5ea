package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// splitWords cuts a backslash command at white space. As in psql, single quotes
// are removed and their escapes applied, while double quotes stay.
func splitWords(line string) ([]string, error) {
	var words []string
	for between := true; line != ""; {
		c, length := line[0], 1
		if lexer.IsSpace(c) {
			line, between = line[1:], true
			continue
		}
		if c == '\'' || c == '"' {
			end := lexer.QuoteEnd(line[1:], c, c == '\'')
			if end < 0 {
				return nil, sqlerr.New(sqlerr.SyntaxError, "unterminated quoted string")
			}
			length = end + 2
		} else if n := strings.IndexAny(line[1:], " \t\r\n\f\v'\""); n >= 0 {
			length += n
		} else {
			length = len(line)
		}
		part := line[:length]
		if c == '\'' {
			part = unescape(line[1 : length-1])
		}
		if between {
			words, between = append(words, ""), false
		}
		words[len(words)-1] += part
		line = line[length:]
	}
	return words, nil
}

// unescape returns the value of what stood between single quotes.
func unescape(text string) string {
	var value []byte
	for text != "" {
		if text[0] == '\\' {
			if r, multibyte, rest, err := strconv.UnquoteChar(text, '\''); err == nil && !multibyte {
				value, text = append(value, byte(r)), rest
				continue
			}
		}
		if (text[0] == '\\' || text[0] == '\'') && len(text) > 1 {
			text = text[1:]
		}
		value, text = append(value, text[0]), text[1:]
	}
	return string(value)
}

// nameParts reads a name as SQL would: cut at dots and in lower case, except
// within double quotes. It writes each character as spell returns it.
func nameParts(name string, spell func(c rune, quoted bool) string) []string {
	parts := []string{""}
	quoted, previous := false, rune(0)
	for _, c := range name {
		last := &parts[len(parts)-1]
		switch {
		case c == '"':
			if quoted = !quoted; quoted && previous == '"' {
				*last += spell(c, true)
			}
		case c == '.' && !quoted:
			parts = append(parts, "")
		case c >= 'A' && c <= 'Z' && !quoted:
			*last += spell(c-'A'+'a', false)
		default:
			*last += spell(c, quoted)
		}
		previous = c
	}
	return parts
}

// canonicalName returns SQL that can only be read as the name that the user has written.
func canonicalName(written string) string {
	parts := nameParts(written, literally)
	for i, part := range parts {
		parts[i] = lexer.QuoteName(part)
	}
	return strings.Join(parts, ".")
}

// likePatterns turns a name with the wildcards * and ? into patterns for LIKE. Its schema is public unless it has one.
func likePatterns(written string) (schema, name string) {
	parts := nameParts(written, func(c rune, quoted bool) string {
		switch {
		case c == '*' && !quoted:
			return "%"
		case c == '?' && !quoted:
			return "_"
		case c == '%' || c == '_' || c == '\\':
			return `\` + string(c)
		}
		return string(c)
	})
	parts = slices.Insert(parts, 0, "public")
	return parts[len(parts)-2], parts[len(parts)-1]
}

// quoteText returns SQL that can only be read as the given string.
func quoteText(text string) string { return lexer.Quote(text, "'") }

// literally is the spelling for nameParts that changes nothing.
func literally(c rune, _ bool) string { return string(c) }

// hasWildcard reports whether a name has a * or a ? outside double quotes.
func hasWildcard(name string) (found bool) {
	nameParts(name, func(c rune, quoted bool) string {
		found = found || !quoted && (c == '*' || c == '?')
		return ""
	})
	return found
}

// expandHome replaces the ~ that a path may start with.
func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.ToSlash(home) + path[len("~"):]
	}
	return path
}
