package exec

import (
	"bytes"
	"context"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/millrace-sql/millrace/exec/job"
	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
)

const (
	// followerCommits is how far a live query may fall behind a shard, which never waits for it.
	followerCommits = 32
	// followedBytes is about the most that one of those may change.
	followedBytes = 256 << 20
)

// viewPart is some of a shard's rows, or what one commit has done to them. The first of an answer has only the round of its rows.
type viewPart struct {
	Rows    encodedRows
	Weights vector.Weights
	// IsCurrent says that the reader now has the shard as of Round. IsResting says that no other round is to be expected.
	IsCurrent, IsResting, HasWatermark bool
	Round, Watermark                   int64
}

// encodedRows travels as one buffer, since gob would allocate each row.
type encodedRows [][]byte

func (rows encodedRows) GobEncode() (data []byte, _ error) {
	for _, row := range rows {
		data = protowire.AppendBytes(data, row)
	}
	return data, nil
}

func (rows *encodedRows) GobDecode(data []byte) error {
	for data = bytes.Clone(data); len(data) > 0; {
		row, size := protowire.ConsumeBytes(data)
		if size < 0 {
			return protowire.ParseError(size)
		}
		*rows, data = append(*rows, row), data[size:]
	}
	return nil
}

// part returns one without rows for the mark's checkpoint.
func (m *shardMark) part() viewPart {
	part := viewPart{IsCurrent: true, Round: m.Position.Round}
	if m.Watermark != nil {
		part.HasWatermark, part.Watermark = true, *m.Watermark
	}
	return part
}

// followers are the live queries of one shard of a view. They last through its runs, as long as no commit passes them by.
type followers struct {
	mu     sync.Mutex
	queues map[chan viewPart]bool
	// current is for the last commit, and restores is the copy's count as of that.
	current  viewPart
	restores int
}

func (f *followers) resume(restores int, current viewPart) {
	if restores != f.restores {
		f.restores = restores
		f.cutOff()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.current = current
}

func (f *followers) publish(changes *shuffle.Changes, part viewPart) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current = part; len(f.queues) == 0 {
		return
	}
	var fits bool
	if part.Rows, part.Weights, fits = changes.Rows(followedBytes); !fits {
		f.closeQueues()
	}
	for queue := range f.queues {
		select {
		case queue <- part:
		default:
			close(queue)
			delete(f.queues, queue)
		}
	}
}

// add returns what follows the rows that the shard has now. It is closed if the follower is cut off.
func (f *followers) add() (_ <-chan viewPart, remove func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.queues == nil {
		f.queues = map[chan viewPart]bool{}
	}
	queue := make(chan viewPart, followerCommits)
	queue <- f.current
	f.queues[queue] = true
	return queue, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.queues, queue)
	}
}

func (f *followers) cutOff() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closeQueues()
}

func (f *followers) closeQueues() {
	for queue := range f.queues {
		close(queue)
	}
	clear(f.queues)
}

// roundSnapshot has a shard's rows as of a round.
type roundSnapshot struct {
	*kv.Snapshot
	round int64
}

// keepRows is called before a commit, so that a query need not wait for the other shards to commit too.
func (s *shard) keepRows() {
	s.update(func(now *shardStatus) { now.before = &roundSnapshot{s.job.member.engine.store.Snapshot(), now.round} })
}

// forgetRows is called once they have, or the run has ended.
func (s *shard) forgetRows() {
	s.update(func(now *shardStatus) {
		if now.before != nil {
			now.before.Release()
			now.before = nil
		}
	})
}

// sendRows reports false if the shard's copy is not whole, or once it can be followed no further.
func (s *shard) sendRows(ctx context.Context, request peerRequest, send func(viewPart) error) (isDone bool, _ error) {
	s.begun.raise(request.Begun, job.AtStop)
	if run := s.status().run; run != nil {
		run.wanted.raise(request.Round, job.AtRound)
	}
	if err := s.mu.Await(ctx, func() bool { return s.now.round >= request.Round || s.now.run == nil }); err != nil {
		return false, err
	}
	var snapshot *kv.Snapshot
	var first viewPart
	var later <-chan viewPart
	s.committing.Lock()
	s.update(func(now *shardStatus) {
		switch first = (viewPart{Round: now.round, IsResting: now.run == nil}); {
		case now.record == nil:
		case request.Follow:
			var remove func()
			later, remove = s.followers.add()
			context.AfterFunc(ctx, remove)
			snapshot = s.job.member.engine.store.Snapshot()
		case now.before != nil && now.before.round == request.Round:
			snapshot, first.Round = now.before.Hold(), request.Round
		default:
			snapshot = s.job.member.engine.store.Snapshot()
		}
	})
	s.committing.Unlock()
	if snapshot == nil {
		return false, nil
	}
	err := send(first)
	if err == nil {
		err = shuffle.ScanView(snapshot, s.copy.Prefix(kv.SpaceViews), shuffle.Cursor{}, func(rows [][]byte, _ shuffle.Cursor) error {
			return send(viewPart{Rows: rows})
		})
	}
	for snapshot.Release(); request.Follow && err == nil; {
		select {
		case part, ok := <-later:
			if !ok {
				return false, nil
			}
			err = send(part)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err == nil, err
}
