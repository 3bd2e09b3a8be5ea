package shell

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// copyClient is the shell's end of a COPY.
type copyClient struct {
	in  io.Reader
	out io.Writer
}

func (c copyClient) CopyIn([]types.Field) (io.Reader, error)  { return c.in, nil }
func (c copyClient) CopyOut([]types.Field) (io.Writer, error) { return c.out, nil }

// script is where the statements that are being run come from, and so the data of a COPY FROM STDIN.
type script struct {
	name     string
	splitter *parser.Splitter
	// more returns further text.
	more func(context.Context) (string, error)
	// isArgument says that the text is that of a -c.
	isArgument bool
}

// copy runs a COPY. Unless fromProcess is set, STDIN is what follows the statement.
func (s *Shell) copy(ctx context.Context, statement *ast.Copy, fromProcess bool) (err error) {
	out, _ := s.openOutput(false) // without a pager, there is nothing to finish
	client := copyClient{out: out}
	if !statement.ReadsClient() || s.depth > 0 {
		defer s.showProgress()()
	}
	if statement.ReadsClient() {
		data, finish := s.openData(ctx, fromProcess)
		defer func() { err = cmp.Or(err, finish()) }()
		client.in = data
	}
	tag, err := s.session.Copy(ctx, statement, client)
	if err == nil && !statement.WritesClient() {
		s.confirmResult(tag)
	}
	return err
}

// openData returns the data of a COPY FROM STDIN. finish passes over what has not been read, so that it is not taken for statements.
func (s *Shell) openData(ctx context.Context, fromProcess bool) (_ io.Reader, finish func() error) {
	from := s.script
	data := &copyData{more: from.more}
	data.ctx, data.cancel = context.WithCancel(ctx)
	// The rest of the statement's own line is not data.
	unscanned := from.splitter.TakeRest()
	sameLine, text, _ := strings.Cut(unscanned, "\n")
	if s.Stdin != nil && (fromProcess || from.isArgument && !strings.Contains("\n"+text, "\n"+endOfData)) {
		from.splitter.PutBack(unscanned, 0)
		data.text, data.more, data.mayBeBinary = s.unreadStdin, s.stdinInput().next, true
		return data, func() error {
			err := data.close(!s.stopOnError)
			s.unreadStdin = data.text
			return err
		}
	}
	if data.text, data.inStatementLine = text, s.depth > 0 && !strings.Contains(unscanned, "\n"); s.depth == 0 {
		s.confirm("Enter the data, and then \\. on a line by itself.")
	}
	return data, func() error {
		err := data.close(true)
		from.splitter.PutBack(sameLine+data.sameLine+"\n"+data.text, data.lines)
		return err
	}
}

func (s *Shell) stdinInput() *input {
	if s.stdin == nil {
		s.stdin = &input{read: blocksOf(s.Stdin)}
	}
	return s.stdin
}

// clientTarget matches what follows the table or the query of a \copy, whose file need not be in quotes.
var clientTarget = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^\s*\b(?:from|to)\s+('(?:[^']|'')*'|[^\s;']+)`)
})

// clientCopy runs \copy, as the COPY that does the same.
func (s *Shell) clientCopy(ctx context.Context, arguments string) error {
	var head, target, tail string
	if at := parser.CopyDirection(arguments); at >= 0 {
		if match := clientTarget().FindStringSubmatchIndex(arguments[at:]); match != nil {
			start, end := at+match[2], at+match[3]
			head, target, tail = "COPY "+arguments[:start], arguments[start:end], arguments[end:]
			arguments = arguments[:start] + copyTarget(target) + tail
		}
	}
	statements, err := s.session.Parse(&sqlerr.Source{Text: "COPY " + arguments})
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, `\copy takes all the rest of its line`)
	}
	statement := statements[0].(*ast.Copy)
	if statement.Path != nil && target != "" && !s.session.SharesFiles() {
		return s.copyThroughClient(ctx, statement, head, tail)
	}
	return s.copy(ctx, statement, strings.EqualFold(target, "pstdin"))
}

// copyTarget returns the target of a \copy as SQL.
func copyTarget(target string) string {
	switch word := strings.ToLower(target); word {
	case "stdin", "stdout", "pstdin", "pstdout":
		return strings.TrimPrefix(word, "p")
	case "program":
		return word
	}
	if target[0] == '\'' {
		target = strings.ReplaceAll(target[1:len(target)-1], "''", "'")
	}
	return quoteText(expandHome(target))
}
