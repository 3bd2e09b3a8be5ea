// Package javascript is the front end of package subset for JavaScript.
package javascript

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/subset"
	"github.com/millrace-sql/millrace/udf/subset/pattern"
)

// Read returns the body that is an ES module with the named export, or with no name, a script whose value is the function.
func Read(script, export string) (subset.Body, error) {
	input := parse.NewInputString(script)
	tree, err := js.Parse(input, js.Options{})
	text := source{bytes: input.Bytes()}
	for at, b := range text.bytes {
		if b == '\n' {
			text.newlines = append(text.newlines, at)
		}
	}
	return subset.Body{Dialect: dialect(), Define: func(c *subset.Compiler) *value {
		t := &translator{Compiler: c, source: text, lines: map[js.INode]int{}, audited: map[js.INode]bool{}}
		if export != "" {
			return t.module(tree.List, export)
		}
		var result *value
		for _, statement := range tree.List {
			if s, isExpression := statement.(*js.ExprStmt); isExpression {
				result = t.expression(s.Value)
			} else {
				t.statement(statement)
			}
		}
		return result
	}}, err
}

// source finds the places of tokens. The parser keeps none, but its tokens point into the input.
type source struct {
	bytes    []byte
	newlines []int
}

func (s source) offset(token []byte) (int, bool) { return vector.OffsetIn(s.bytes, vector.View(token)) }

// locator finds the first token within a node whose place is its own. All uses of a variable share one token.
type locator struct{ token, variable []byte }

func (l *locator) Enter(node js.INode) js.IVisitor {
	if l.token != nil {
		return nil
	}
	switch n := node.(type) {
	case *js.LiteralExpr:
		l.token = n.Data
	case *js.DotExpr:
		if name, isLiteral := n.Y.(js.LiteralExpr); isLiteral {
			l.token = name.Data
		}
	case *js.TemplateExpr:
		l.token = n.Tail
	case *js.BindingElement:
		if v, isName := n.Binding.(*js.Var); isName {
			l.token = v.Data
		}
	case *js.Var:
		if n.Decl == js.NoDecl && n.Link == nil {
			l.token = n.Data
		} else if l.variable == nil {
			l.variable = n.Data
		}
	case *js.IfStmt: // the walk would take a body first
		js.Walk(l, n.Cond)
	case *js.WhileStmt:
		js.Walk(l, n.Cond)
	case *js.ForStmt:
		js.Walk(l, n.Init)
	case *js.ForOfStmt:
		js.Walk(l, n.Init)
	case *js.ForInStmt:
		js.Walk(l, n.Init)
	case *js.CallExpr:
		js.Walk(l, n.X)
	case *js.NewExpr:
		js.Walk(l, n.X)
	case *js.FuncDecl:
		if n.Name != nil {
			l.token = n.Name.Data
		}
	}
	return l
}

func (*locator) Exit(js.INode) {}

// nextUse finds a variable in the text, past its declaration and the token that was located last.
func (t *translator) nextUse(name []byte) int {
	declared, _ := t.offset(name)
	from := min(max(declared, t.lastPlace)+1, len(t.bytes))
	for at := from; ; at++ {
		i := bytes.Index(t.bytes[at:], name)
		if i < 0 {
			return declared
		} else if at += i; !js.IsIdentifierEnd(t.bytes[:at]) && !js.IsIdentifierContinue(t.bytes[at+len(name):]) {
			return at
		}
	}
}

// at is Compiler.At.
func (t *translator) at(node js.INode) (leave func()) {
	line, isKnown := t.lines[node]
	if !isKnown {
		var l locator
		js.Walk(&l, node)
		at, found := t.offset(l.token)
		if _, isStatement := node.(js.IStmt); isStatement && !found && l.variable != nil {
			at, found = t.nextUse(l.variable), true
		}
		if found {
			t.lastPlace = at
			before, _ := slices.BinarySearch(t.newlines, at)
			line = before + 1
		}
		t.lines[node] = line
	}
	return t.At(node, line)
}

func (t *translator) literal(n *js.LiteralExpr) *value {
	text := string(n.Data)
	switch n.TokenType {
	case js.NullToken:
		return subset.Nothing(subset.Null)
	case js.TrueToken, js.FalseToken:
		return subset.Boolean(n.TokenType == js.TrueToken)
	case js.StringToken:
		return t.unescape(text[1 : len(text)-1])
	case js.RegExpToken:
		end := strings.LastIndexByte(text, '/')
		return compilePattern(t.Compiler, t.TextConstant(text[1:end]), text[end+1:])
	case js.ThisToken:
		return t.Refuse("it uses this")
	default:
	}
	isOldOctal := len(text) > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9'
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil && whole <= ir.MaxExact && !isOldOctal {
		return subset.Number(whole)
	}
	number := subset.ParseDecimal(strings.ReplaceAll(text, "_", ""))
	if number.Kind == 0 || isOldOctal || !js.IsNumeric(n.TokenType) {
		t.Refuse("it uses a BigInt, or an unusual literal")
	}
	return subset.Constant(compact(number.Float()))
}

func compilePattern(c *compiler, source *value, letters string) *value {
	flags := pattern.JavaScript
	for _, letter := range letters {
		flag := map[rune]pattern.Flags{'g': pattern.Global, 'i': pattern.IgnoreCase, 'm': pattern.Multiline, 's': pattern.DotAll}[letter]
		if flag&^flags == 0 {
			c.Refuse("it uses a regular expression with the flags %s", letters)
		}
		flags |= flag
	}
	return c.Pattern(source, flags)
}

// unescape returns the string that stands between quotes.
func (t *translator) unescape(raw string) *value {
	t.Spend(len(raw) / 8)
	var units []uint16
	for rest := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(raw)); len(rest) > 0; {
		r := rest[0]
		if rest = rest[1:]; r == '\\' {
			if r, rest = t.escape(rest); r < 0 {
				continue
			}
		}
		if utf16.IsSurrogate(r) {
			units = append(units, uint16(r))
		} else {
			units = utf16.AppendRune(units, r)
		}
	}
	decoded := utf16.Decode(units)
	if !slices.Equal(utf16.Encode(decoded), units) {
		t.Refuse("a string has a lone surrogate")
	}
	return t.TextConstant(string(decoded))
}

// escape reads what follows a backslash in a string that the interpreter has accepted. A line's end gives -1.
func (t *translator) escape(text []rune) (r rune, rest []rune) {
	r, rest = text[0], text[1:]
	var digits []rune
	switch {
	case r == '\n' || r == '\u2028' || r == '\u2029':
		return -1, rest
	case r >= '0' && r <= '9':
		t.Refuse(`a string has the escape \%c`, r)
	case r == 'x':
		digits, rest = rest[:2], rest[2:]
	case r == 'u' && rest[0] == '{':
		end := slices.Index(rest, '}')
		digits, rest = rest[1:end], rest[end+1:]
	case r == 'u':
		digits, rest = rest[:4], rest[4:]
	default:
		return cmp.Or(map[rune]rune{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}[r], r), rest
	}
	code, _ := strconv.ParseInt(string(digits), 16, 32)
	return rune(code), rest
}

func (t *translator) name(token []byte) string {
	if bytes.ContainsAny(token, `\#`) || string(token) == "arguments" {
		t.Refuse("it uses the name %s", token)
	}
	return string(token)
}

// key returns the name of a property in an object or a binding.
func (t *translator) key(name *js.PropertyName) *value {
	token := &name.Literal
	switch at, _ := t.offset(token.Data); {
	case name.Computed != nil:
		return t.Apply("String", t.expression(name.Computed))
	// The parser takes the quotes off a string that looks like a number.
	case token.TokenType == js.StringToken || js.IsNumeric(token.TokenType) && t.bytes[at-1] != '"' && t.bytes[at-1] != '\'':
		return t.Apply("String", t.literal(token))
	}
	return subset.Text(t.name(token.Data))
}
