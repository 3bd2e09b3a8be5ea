package job

import (
	"cmp"
	"context"

	"github.com/millrace-sql/millrace/exec/logging"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/state"
)

// inspect gives look the plan and the stored state of a job that has no run.
func (j *Job) inspect(ctx context.Context, look func(Pipeline, state.Reader) error) (isPlanned bool, err error) {
	defer sqlerr.Recover(&err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pipeline, err := j.runner.Plan(ctx, j.Record())
	if err != nil {
		return false, err
	}
	defer pipeline.Close()
	stored, err := state.OpenJob(j.supervisor.Store, j.checkpoint().Storage)
	if err != nil {
		return true, err
	}
	defer func() { err = cmp.Or(err, stored.Close()) }()
	return true, look(pipeline, stored)
}

// show lists the operators and sources of a stored job, for as long as no run has. Whatever keeps it from that, a run would report.
func (j *Job) show(ctx context.Context) {
	if j.isShown.Swap(true) {
		return
	}
	err := j.runner.Pin(j.Record())
	if err == nil {
		_, err = j.inspect(ctx, Pipeline.Show)
	}
	if err != nil {
		logging.WithError(j.log(), j.runner.Mask(err)).Debug("could not list the operators of a job")
	}
}
