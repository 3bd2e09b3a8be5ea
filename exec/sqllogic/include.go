package sqllogic

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-sql/millrace/sql/parser"
)

func (r *runner) include(ctx context.Context, pattern string) error {
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		return cmp.Or(err, fmt.Errorf("no script matches %s", pattern))
	}
	for _, path := range paths {
		if err := r.runScript(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

// readSQL returns each statement of a file of plain SQL as a record that must succeed.
func (r *runner) readSQL(path string) (records []*record, _ error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	splitter := parser.NewSplitter(path, func(name string) (string, bool) {
		value, ok := r.variables[name]
		return value, ok
	})
	splitter.Feed(string(text))
	splitter.Close()
	for piece, ok := splitter.Next(); ok; piece, ok = splitter.Next() {
		line := piece.Source.LinesBefore + 1
		if piece.Command {
			return nil, fmt.Errorf("%s:%d: a test cannot run the backslash command %s", path, line, piece.Source.Text)
		}
		records = append(records, &record{
			path: path, line: line, kind: "statement", argument: "ok", body: strings.Split(piece.Source.Text, "\n"), attempts: 1, verbatim: true,
		})
	}
	return records, nil
}
