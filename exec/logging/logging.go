// Package logging has what all of an engine's log lines share: the keys that say what a line
// is about, and the summary that takes the place of a flood.
package logging

import (
	"log/slog"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The keys that say what a line is about.
const (
	// Query is the name of a job. Other statements go by QueryID alone, since their text may hold data.
	Query      = "query"
	QueryID    = "query_id"
	Operator   = "operator"
	OperatorID = "operator_id"
	Function   = "function"
	Revision   = "revision"
	SQLState   = "sqlstate"
)

// WithError returns log with an error's code and message, and what is to blame for it. Its detail may hold data, and stays out.
func WithError(log *slog.Logger, err error) *slog.Logger {
	e := sqlerr.From(err)
	return WithBlame(log, e.Blame).With(SQLState, string(e.Code), "error", e.Message)
}

// WithBlame returns log with the operator and the function that are at fault, where they are known.
func WithBlame(log *slog.Logger, blame sqlerr.Blame) *slog.Logger {
	if blame.Operator != "" {
		log = log.With(Operator, blame.Operator, OperatorID, blame.OperatorID)
	}
	if blame.Function != "" {
		log = log.With(Function, blame.Function, Revision, blame.Revision)
	}
	return log
}
