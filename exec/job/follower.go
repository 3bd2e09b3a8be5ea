package job

import (
	"cmp"
	"context"

	"github.com/millrace-sql/millrace/storage/catalog"
)

// Follower is the Output of a maintenance. Its input tells of what sinks have published, and it acts on that beside the flow.
type Follower interface {
	// Work does what falls due, until ctx ends.
	Work(ctx context.Context)
	// Settle returns when all that is due now has been tried, or has to wait its turn. isIdle says that nothing has to.
	Settle(ctx context.Context) (isIdle bool, _ error)
	// Drain returns when all that is due now has been tried.
	Drain(ctx context.Context) error
	// Leader returns the ID of the job whose output it follows alone, or zero.
	Leader() uint64
	// End ends the input of a follower that has a leader.
	End()
}

func (j *Job) isFollower() bool { return j.Record().Kind == catalog.KindMaintenance }

// startFollowing sets a Follower to work until ctx ends. wait returns when it has stopped.
func (r *run) startFollowing(ctx context.Context) (wait func()) {
	follower, ok := r.output.(Follower)
	if !ok || r.flow.OnlyReplay {
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		select {
		case <-r.job.admitted:
		case <-ctx.Done():
			return
		}
		led := make(chan struct{})
		go func() {
			defer close(led)
			r.followLeader(ctx, follower)
		}()
		follower.Work(ctx)
		<-led
	}()
	return func() { <-stopped }
}

// followLeader has the run look at its input whenever its leader has published, and end after that has. It stops only with the run.
func (r *run) followLeader(ctx context.Context, follower Follower) {
	s := r.job.supervisor
	leader := s.Job(follower.Leader())
	for seen := uint64(0); leader != nil; {
		var state State
		err := s.mu.Await(ctx, func() bool {
			before := seen
			seen = leader.published
			state, _ = leader.state()
			return seen != before || state == Finished
		})
		if err != nil || r.takeInAll(ctx) != nil {
			return
		}
		if state == Finished {
			if follower.Drain(ctx) == nil && ctx.Err() == nil {
				follower.End()
			}
			return
		}
	}
}

// settle returns when the run's Follower has seen all that has been published, and has done what it can about it.
func (r *run) settle(ctx context.Context) error {
	follower := r.output.(Follower)
	var leaderState State
	if leader := r.job.supervisor.Job(follower.Leader()); leader != nil {
		leaderState, _ = leader.State()
	}
	if err := r.takeInAll(ctx); err != nil {
		return err
	}
	whileRunning, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-r.stopped:
			cancel()
		case <-whileRunning.Done():
		}
	}()
	isIdle, err := follower.Settle(whileRunning)
	if err != nil || whileRunning.Err() != nil {
		return cmp.Or(ctx.Err(), errRunEnded)
	}
	if isIdle && leaderState == Finished {
		follower.End()
		return r.reach(ctx, afterAll)
	}
	return nil
}
