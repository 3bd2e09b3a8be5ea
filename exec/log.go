package exec

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Logger returns Config.Logger with floods summarized, for what runs beside the engine.
func (e *Engine) Logger() *slog.Logger { return e.config.Logger }

// EventLevel is the level of the lines that tell of start-up, recovery, the states of jobs and shutdown.
func (c Config) EventLevel() slog.Level {
	if c.IsService {
		return slog.LevelInfo
	}
	return slog.LevelDebug
}

// tell logs an event that has taken the time since began.
func (e *Engine) tell(event string, began time.Time, args ...any) {
	e.config.Logger.Log(context.Background(), e.config.EventLevel(), event, append(args, "duration", time.Since(began).Round(time.Millisecond))...)
}

// log returns the log for what concerns the statement.
func (s *statement) log() *slog.Logger {
	log := s.session.engine.config.Logger
	if s.job != nil {
		log = log.With(logging.Query, s.name)
	}
	return log.With(logging.QueryID, s.id)
}

// connectorLog returns the log for the statement's connectors.
func (s *statement) connectorLog() *slog.Logger { return s.secrets.Logger(s.log()) }

// Log implements job.Runner.
func (r jobRunner) Log() *slog.Logger { return r.statement.connectorLog() }

// blame returns the outcome of a job's dataflow, with the operator that has failed if that is known.
func (f *flow) blame(err error) error {
	failure, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		return err
	}
	blamed := *failure
	if blamed.Blame.Operator, blamed.Blame.OperatorID = f.meters.Culprit(failure); blamed.Blame.Operator == "" {
		return err
	}
	return &blamed
}
