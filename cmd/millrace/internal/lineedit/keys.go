package lineedit

import (
	"context"
	"strings"
	"unicode/utf8"
)

// key is one key under its name in Emacs, or a run of text.
type key struct{ name, text string }

// The names of keys that carry text.
const (
	typed  = "typed"
	pasted = "pasted"
)

// A terminal that has been asked to puts what is pasted between two marks, so that none of it is taken for keys.
const (
	markPastes, unmarkPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"
)

const escape = '\x1b'

// keyboard turns the bytes from a terminal into keys.
type keyboard struct {
	read        func(context.Context) (string, error)
	unread      string
	afterReturn bool
}

// hasMore reports whether next would not block.
func (k *keyboard) hasMore() bool {
	if k.afterReturn && k.unread != "" {
		k.unread, k.afterReturn = strings.TrimPrefix(k.unread, "\n"), false // CR LF is one Enter
	}
	_, length := decode(k.unread)
	return length > 0
}

// continuesText reports whether more text came along with a tab, as it does when a terminal pastes without marks.
func (k *keyboard) continuesText() bool {
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(k.unread, "\t"))
	return isWordPart(next) || strings.ContainsRune(`'"(-`, next)
}

func (k *keyboard) next(ctx context.Context) (key, error) {
	for !k.hasMore() {
		text, err := k.read(ctx)
		if k.unread += text; err != nil {
			return key{}, err
		}
	}
	first, length := decode(k.unread)
	k.afterReturn, k.unread = k.unread[0] == '\r', k.unread[length:]
	return first, nil
}

// decode returns the key that input starts with, and its length, which is 0 if it has not all come yet.
func decode(input string) (_ key, length int) {
	switch {
	case input == "":
		return key{}, 0
	case input[0] == escape:
		return decodeEscape(input)
	case isControl(input[0]):
		return key{name: controlName(input[0])}, 1
	}
	for length < len(input) && !isControl(input[length]) && utf8.FullRuneInString(input[length:]) {
		_, size := utf8.DecodeRuneInString(input[length:])
		length += size
	}
	return key{typed, input[:length]}, length
}

func isControl(c byte) bool { return c < ' ' || c == '\x7f' }

func controlName(c byte) string {
	switch c {
	case '\r', '\n':
		return "enter"
	case '\t':
		return "tab"
	case '\b', '\x7f':
		return "backspace"
	}
	return "C-" + strings.ToLower(string(rune(c+'@')))
}

func decodeEscape(input string) (_ key, length int) {
	if rest, isPaste := strings.CutPrefix(input, pasteStart); isPaste {
		text, after, ended := strings.Cut(rest, pasteEnd)
		if !ended {
			return key{}, 0
		}
		return key{pasted, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)}, len(input) - len(after)
	}
	switch {
	case len(input) == 1:
		return key{}, 0
	case input[1] == escape || input[1] == '\x03' || input[1] >= utf8.RuneSelf:
		return key{name: "escape"}, 1
	case isControl(input[1]):
		return key{name: "M-" + controlName(input[1])}, 2
	case input[1] != '[' && input[1] != 'O':
		return key{name: "M-" + input[1:2]}, 2
	}
	// Parameters follow, up to a final letter.
	final := 2 + strings.IndexFunc(input[2:], func(r rune) bool { return r < ' ' || r >= '@' })
	switch {
	case final < 2:
		return key{}, 0
	case isControl(input[final]) || input[final] >= utf8.RuneSelf:
		return key{name: "escape"}, final
	}
	return key{name: sequenceName(input[2 : final+1])}, final + 1
}

func sequenceName(sequence string) string {
	switch sequence {
	case "A":
		return "up"
	case "B":
		return "down"
	case "C":
		return "right"
	case "D":
		return "left"
	case "H", "1~", "7~":
		return "home"
	case "F", "4~", "8~":
		return "end"
	case "3~":
		return "delete"
	case "5~":
		return "page-up"
	case "6~":
		return "page-down"
	case "1;5C", "1;3C":
		return "M-f"
	case "1;5D", "1;3D":
		return "M-b"
	}
	return "unknown"
}
