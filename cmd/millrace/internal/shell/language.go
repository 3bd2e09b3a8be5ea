package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/lineedit"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/sql/parser"
)

// sqlLanguage is what the editor knows of one entry of statements and backslash commands.
type sqlLanguage struct {
	// before is the start of a statement that an earlier entry has left open.
	before    string
	hasColor  bool
	completer completer
}

func (s *Shell) newLanguage(ctx context.Context, before string) *sqlLanguage {
	ask := func(sql string) [][]string {
		rows, _ := s.fetch(ctx, sql) // what cannot be listed is not offered
		return rows
	}
	return &sqlLanguage{before: before, hasColor: s.Screen.HasColor(), completer: completer{ask: ask, variables: s.variables}}
}

// split feeds text to a splitter of its own, and returns the prompt before each line and the pieces that it completes.
func (l *sqlLanguage) split(text string) (prompts []rune, pieces []parser.Piece) {
	splitter := parser.NewSplitter("", nil)
	for _, line := range slices.Insert(strings.Split(text, "\n"), 0, l.before) {
		splitter.Feed(line + "\n")
		for piece, ok := splitter.Next(); ok; piece, ok = splitter.Next() {
			pieces = append(pieces, piece)
		}
		prompts = append(prompts, splitter.Prompt())
	}
	return prompts, pieces
}

func (l *sqlLanguage) Prompts(text string) (prompts []string) {
	open, _ := l.split(text)
	for _, mark := range open {
		prompts = append(prompts, fmt.Sprintf("millrace%c> ", mark))
	}
	return prompts
}

// maxEntryBytes ends an entry at the next line end, as each one scans it all. The statement goes on in the next entry.
const maxEntryBytes = 64 << 10

func (l *sqlLanguage) IsWhole(text string) bool {
	open, pieces := l.split(text)
	return len(pieces) > 0 || open[len(open)-1] == '=' || len(text) > maxEntryBytes || open[0] == '=' && plainCommand(text) != ""
}

func (l *sqlLanguage) Colors(text string) (spans []lineedit.Span) {
	if !l.hasColor {
		return nil
	}
	add := func(start, end int, color terminal.Color) {
		spans = append(spans, lineedit.Span{Start: start - len(l.before), End: end - len(l.before), Color: color})
	}
	for _, t := range scanTokens(l.before + text) {
		switch t.kind {
		case wordToken:
			if isKeyword(t.text) {
				add(t.start, t.end(), terminal.Cyan)
			}
		case stringToken, bodyToken:
			add(t.start, t.end(), terminal.Green)
		case numberToken:
			add(t.start, t.end(), terminal.Yellow)
		case commentToken:
			add(t.start, t.end(), terminal.Faint)
		case commandToken:
			add(t.start, t.end(), terminal.Magenta)
		}
	}
	return spans
}

func (l *sqlLanguage) Complete(text string, cursor int) (start int, choices []string) {
	if line := text[strings.LastIndexByte(text[:cursor], '\n')+1 : cursor]; strings.TrimSpace(line) == "" {
		return cursor, []string{"\t"}
	}
	start, choices = l.completer.complete(l.before+text, len(l.before)+cursor)
	if start < len(l.before) {
		return cursor, nil
	}
	return start - len(l.before), choices
}

// dataLanguage is that of the lines of a COPY FROM STDIN.
type dataLanguage struct{}

func (dataLanguage) Prompts(text string) []string {
	return slices.Repeat([]string{">> "}, strings.Count(text, "\n")+1)
}
func (dataLanguage) Colors(string) []lineedit.Span { return nil }
func (dataLanguage) IsWhole(string) bool           { return true }
func (dataLanguage) Complete(_ string, cursor int) (int, []string) {
	return cursor, []string{"\t"}
}
