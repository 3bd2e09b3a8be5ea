package exec

import (
	"context"
	"sync"

	"github.com/millrace-sql/millrace/exec/shuffle"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/kv"
)

// followerCommits is how far a live query may fall behind a shard, which never waits for it.
const followerCommits = 32

// viewPart is some of a shard's rows, or what one commit has done to them.
type viewPart struct {
	// Rows are encoded.
	Rows    [][]byte
	Weights vector.Weights
	// IsCurrent says that the reader now has the shard as of a commit.
	IsCurrent, HasWatermark bool
	Watermark               int64
}

// followers are the live queries of one shard of a view. They last through its runs, as long as no commit passes them by.
type followers struct {
	mu     sync.Mutex
	queues map[chan viewPart]bool
	// current has the watermark of the last commit, and restores is the copy's count as of that.
	current  viewPart
	restores int
}

func (f *followers) resume(restores int, watermark *int64) {
	if restores != f.restores {
		f.restores = restores
		f.cutOff()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.noteWatermark(watermark)
}

func (f *followers) noteWatermark(watermark *int64) {
	if f.current.IsCurrent = true; watermark != nil {
		f.current.HasWatermark, f.current.Watermark = true, *watermark
	}
}

func (f *followers) publish(changes *shuffle.Changes, watermark *int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.noteWatermark(watermark); len(f.queues) == 0 {
		return
	}
	part := f.current
	part.Rows, part.Weights = changes.Rows()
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
	for queue := range f.queues {
		close(queue)
	}
	clear(f.queues)
}

// sendRows reports false if the shard's copy is not whole, or once it can be followed no further.
func (s *shard) sendRows(ctx context.Context, follows bool, send func(viewPart) error) (isDone bool, _ error) {
	var snapshot *kv.Snapshot
	var later <-chan viewPart
	s.committing.Lock()
	s.update(func(now *shardStatus) {
		if now.record != nil {
			snapshot = s.job.member.engine.store.Snapshot()
		}
		if now.record != nil && follows {
			var remove func()
			later, remove = s.followers.add()
			context.AfterFunc(ctx, remove)
		}
	})
	s.committing.Unlock()
	if snapshot == nil {
		return false, nil
	}
	err := shuffle.ScanView(snapshot, s.copy.Prefix(kv.SpaceViews), shuffle.Cursor{}, func(rows [][]byte, _ shuffle.Cursor) error {
		return send(viewPart{Rows: rows})
	})
	for snapshot.Release(); follows && err == nil; {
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
