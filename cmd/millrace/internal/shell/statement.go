package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func (s *Shell) runStatements(ctx context.Context, source *sqlerr.Source) error {
	s.lastStatement = *source
	if s.timing {
		defer func(start time.Time) {
			s.remark(s.stdout, fmt.Sprintf("Time: %.3f ms", float64(time.Since(start))/float64(time.Millisecond)))
		}(time.Now())
	}
	statements, err := s.session.Parse(source)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if err := s.execute(ctx, s.Style, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shell) execute(ctx context.Context, style output.Style, statement ast.Statement) error {
	if copied, ok := statement.(*ast.Copy); ok {
		return s.copy(ctx, copied, false)
	}
	query, isLive := statement.(*ast.QueryStatement)
	isLive = isLive && query.Emit != ast.EmitOnce
	stopProgress := s.showProgress()
	defer stopProgress()
	result, err := s.session.Execute(ctx, statement)
	if err != nil {
		return err
	}
	if result.Rows != nil {
		defer result.Rows.Close()
	}
	if result.Columns == nil {
		s.confirmResult(result.Tag)
		return nil
	}
	if isLive && s.drawsInPlace(style) {
		stopProgress()
		return s.drawLive(style, query, result)
	}
	if s.resultsAreOnTerminal() {
		style.Width, _ = s.Screen.Size()
	}
	out, finish := s.openOutput(style.Pager && !isLive)
	return finish(printRows(output.NewTable(out, style, result.Columns, s.session.Zone(), isLive), result.Rows))
}

func printRows(table *output.Table, rows Rows) error {
	for {
		if !rows.Ready() {
			if err := table.Flush(); err != nil {
				return err
			}
		}
		batch, err := rows.Next()
		switch {
		case errors.Is(err, io.EOF):
			return table.Finish()
		case err != nil:
			return cmp.Or(table.Abandon(), err)
		}
		if err := table.Write(batch); err != nil {
			return err
		}
	}
}

// confirm says what has been done, unless the shell is quiet.
func (s *Shell) confirm(line string) {
	if !s.Quiet {
		s.remark(s.stdout, line)
	}
}

// confirmResult is confirm for the tag of a statement, which goes where its rows would.
func (s *Shell) confirmResult(tag string) {
	if !s.Quiet {
		s.remark(s.results(), tag)
	}
}

// remark prints a line beside the rows, as psql does, except among JSON lines, which it would spoil.
func (s *Shell) remark(out io.Writer, line string) {
	if s.Style.Format == output.JSON {
		out = s.stderr
	}
	fmt.Fprintln(out, line)
}
