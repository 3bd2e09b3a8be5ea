package lineedit

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
)

// semicolons is a language whose entries end in one.
type semicolons struct{}

func (semicolons) Prompts(text string) []string {
	return slices.Repeat([]string{"> "}, strings.Count(text, "\n")+1)
}
func (semicolons) Colors(text string) []Span { return []Span{{0, len(text) / 2, "31"}} }
func (semicolons) IsWhole(text string) bool  { return strings.HasSuffix(text, ";") }
func (semicolons) Complete(text string, cursor int) (int, []string) {
	start := strings.LastIndexAny(text[:cursor], " \n") + 1
	return start, slices.DeleteFunc([]string{"order", "orders", "select"}, func(word string) bool { return !strings.HasPrefix(word, text[start:cursor]) })
}

// typing returns an editor to which keys come in pieces of the given size.
func typing(keys string, size int, out io.Writer, width, height int) *Editor {
	return New(func(context.Context) (piece string, _ error) {
		if keys == "" {
			return "", io.EOF
		}
		n := min(size, len(keys))
		piece, keys = keys[:n], keys[n:]
		return piece, nil
	}, out, func() (int, int) { return width, height })
}

func TestKeys(t *testing.T) {
	const up, down, left = "\x1b[A", "\x1b[B", "\x1bOD"
	for keys, want := range map[string]string{
		"a\r\nb;":                          "a\nb;",
		"ae\u0301👩\u200d👧\x7f\x7f;":        "a;",
		"日本;" + left + left + "x":          "日x本;",
		"b;\x01a\x1b[3~":                   "a;",
		"one two\x17\x17\x19 \x19;":        "one two one two;",
		"a.b c\x1bb\x1bb\x1bd\x0b;":        "a.;",
		"ab\x14;":                          "ba;",
		"a;\x15\x1f":                       "a;",
		"abc\rd" + up + "x" + down + ";":   "axbc\nd;",
		"a;" + left + "\x1b\r":             "a\n;",
		"\x1b[200~a;\r\n\t\x03b;\x1b[201~": "a;\n\t\x03b;",
		"se\t ord\t;":                      "select order;",
		up + up:                            "last\nentry;",
		"\x10\x10\x10":                     "First entry;",
		"draft;\x10\x0e":                   "draft;",
		"\x12entry\x12":                    "First entry;",
		"\x12firsx\x7f\x05\x02!":           "First entry!;",
		"draft;\x12last\x07":               "draft;",
		"\x1b[15~\x1b[1;2Pa;":              "a;",
	} {
		for _, size := range []int{1, 1000} {
			editor := typing(keys+"\r", size, io.Discard, 80, 24)
			editor.History.Add("First entry;")
			editor.History.Add("last\nentry;")
			if got, err := editor.Read(t.Context(), semicolons{}); got != want || err != nil {
				t.Errorf("%q in pieces of %d: got %q, %v; want %q", keys, size, got, err, want)
			}
		}
	}
}

func TestKeysTypedAheadAreKept(t *testing.T) {
	editor := typing("a;\rdropped\x03se\tx;\r\x04", 1000, io.Discard, 80, 24)
	for _, want := range []struct {
		text string
		err  error
	}{{"a;", nil}, {"", context.Canceled}, {"se\tx;", nil}, {"", io.EOF}} {
		if text, err := editor.Read(t.Context(), semicolons{}); text != want.text || !errors.Is(err, want.err) {
			t.Errorf("got %q, %v; want %v", text, err, want)
		}
	}
}

// emulator is a terminal that knows what the editor writes.
type emulator struct {
	rows          [][]string
	at            place
	width, height int
	top           int // rows before it have scrolled away
}

var sequence = regexp.MustCompile(`^\x1b\[\??(\d*)(.)`)

func (e *emulator) Write(p []byte) (int, error) {
	for text := string(p); text != ""; {
		if match := sequence.FindStringSubmatch(text); match != nil {
			count, _ := strconv.Atoi(match[1])
			e.obey(match[2], count)
			text = text[len(match[0]):]
			continue
		}
		character, rest, width, _ := uniseg.FirstGraphemeClusterInString(text, -1)
		switch text = rest; {
		case character == "\r":
			e.at.column = 0
			continue
		case character == "\r\n", e.at.column+width > e.width:
			e.at = place{row: e.at.row + 1}
		}
		for len(e.rows) <= e.at.row {
			e.rows = append(e.rows, make([]string, e.width))
		}
		if e.top = max(e.top, len(e.rows)-e.height); width > 0 {
			clear(e.rows[e.at.row][e.at.column:][:width])
			e.rows[e.at.row][e.at.column] = character
			e.at.column += width
		}
	}
	return len(p), nil
}

func (e *emulator) obey(command string, count int) {
	switch command {
	case "A":
		e.at.row = max(e.top, e.at.row-count)
	case "B":
		e.at.row = min(len(e.rows)-1, e.at.row+count)
	case "C":
		e.at.column += count
	case "D":
		e.at.column -= count
	case "J":
		clear(e.rows[e.at.row][e.at.column:])
		for _, row := range e.rows[e.at.row+1:] {
			clear(row)
		}
	}
}

func (e *emulator) String() (text string) {
	for _, row := range e.rows {
		text += strings.TrimRight(strings.Join(row, ""), " ") + "\n"
	}
	return strings.TrimRight(text, "\n")
}

func TestEditingLeavesOnlyTheEntryOnTheScreen(t *testing.T) {
	keys := []string{"a", "word ", "o", "日本", "\t", "\x1b\r", "\x7f", "\x02", "\x02", "\x01", "\x05", "\x0b", "\x17", "\x19", "\x1b[A", "\x1b[B", "\x1f"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		width, height, typed := 5+random.IntN(12), 3+random.IntN(8), ""
		for range 60 {
			typed += keys[random.IntN(len(keys))]
		}
		edited, pasted := &emulator{width: width, height: height}, &emulator{width: width, height: height}
		text, err := typing(typed+strings.Repeat("\x1b[B", 200)+"\x05;\r", 1, edited, width, height).Read(t.Context(), semicolons{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := typing(pasteStart+text+pasteEnd+"\r", 1<<20, pasted, width, height).Read(t.Context(), semicolons{}); err != nil {
			t.Fatal(err)
		}
		if edited.String() != pasted.String() {
			t.Fatalf("seed %d: the screen shows\n%s\nand not\n%s", seed, edited, pasted)
		}
	}
}

func FuzzKeys(f *testing.F) {
	f.Add("a\x1b[200~\xff\x1b[201~\x12\xe6\x07\x14\x1b\x1b[", uint8(3))
	f.Fuzz(func(t *testing.T, keys string, size uint8) {
		text, err := typing(keys, int(size)+1, io.Discard, 2+int(size), 2).Read(t.Context(), semicolons{})
		if err == nil && !strings.HasSuffix(text, ";") {
			t.Errorf("%q was taken for a whole entry", text)
		}
	})
}
