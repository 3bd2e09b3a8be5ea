// Package lineedit edits an entry of one or more lines at a terminal, with the keys of Emacs.
//
// The entry is a string and a cursor. Keys change those, and once no more keys wait, the entry is laid out as cells
// and the cells that differ are drawn. The terminal is never asked anything, keys typed ahead are kept for the next
// entry, and a read can be cancelled. What the text means is left to a Language.
package lineedit

import (
	"context"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
)

// Language is what the editor knows of the text.
type Language interface {
	// Prompts returns the prompt of each line of text.
	Prompts(text string) []string
	// Colors returns the colored parts of text, in order.
	Colors(text string) []Span
	// IsWhole reports whether Enter ends the entry, and does not start another line.
	IsWhole(text string) bool
	// Complete returns what may replace text[start:cursor]. Where a tab stands for itself, that is its one choice.
	Complete(text string, cursor int) (start int, choices []string)
}

// Span is a colored part of a text.
type Span struct {
	Start, End int
	Color      terminal.Color
}

// Editor reads entries from a terminal, which its caller has put in raw mode.
type Editor struct {
	History History
	// Suspend, unless it is nil, is called for Ctrl-Z.
	Suspend func()
	keys    keyboard
	display display
	killed  string
}

// New returns an editor that draws on out, whose size it asks of size. read returns the bytes that have been typed.
func New(read func(context.Context) (string, error), out io.Writer, size func() (width, height int)) *Editor {
	return &Editor{keys: keyboard{read: read}, display: display{out: out, size: size}}
}

// DiscardKeys forgets the keys that have been typed ahead of the next entry.
func (ed *Editor) DiscardKeys() { ed.keys.unread = "" }

// AwaitQuit drops keys until q, Ctrl-C or Ctrl-D, the end of ctx, or the end of input.
func (ed *Editor) AwaitQuit(ctx context.Context) {
	for {
		k, err := ed.keys.next(ctx)
		if err != nil || k.name == "C-c" || k.name == "C-d" || k.name == typed && strings.ContainsAny(k.text, "qQ") {
			return
		}
	}
}

// entry is the state of one Read.
type entry struct {
	*Editor
	buffer
	language Language
	undo     []buffer
	previous string // the key before this one
	// recalled is the index of the entry of the history that is shown, and draft what was typed before any was.
	recalled int
	draft    string
	search   *search
	choices  []string // listed below the entry, until the next key
}

// Read returns the next entry. Ctrl-C gives context.Canceled, and Ctrl-D on an empty entry io.EOF.
func (ed *Editor) Read(ctx context.Context, language Language) (string, error) {
	e := &entry{Editor: ed, language: language, recalled: len(ed.History.entries)}
	ed.display.begin()
	for {
		if !ed.keys.hasMore() {
			ed.display.show(e.view())
		}
		k, err := ed.keys.next(ctx)
		if e.choices = nil; err != nil {
			return "", e.leave("\r\n", err)
		}
		if e.search != nil && e.searchKey(k) {
			continue
		}
		switch {
		case k.name == "C-c":
			return "", e.leave("^C\r\n", context.Canceled)
		case k.name == "C-d" && e.text == "":
			return "", e.leave("", io.EOF)
		case k.name == "C-z" && ed.Suspend != nil:
			if err := e.leave("^Z\r\n", nil); err != nil {
				return "", err
			}
			ed.Suspend()
			ed.display.begin()
		case k.name == "enter" && language.IsWhole(e.text):
			return e.text, e.leave("\r\n", nil)
		}
		e.press(k)
	}
}

// leave shows the whole entry with last after it, and passes on err unless the terminal has failed.
func (e *entry) leave(last string, err error) error {
	e.search, e.cursor = nil, len(e.text)
	if failure := e.display.end(e.view(), last); failure != nil {
		return failure
	}
	return err
}

func (e *entry) view() view {
	v := view{buffer: e.buffer, prompts: e.language.Prompts(e.text), colors: e.language.Colors(e.text), choices: e.choices}
	if e.search != nil {
		v.prompts[0] = e.search.prompt()
	}
	return v
}

// maxUndo is how many changes can be taken back.
const maxUndo = 200

func (e *entry) press(k key) {
	before := e.buffer
	if k.name == "C-_" {
		if last := len(e.undo) - 1; last >= 0 {
			e.buffer, e.undo = e.undo[last], e.undo[:last]
		}
	} else if e.apply(k); e.text != before.text && (k.name != typed || e.previous != typed || len(e.undo) == 0) {
		e.undo = append(e.undo[max(0, len(e.undo)-maxUndo):], before)
	}
	e.previous = k.name
}

func (e *entry) apply(k key) {
	switch k.name {
	case typed, pasted:
		e.insert(k.text)
	case "enter", "M-enter":
		e.insert("\n")
	case "tab":
		e.complete()
	case "left", "C-b":
		e.cursor = e.characterBefore()
	case "right", "C-f":
		e.cursor = e.characterAfter()
	case "M-b":
		e.cursor = e.wordBefore(isWordPart)
	case "M-f":
		e.cursor = e.wordAfter()
	case "home", "C-a":
		e.cursor = e.lineStart(e.cursor)
	case "end", "C-e":
		e.cursor = e.lineEnd(e.cursor)
	case "up":
		if !e.lineUp() {
			e.recall(e.recalled - 1)
		}
	case "down":
		if !e.lineDown() {
			e.recall(e.recalled + 1)
		}
	case "C-p", "page-up":
		e.recall(e.recalled - 1)
	case "C-n", "page-down":
		e.recall(e.recalled + 1)
	case "C-r":
		e.search = &search{before: e.buffer, at: len(e.History.entries)}
	case "backspace":
		e.cut(e.characterBefore())
	case "delete", "C-d":
		e.cut(e.characterAfter())
	case "C-k":
		e.kill(max(e.lineEnd(e.cursor), e.characterAfter()))
	case "C-u":
		e.kill(e.lineStart(e.cursor))
	case "C-w":
		e.kill(e.wordBefore(isNotSpace))
	case "M-backspace":
		e.kill(e.wordBefore(isWordPart))
	case "M-d":
		e.kill(e.wordAfter())
	case "C-y":
		e.insert(e.killed)
	case "C-t":
		e.transpose()
	case "C-l":
		e.display.clear()
	}
}

// kill cuts up to the given offset, and keeps the text for Ctrl-Y. Cuts in a row are kept as one.
func (e *entry) kill(to int) {
	if !slices.Contains([]string{"C-k", "C-u", "C-w", "M-backspace", "M-d"}, e.previous) {
		e.killed = ""
	}
	if to < e.cursor {
		e.killed = e.cut(to) + e.killed
	} else {
		e.killed += e.cut(to)
	}
}

func (e *entry) recall(index int) {
	entries := e.History.entries
	if index < 0 || index > len(entries) {
		return
	}
	if e.recalled == len(entries) {
		e.draft = e.text
	}
	if e.recalled, e.text = index, e.draft; index < len(entries) {
		e.text = entries[index]
	}
	e.cursor = len(e.text)
}

// complete inserts what all choices start with, and lists them if there are several.
func (e *entry) complete() {
	if e.keys.continuesText() {
		e.insert("\t")
		return
	}
	start, choices := e.language.Complete(e.text, e.cursor)
	if len(choices) == 0 {
		return
	}
	// Choices may differ in case, as a keyword and a column do.
	common := choices[0]
	for _, choice := range choices[1:] {
		for len(common) > len(choice) || !strings.EqualFold(choice[:len(common)], common) {
			_, size := utf8.DecodeLastRuneInString(common)
			common = common[:len(common)-size]
		}
	}
	if len(choices) > 1 {
		e.choices = choices
	}
	if len(choices) == 1 || len(common) > e.cursor-start {
		e.cut(start)
		e.insert(common)
	}
}
