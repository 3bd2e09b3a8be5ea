package pattern

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNesting = 50
	// maxSize bounds the nodes of a pattern once its repeats are written out.
	maxSize = 20_000
)

var (
	inlineFlags = regexp.MustCompile(`^\(\?[aims]+\)`)
	bounds      = regexp.MustCompile(`^\{(\d{1,4})(,?)(\d{0,4})\}`)
	groupName   = regexp.MustCompile(`^\?(P?)<([A-Za-z]\w*)>`)
)

type parser struct {
	*Pattern
	rest          string
	nesting, size int
	err           error
}

// refuse keeps the first reason, and ends the input.
func (p *parser) refuse(what string) {
	if p.rest = ""; p.err == nil {
		p.err = errors.New(what)
	}
}

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if p.rest = p.rest[size:]; size == 0 {
		p.refuse("an unexpected end")
	}
	return r
}

func (p *parser) isPython() bool { return p.Flags&JavaScript == 0 }

// parse returns a sequence.
func (p *parser) parse() (node, error) {
	if inline := inlineFlags.FindString(p.rest); p.isPython() && p.take(inline) {
		for _, letter := range inline {
			p.Flags |= map[rune]Flags{'a': ASCII, 'i': IgnoreCase, 'm': Multiline, 's': DotAll}[letter]
		}
	}
	tree := p.alternation()
	if p.rest != "" {
		p.refuse("an unbalanced parenthesis")
	}
	return tree, p.err
}

func (p *parser) alternation() sequence {
	choices := alternation{p.sequence()}
	for p.take("|") {
		p.grow(1)
		choices = append(choices, p.sequence())
	}
	if len(choices) == 1 {
		return choices[0].(sequence)
	}
	return sequence{choices}
}

func (p *parser) grow(nodes int) {
	if p.size += nodes; p.size > maxSize {
		p.refuse("too many parts")
	}
}

func (p *parser) sequence() (parts sequence) {
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
		part := p.repeated()
		if text, isLiteral := part.(literal); isLiteral && len(parts) > 0 {
			if before, joins := parts[len(parts)-1].(literal); joins {
				parts[len(parts)-1] = before + text
				continue
			}
		}
		parts = append(parts, part)
	}
	return parts
}

func (p *parser) repeated() node {
	groups, size := p.Groups, p.size
	p.grow(1)
	r := &repeat{body: p.atom()}
	switch found := bounds.FindStringSubmatch(p.rest); {
	case p.take("*"):
		r.max = -1
	case p.take("+"):
		r.min, r.max = 1, -1
	case p.take("?"):
		r.max = 1
	case found != nil && (found[2] != "" || found[3] == "") && p.take(found[0]):
		r.min, _ = strconv.Atoi(found[1]) // they are digits
		if r.max, _ = strconv.Atoi(found[3]); found[2] == "" {
			r.max = r.min
		} else if found[3] == "" {
			r.max = -1
		}
	default:
		return r.body
	}
	r.isLazy = p.take("?")
	if _, isCapture := r.body.(*capture); isCapture {
		groups++
	}
	switch text, isLiteral := r.body.(literal); {
	case r.max == 0 || r.max > 0 && r.max < r.min:
		p.refuse("an empty range of repeats")
	case r.body.firstBytes(new([256]bool)):
		p.refuse("a repeat of what can be empty")
	case r.max != 1 && p.Groups > groups:
		p.refuse("a capture within a repeated group")
	case isLiteral:
		only := []rune(text)[0]
		r.body = newSet(p.Flags, false, between(only, only))
	}
	if _, isSet := r.body.(*set); !isSet {
		p.grow((p.size - size) * max(r.min, r.max-1))
	}
	return r
}

func (p *parser) atom() node {
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		return p.set()
	case '.':
		if p.Flags&DotAll != 0 {
			return newSet(p.Flags, true)
		}
		return newSet(p.Flags, true, endsLine(p.Flags))
	case '^':
		return caret(p.Flags)
	case '$':
		return dollar(p.Flags)
	case '\\':
		return p.escape()
	default:
		if strings.ContainsRune("*+?", r) || r == '{' && strings.IndexAny(p.rest, ",0123456789") == 0 {
			p.refuse("a quantifier in an unusual place or form")
		}
		return p.character(r)
	}
}

func (p *parser) character(r rune) node {
	if p.checkCharacter(r); p.Flags&IgnoreCase != 0 && unicode.IsLetter(r) {
		return newSet(p.Flags, false, between(r, r))
	}
	return literal(r)
}

func (p *parser) checkCharacter(r rune) {
	if r >= utf8.RuneSelf && p.Flags&IgnoreCase != 0 {
		p.refuse("characters outside ASCII whose case is ignored")
	} else if !utf8.ValidRune(r) || !p.isPython() && utf8.RuneLen(r) == utf8.UTFMax {
		p.refuse("surrogates")
	}
}

func (p *parser) escape() node {
	switch {
	case p.take("b"):
		return wordBoundary(p.Flags, true)
	case !p.isPython() && p.take("B"): // in Python, its meaning in an empty text has changed
		return wordBoundary(p.Flags, false)
	case p.isPython() && p.take("A"):
		return textStart
	case p.isPython() && p.take("Z"):
		return textEnd
	}
	r, has := p.escaped()
	if has != nil {
		return newSet(p.Flags, false, has)
	}
	return p.character(r)
}

// escaped reads what follows a backslash: a character, or else a class.
func (p *parser) escaped() (rune, func(rune) bool) {
	r := p.next()
	if has := class(r, p.Flags); has != nil {
		return 0, has
	}
	if i := strings.IndexRune("tnvfr", r); i >= 0 {
		return '\t' + rune(i), nil
	}
	if digits := map[rune]int{'x': 2, 'u': 4}[r]; digits > 0 && len(p.rest) >= digits {
		if code, err := strconv.ParseUint(p.rest[:digits], 16, 32); err == nil {
			p.rest = p.rest[digits:]
			return rune(code), nil
		}
	}
	if r >= utf8.RuneSelf || unicode.IsLetter(r) || unicode.IsDigit(r) {
		p.refuse(`the escape \` + string(r))
	}
	return r, nil
}

func (p *parser) set() node {
	negated := p.take("^")
	if strings.HasPrefix(p.rest, "]") {
		p.refuse("a set that starts with ]")
	}
	member := func() (rune, func(rune) bool) {
		if p.take(`\`) {
			return p.escaped()
		}
		return p.next(), nil
	}
	var members []func(rune) bool
	for p.err == nil && !p.take("]") {
		low, has := member()
		high := low
		if !strings.HasPrefix(p.rest, "-]") && p.take("-") {
			var endHas func(rune) bool
			switch high, endHas = member(); {
			case endHas == nil && has != nil && !p.isPython() && (p.rest == "" || p.rest[0] != '-'):
				// After a class, JavaScript takes a hyphen as itself.
				members, low, has = append(members, has, between('-', '-')), high, nil
			case endHas != nil || has != nil || high < low:
				p.refuse("an unusual range in a set")
			}
		}
		p.checkCharacter(low)
		if p.checkCharacter(high); has == nil {
			has = between(low, high)
		}
		members = append(members, has)
		p.grow(1)
	}
	return newSet(p.Flags, negated, members...)
}

func (p *parser) group() node {
	body := func() sequence {
		if p.nesting++; p.nesting > maxNesting {
			p.refuse("too many levels")
		}
		inside := p.alternation()
		if p.nesting--; !p.take(")") {
			p.refuse("an unbalanced parenthesis")
		}
		return inside
	}
	if p.take("?:") {
		return body()
	}
	for _, opening := range []string{"?=", "?!", "?<=", "?<!"} {
		if !p.take(opening) {
			continue
		}
		groups := p.Groups
		inside, behind := body(), 0
		if opening[1] == '<' {
			behind = fixedWidth(inside)
		}
		if p.Groups > groups || behind < 0 {
			p.refuse("a lookaround that captures, or looks back by varying lengths")
		}
		if p.err != nil {
			return inside
		}
		return lookaround(inside, behind, strings.HasSuffix(opening, "="))
	}
	p.Groups++
	if named := groupName.FindStringSubmatch(p.rest); named != nil && (named[1] != "") == p.isPython() && p.Names[named[2]] == 0 {
		p.take(named[0])
		p.Names[named[2]] = p.Groups
	} else if strings.HasPrefix(p.rest, "?") {
		p.refuse("a special group")
	}
	index := p.Groups
	return &capture{index, body()}
}
