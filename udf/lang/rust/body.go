package rust

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
)

// word is a run of ASCII in a token that is not a literal. rustc may end an identifier at any other character.
type word struct {
	text        string
	line        int
	inAttribute bool
	invoked     bool
}

func words(tokens []token, inAttribute bool) iter.Seq[word] {
	return func(yield func(word) bool) {
		for i, t := range tokens {
			if t.literal {
				continue
			}
			for text := range strings.FieldsFuncSeq(t.name(), func(r rune) bool { return r >= utf8.RuneSelf }) {
				if !yield(word{text, t.line, inAttribute, at(tokens, i+1) == "!" && at(tokens, i+2) != "="}) {
					return
				}
			}
			for w := range words(t.inner, inAttribute || t.text == "[" && (at(tokens, i-1) == "#" || at(tokens, i-2) == "#")) {
				if !yield(w) {
					return
				}
			}
		}
	}
}

// screen refuses the identifiers through which rustc opens a file. It reads the very text that rustc will.
func screen(rewritten string) error {
	tokens, err := scan(rewritten)
	if err != nil {
		return err
	}
	has := map[string]bool{}
	for w := range words(tokens, false) {
		has[strings.ToLower(w.text)] = true
	}
	for w := range words(tokens, false) {
		refused := false
		switch w.text {
		case "include", "include_str", "include_bytes", "asm", "global_asm", "naked_asm", "debugger_visualizer":
			// A macro can be imported under another name, so the word is refused wherever it stands.
			refused = true
		case "path":
			// These two are common words. But a macro can put any word into an attribute.
			refused = w.inAttribute || has["macro_rules"] && has["mod"]
		case "link":
			refused = w.inAttribute || has["macro_rules"] && has["extern"]
		case "env", "option_env":
			// The compiler's environment is empty of the server's, so this only spares the user a surprise.
			refused = w.invoked
		}
		if refused {
			err := sqlerr.New(sqlerr.InvalidFunctionDefinition, "a body cannot use `%s`, with which the compiler could read the server's files or environment", w.text).
				WithHint("If it is a name of your own, change it. To read a file when the function runs, use the allow_read option.")
			return &guest.Failure{Err: err, Line: w.line}
		}
	}
	return nil
}

// moduleImports end each of a body's modules. The body's own names come before those of a glob.
const moduleImports = " use crate::{facade as std, prelude::*}; "

// bodyEnding makes the glue a child of the body.
const bodyEnding = "\n" + moduleImports + `#[path = "` + glueFile + `"] mod millrace_glue;`

// rewrite returns the text that rustc gets, in which each token is on the line that it had.
func rewrite(tokens []token) string {
	var out strings.Builder
	// The blank keeps the first line from being read as a shebang.
	out.WriteString(" ")
	write(&out, tokens)
	return out.String()
}

func write(out *strings.Builder, tokens []token) {
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		out.WriteString(t.space)
		switch {
		case t.literal:
			// The blanks keep a neighbor from becoming its prefix or suffix, and so from changing where it ends.
			out.WriteString(" " + t.text + " ")
		case t.text == "#" && at(tokens, i+1) == "[" && slices.Contains([]string{"function", "no_mangle"}, tokens[i+1].inner[0].text):
			i++
			out.WriteString(" " + strings.Repeat("\n", tokens[i].inner[len(tokens[i].inner)-1].line-t.line))
		case t.text == "(" && at(tokens, i-1) == "derive":
			out.WriteString(t.text)
			write(out, withoutStructType(t.inner))
		case t.text == "{" && at(tokens, i-2) == "mod":
			out.WriteString(t.text)
			write(out, t.inner[:len(t.inner)-1])
			out.WriteString(t.inner[len(t.inner)-1].space + moduleImports + "}")
		default:
			out.WriteString(t.text)
			write(out, t.inner)
		}
	}
}

// withoutStructType drops the derive that other engines ask for.
func withoutStructType(derives []token) []token {
	i := slices.IndexFunc(derives, func(t token) bool { return t.text == "StructType" })
	if i < 0 {
		return derives
	}
	derives = slices.Clone(derives)
	if derives[i].text = " "; at(derives, i+1) == "," {
		derives[i+1].text = " "
	}
	return derives
}

// split cuts a list at the commas that are outside of angle brackets.
func split(tokens []token) (items [][]token) {
	start := 0
	for i, depth := range angleDepths(tokens) {
		if depth == 0 && tokens[i].text == "," {
			items, start = append(items, tokens[start:i]), i+1
		}
	}
	if start < len(tokens) {
		items = append(items, tokens[start:])
	}
	return items
}

// angleDepths returns how many angle brackets are open after each token.
func angleDepths(tokens []token) []int {
	depths, depth := make([]int, len(tokens)), 0
	for i, t := range tokens {
		if t.text == "<" {
			depth++
		} else if t.text == ">" && at(tokens, i-1) != "-" {
			depth--
		}
		depths[i] = depth
	}
	return depths
}

// generics returns the parameters that tokens start with, if they do, and what follows.
func generics(tokens []token) (params [][]token, rest []token) {
	end := slices.Index(angleDepths(tokens), 0)
	if at(tokens, 0) != "<" || end < 0 {
		return nil, tokens
	}
	return split(tokens[1:end]), tokens[end+1:]
}

// structure is a struct with named fields at the top level of a body.
type structure struct {
	name   string
	params [][]token
	fields []field
}

type field struct {
	name token
	typ  string
}

func structures(tokens []token) (all []structure) {
	for i, t := range tokens {
		if t.text != "struct" || at(tokens, i+2) == "" {
			continue
		}
		params, rest := generics(tokens[i+2:])
		if at(rest, 0) != "{" {
			continue
		}
		s := structure{name: tokens[i+1].text, params: params}
		for _, item := range split(rest[0].inner[:len(rest[0].inner)-1]) {
			if colon := slices.IndexFunc(item, func(t token) bool { return t.text == ":" }); colon > 0 {
				s.fields = append(s.fields, field{item[colon-1], rewrite(item[colon+1:])})
			}
		}
		all = append(all, s)
	}
	return all
}

// heading is what must be known of a function in order to write a call of it.
type heading struct {
	async bool
	// wrapper is the name of its result's outermost type, such as Result.
	wrapper string
}

func headingOf(tokens []token, name string) (h heading) {
	for i, t := range tokens {
		if t.name() != name || at(tokens, i-1) != "fn" {
			continue
		}
		h.async = at(tokens, i-2) == "async" || at(tokens, i-3) == "async"
		_, rest := generics(tokens[i+1:])
		if end := slices.IndexFunc(rest, func(t token) bool { return t.text == "<" || t.text == "{" }); end > 0 {
			h.wrapper = rest[end-1].text
		}
	}
	return h
}
