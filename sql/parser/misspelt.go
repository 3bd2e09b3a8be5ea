package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// maxRespelledBytes bounds the text that is parsed again for each guess.
const maxRespelledBytes = 64 << 10

const commonKeywords = `aggregate alter begin between cascade changes close commit copy create cross default delete describe distinct
	drop emit every except exists explain flush from function functions group having iceberg immutable insert intersect interval into join language
	left limit maintenance materialized offset order outer partition pause primary rebuild replace resume return returning returns right rollback
	select show sink source table terminate truncate union update upgrade using vacuum values view watermark when where window with`

// suggestKeyword adds a hint to a syntax error if the text parses once a word is replaced by a keyword that is like it.
// That word is where the error is, or just before, since a misspelt keyword often passes for an alias.
func suggestKeyword(err *sqlerr.Error, text string) *sqlerr.Error {
	if err.Code != sqlerr.SyntaxError || err.Hint != "" || len(text) > maxRespelledBytes {
		return err
	}
	var before lexer.Token
	c := lexer.NewCursor(text, sqlerr.Pos{Source: err.Pos.Source})
	for c.Place().Pos.Offset < err.Pos.Offset && c.Token().Kind != lexer.End && c.Token().Kind != lexer.Invalid {
		before = c.Next()
	}
	keywords := strings.Fields(commonKeywords)
	for _, word := range []lexer.Token{c.Token(), before} {
		if word.Kind != lexer.Word || !word.IsName() || word.IsAny(keywords...) {
			continue
		}
		for _, keyword := range spelling.Alike(word.Text, keywords) {
			if _, failure := parse(&sqlerr.Source{Text: text[:word.Start] + keyword + text[word.End:]}); failure == nil {
				return err.WithHint("Perhaps you meant %s, and not %q.", strings.ToUpper(keyword), text[word.Start:word.End])
			}
		}
	}
	return err
}
