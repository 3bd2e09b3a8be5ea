package exec

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/exec/epoch"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/cluster"
)

const (
	// ownerPoll is how often a shard that is not ready is asked for again.
	ownerPoll = 50 * time.Millisecond
	// ownerPatience is how long, beyond the cluster's timeout, a shard may be without an owner that can run it.
	ownerPatience = 30 * time.Second
)

// peerRequest asks a server for one of three things. Fields may be added, but none may change its meaning.
type peerRequest struct {
	// Table asks for the server's own rows of a system table.
	Table string

	Job    uint64
	Shards []int
	// Rows asks for those of the view's one shard, as of Round if it still has that or else of a later one, and Follow for their changes too, without end.
	Rows, Follow bool
	Round        int64
	// Begun is a round that some shard has committed. One that was paused before it is to finish it.
	Begun int64
	// Otherwise, the server says which of the shards have reached Generation, after flushing them if Flush is set.
	Generation int
	Flush      bool
}

// peerReply is a part of an answer.
type peerReply struct {
	Columns []string
	Table   [][]types.Datum
	View    *viewPart
	// Done has the shards that are done with. Fault, unless it is nil, is what keeps another from that.
	Done  []int
	Fault *catalog.Failure
}

func (m *member) answer(ctx context.Context, request peerRequest, send func(peerReply) error) (err error) {
	defer sqlerr.Recover(&err)
	if !m.engine.hold() {
		return sqlerr.New(sqlerr.ConnectionFailure, "server %s is leaving", m.Self.Name)
	}
	defer m.engine.running.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	if request.Table != "" {
		return m.sendTable(request.Table, send)
	}
	var shards []*shard
	if j := m.job(request.Job); j != nil {
		shards = slices.DeleteFunc(j.ownShards(), func(s *shard) bool { return !slices.Contains(request.Shards, s.number) })
	}
	if request.Flush && len(shards) < len(request.Shards) {
		return send(peerReply{})
	}
	var mu sync.Mutex
	var reply peerReply
	var answers errgroup.Group
	for _, s := range shards {
		answers.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			isDone, err := s.answer(ctx, request, send)
			mu.Lock()
			defer mu.Unlock()
			if fault := s.status().fault; isDone {
				reply.Done = append(reply.Done, s.number)
			} else if fault != nil {
				reply.Fault = new(catalog.FailureOf(fault))
			}
			if !isDone && request.Flush {
				cancel() // the others would wait for its round
			}
			return err
		})
	}
	if err := answers.Wait(); err != nil {
		return err
	}
	return send(reply)
}

func (s *shard) answer(ctx context.Context, request peerRequest, send func(peerReply) error) (isDone bool, _ error) {
	if request.Rows {
		return s.sendRows(ctx, request, func(part viewPart) error { return send(peerReply{View: &part}) })
	}
	now := s.status()
	if now.record == nil || now.record.Job.Spread.Generation < request.Generation {
		return false, nil
	}
	return !request.Flush || now.run != nil && now.run.flush(ctx) == nil, nil
}

// onEveryShard returns when each shard of a job has taken up the generation of record and, if flush is set, has been flushed.
func (m *member) onEveryShard(ctx context.Context, record *catalog.Relation, flush bool) error {
	request := peerRequest{Job: record.JobID(), Generation: record.Job.Spread.Generation, Flush: flush}
	for shard := range record.Job.Spread.Shards {
		request.Shards = append(request.Shards, shard)
	}
	return m.askOwners(ctx, record, request, nil)
}

// askOwners repeats a request until the owners of its shards are done with each. rows gets what a request for rows gives.
func (m *member) askOwners(ctx context.Context, record *catalog.Relation, request peerRequest, rows func(*viewPart) error) error {
	var broken error // why an answer that had begun has ended
	for untroubled := time.Now(); ; {
		j := m.job(record.JobID())
		if j == nil {
			return epoch.Dropped(record)
		}
		if spread := j.Record().Job.Spread; spread.Failure != nil && (request.Flush || request.Rows) {
			return spread.Failure.Err()
		} else if spread.Paused && request.Flush {
			return nil
		} else if broken != nil {
			return broken
		}
		hasRows, began := false, time.Now()
		done, trouble := m.askOnce(ctx, j, request, func(part *viewPart) error {
			hasRows = hasRows || part.Rows != nil || !request.Follow
			return rows(part)
		})
		request.Shards = slices.DeleteFunc(slices.Clone(request.Shards), func(shard int) bool { return slices.Contains(done, shard) })
		switch {
		case len(request.Shards) == 0:
			return nil
		case hasRows:
			broken = sqlerr.New(sqlerr.ConnectionFailure, "shard %d of %s has stopped answering the query", request.Shards[0], record).WithHint("Run the query again.")
			if trouble != nil {
				broken = sqlerr.From(broken).WithDetail("%s", sqlerr.From(trouble).Message)
			}
			_, _ = m.log.CatchUp(ctx) // a drop or a failure explains it better
		case trouble == nil, time.Since(began) > m.Timeout+ownerPatience:
			untroubled = time.Now() // its state is being restored, or it was at work
		case time.Since(untroubled) > m.Timeout+ownerPatience:
			return trouble
		}
		if err := wait.Sleep(ctx, ownerPoll); err != nil {
			return err
		}
	}
}

func (m *member) askOnce(ctx context.Context, j *clusterJob, request peerRequest, rows func(*viewPart) error) (done []int, trouble error) {
	owners, trouble := j.Owners(ctx)
	byOwner := map[cluster.Node][]int{}
	for _, shard := range request.Shards {
		if owner, ok := owners[shard]; ok {
			byOwner[owner] = append(byOwner[owner], shard)
		} else if trouble == nil {
			trouble = sqlerr.New(sqlerr.UnableToConnect, "no server has shard %d of %s", shard, j.Record())
		}
	}
	if request.Flush && trouble != nil {
		return nil, trouble
	}
	// A flush waits for every shard, so it is given up at the first that is not ready.
	errNotReady := errors.New("not ready")
	var mu sync.Mutex
	asks, together := errgroup.WithContext(ctx)
	if request.Flush {
		ctx = together
	}
	for owner, shards := range byOwner {
		request := request
		request.Shards = shards
		asks.Go(func() error {
			return cluster.Ask(ctx, m.Cluster, owner, request, func(reply peerReply) error {
				if reply.View != nil {
					return rows(reply.View)
				}
				mu.Lock()
				defer mu.Unlock()
				if done = append(done, reply.Done...); reply.Fault != nil {
					return reply.Fault.Err()
				} else if request.Flush && len(reply.Done) < len(shards) {
					return errNotReady
				}
				return nil
			})
		})
	}
	if failure := asks.Wait(); !errors.Is(failure, errNotReady) {
		trouble = cmp.Or(failure, trouble)
	}
	return done, trouble
}

// flush is FLUSH.
func (m *member) flush(ctx context.Context) error {
	jobs := m.allJobs()
	failures := make([]error, len(jobs))
	flushed := make([]chan struct{}, len(jobs))
	var flushes sync.WaitGroup
	for i, j := range jobs {
		flushed[i] = make(chan struct{})
		flushes.Go(func() {
			defer close(flushed[i])
			record := j.Record()
			// A view was created before the jobs that it feeds.
			for k, earlier := range jobs[:i] {
				if _, reads := record.Job.Spread.Inputs[earlier.statement.name]; reads {
					<-flushed[k]
				}
			}
			failures[i] = m.onEveryShard(ctx, record, true)
			if m.job(record.JobID()) == nil && !errors.Is(context.Cause(m.ctx), errClosed) {
				failures[i] = nil // it has been dropped
			}
		})
	}
	flushes.Wait()
	return cmp.Or(failures...)
}
