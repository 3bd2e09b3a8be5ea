package shell

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/lineedit"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/terminal"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// keyboard reads what is typed at the process's terminal.
type keyboard struct {
	stdout io.Writer
	in     input
	// editor is nil on a terminal that cannot move its cursor. Its driver then does the editing, and no history is kept.
	editor      *lineedit.Editor
	historyPath string // empty if there is nowhere to keep it
	entry       string
}

// newlineSymbol stands for the line ends of an entry, which takes one line of the history file.
const newlineSymbol = "␤"

func (s *Shell) openKeyboard() *keyboard {
	k := &keyboard{stdout: s.stdout, in: input{read: blocksOf(os.Stdin)}, historyPath: os.Getenv("MILLRACE_HISTORY")}
	if !s.Screen.CanDraw() {
		return k
	}
	k.editor = lineedit.New(k.in.next, os.Stdout, s.Screen.Size)
	if home, err := os.UserHomeDir(); err == nil {
		k.historyPath = cmp.Or(k.historyPath, filepath.Join(home, ".millrace_history"))
	}
	history, _ := os.ReadFile(k.historyPath) // there is none at first
	for entry := range strings.Lines(string(history)) {
		k.editor.History.Add(strings.ReplaceAll(strings.TrimSuffix(entry, "\n"), newlineSymbol, "\n"))
	}
	return k
}

// read returns one or more lines with their ends, or context.Canceled for Ctrl-C.
func (k *keyboard) read(ctx context.Context, language lineedit.Language) (string, error) {
	if k.editor == nil {
		fmt.Fprint(k.stdout, language.Prompts("")[0])
		line, err := k.in.next(ctx)
		if ctx.Err() != nil {
			fmt.Fprintln(k.stdout)
		}
		return line, err
	}
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	k.editor.Suspend = func() {
		// A terminal that has gone fails the next read.
		_ = term.Restore(fd, before)
		terminal.Suspend()
		_, _ = term.MakeRaw(fd)
	}
	text, err := k.editor.Read(ctx, language)
	if err = cmp.Or(err, term.Restore(fd, before)); err != nil {
		return "", err
	}
	return text + "\n", nil
}

// discardTypedAhead drops the keys that were read before a Ctrl-C, as the terminal's driver does with those that were not.
func (k *keyboard) discardTypedAhead() {
	if k.editor != nil {
		k.editor.DiscardKeys()
	}
}

// setCommand matches a \set up to the end of its line. Its groups are the name and the value.
var setCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\set[ \t]+(\S+)[ \t]+(.+)`) })

// withoutSecrets masks the secrets of statements, and the values of variables whose names are those of secrets.
func withoutSecrets(entry string) string {
	return setCommand().ReplaceAllStringFunc(sqlerr.Redact(entry), func(command string) string {
		if match := setCommand().FindStringSubmatch(command); sqlerr.IsSecretOption(match[1]) {
			return strings.TrimSuffix(command, match[2]) + strings.Repeat("*", len(match[2]))
		}
		return command
	})
}

// endEntry makes the text of entry one entry of the history. Other shells may be adding to the file as well.
func (k *keyboard) endEntry() error {
	entry, path := strings.TrimRight(k.entry, "\n"), k.historyPath
	if k.entry = ""; k.editor == nil || !k.editor.History.Add(entry) || path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.WriteString(strings.ReplaceAll(withoutSecrets(entry), "\n", newlineSymbol) + "\n")
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		k.historyPath = "" // one warning is enough
	}
	return err
}
