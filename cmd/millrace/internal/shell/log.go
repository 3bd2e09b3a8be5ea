package shell

import (
	"context"
	"log/slog"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/sql/parser/synopsis"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func logNotice(log *slog.Logger, n exec.Notice) {
	level := slog.LevelInfo
	if n.Severity == "WARNING" {
		level = slog.LevelWarn
	}
	log.Log(context.Background(), level, n.Message)
}

// LogError is Report for a standard error that holds nothing but the log.
func LogError(log *slog.Logger, message string, err error) {
	e := *sqlerr.From(err)
	e.Message = synopsis.Refusal(&e)
	var args []any
	if e.Pos.IsValid() {
		line, column := e.Pos.LineColumn()
		args = append(args, "file", e.Pos.Source.Name, "line", line, "column", column)
	}
	if e.Hint != "" {
		args = append(args, "hint", e.Hint)
	}
	logging.WithError(log, &e).Error(message, args...)
}
