package job

import (
	"context"
	"log/slog"
	"time"

	"github.com/millrace-sql/millrace/exec/logging"
)

func (j *Job) log() *slog.Logger { return j.runner.Log() }

func (j *Job) warn(message string, cause error, args ...any) {
	logging.WithError(j.log(), cause).Warn(message, args...)
}

// tell logs an event in the life of a job that is in the catalog, with its state and its checkpoint.
func (j *Job) tell(event string) {
	s := j.supervisor
	s.mu.Lock()
	state, _ := j.state()
	isListed, kind, last := j.isListed, j.record.Kind, j.last
	s.mu.Unlock()
	if !isListed {
		return
	}
	args := []any{"kind", string(kind), "state", string(state), "checkpoint", last.Number}
	if last.Number > 0 {
		args = append(args, "checkpoint_reason", string(last.Reason), "checkpoint_age", time.Since(last.TakenAt).Round(time.Millisecond))
	}
	j.log().Log(context.Background(), s.EventLevel, event, args...)
}

// tellRecovery says where a stored job goes on from, or that it does not.
func (j *Job) tellRecovery() {
	switch state, _ := j.State(); {
	case state != Running:
		j.tell("a job stays as it was left")
	case j.checkpoint().Number == 0:
		j.tell("a job starts again, as it has no checkpoint")
	default:
		j.tell("a job resumes from its checkpoint")
	}
}

// tellShutdown says whether a job, which was at the checkpoint before, has stopped in order.
func (j *Job) tellShutdown(before checkpoint) {
	if last := j.checkpoint(); last.Number > before.Number && (last.Reason == AtStop || last.Reason == atEnd) {
		j.tell("a job has stopped for the shutdown")
	} else {
		j.tell("a job has stopped for the shutdown, but could not take a checkpoint")
	}
}
