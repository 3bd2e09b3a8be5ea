package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/upkeep"
	"github.com/millrace-sql/millrace/storage/secret"
)

// Runner runs the tasks of one table, each under the table's lock, and records them.
type Runner struct {
	Table    lake.Ref
	Settings upkeep.Settings
	// Job is the name of the maintenance, or empty for a VACUUM.
	Job     string
	History *History
	Secrets *secret.Masker
	Log     *slog.Logger
}

// Run waits for the table's lock, runs a task, and returns what that has done.
func (r *Runner) Run(ctx context.Context, task upkeep.Task, why Cause) (detail string, err error) {
	run := &Run{Table: r.Table.Name(), Job: r.Job, Task: task, Cause: why, State: Running}
	err = r.withLock(ctx, func(held context.Context, table *lake.Table) (err error) {
		run.StartedAt = time.Now()
		r.record(run)
		// The end is noted under the lock, so that no two runs seem to overlap.
		defer func() { run.FinishedAt = time.Now() }()
		run.Detail, err = upkeep.Run(held, table, task, r.Settings)
		return err
	})
	if run.StartedAt.IsZero() {
		if ctx.Err() != nil {
			return "", err
		}
		run.StartedAt = time.Now()
		run.FinishedAt = run.StartedAt
	}
	switch {
	case err == nil:
		run.State = Succeeded
	case ctx.Err() != nil:
		run.State, run.Detail = Interrupted, ""
	default:
		run.State, run.Detail = Failed, r.Secrets.Mask(sqlerr.From(err).Message)
	}
	r.record(run)
	if r.Job != "" && run.State == Failed {
		r.Log.Warn("a maintenance task has failed, and will be tried again", "task", task, "error", run.Detail)
	}
	return run.Detail, err
}

func (r *Runner) withLock(ctx context.Context, use func(held context.Context, table *lake.Table) error) (err error) {
	defer sqlerr.Recover(&err)
	table, err := r.Table.Connect(ctx, lake.Reading)
	if err != nil {
		return err
	}
	defer table.Close()
	held, unlock, err := upkeep.Lock(ctx, table)
	if err != nil {
		return err
	}
	defer unlock()
	return use(held, table)
}

// record does not fail a task, whose work stands whether or not it is listed.
func (r *Runner) record(run *Run) {
	if err := r.History.put(run); err != nil {
		r.Log.Warn("could not record a maintenance task", "table", run.Table, "task", run.Task, "error", sqlerr.From(err).Message)
	}
}
