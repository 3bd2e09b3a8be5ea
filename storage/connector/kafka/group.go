package kafka

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const (
	// recommitInterval keeps the offsets of a quiet topic from expiring, and mends a commit that failed.
	recommitInterval = time.Minute
	// lastCommitWait is how long the commit of a job's last checkpoint may hold up its stop.
	lastCommitWait = time.Second
)

// groupCommitter copies a job's positions to a consumer group, for tools that show lag. Nothing reads them back.
type groupCommitter struct {
	cluster cluster
	group   string
	log     *slog.Logger

	mu       sync.Mutex
	offsets  map[int32]kadm.Offset
	isClosed bool

	isFailing atomic.Bool

	due, stop, done chan struct{}
	cancel          func()
}

func newGroupCommitter(s *source, c *client, job string) *groupCommitter {
	ctx, cancel := context.WithCancel(context.Background())
	g := &groupCommitter{
		cluster: s.cluster, group: cmp.Or(s.group, "millrace-"+job), log: s.log, offsets: map[int32]kadm.Offset{},
		due: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{}), cancel: cancel,
	}
	go g.run(ctx, c)
	return g
}

func (g *groupCommitter) note(positions map[string][]byte) {
	g.mu.Lock()
	for name, stored := range positions {
		index, err := strconv.ParseInt(strings.TrimPrefix(name, g.cluster.topic+"/"), 10, 32)
		if at := decodePositions(stored); err == nil && len(at) > 0 {
			g.offsets[int32(index)] = kadm.Offset{Topic: g.cluster.topic, Partition: int32(index), At: at[0].Next, LeaderEpoch: -1}
		}
	}
	isClosed := g.isClosed
	select {
	case g.due <- struct{}{}:
	default:
	}
	g.mu.Unlock()
	if !isClosed {
		return
	}
	// The checkpoint at which a job stops commits after its reader has closed.
	if c, err := g.cluster.connect(); err == nil {
		defer c.Close()
		ctx, cancel := context.WithTimeout(context.Background(), lastCommitWait)
		defer cancel()
		g.commit(ctx, c)
	}
}

func (g *groupCommitter) run(ctx context.Context, c *client) {
	defer close(g.done)
	for {
		select {
		case <-g.due:
		case <-time.After(recommitInterval):
		case <-g.stop:
			if len(g.due) == 0 {
				return
			}
			continue
		}
		g.commit(ctx, c)
	}
}

func (g *groupCommitter) commit(ctx context.Context, c *client) {
	err := c.retry(ctx, func(ctx context.Context) error {
		g.mu.Lock()
		offsets := maps.Clone(g.offsets)
		g.mu.Unlock()
		if len(offsets) == 0 {
			return nil
		}
		return kadm.NewClient(c.Client).CommitAllOffsets(ctx, g.group, kadm.Offsets{g.cluster.topic: offsets})
	})
	if hadFailed := g.isFailing.Swap(err != nil); err != nil && !hadFailed {
		g.log.Warn("could not commit offsets to a consumer group, so its lag is out of date", "group", g.group, "error", err.Error())
	}
}

func (g *groupCommitter) close() {
	defer g.cancel()
	defer time.AfterFunc(lastCommitWait, g.cancel).Stop()
	g.mu.Lock()
	g.isClosed = true
	g.mu.Unlock()
	close(g.stop)
	<-g.done
}
