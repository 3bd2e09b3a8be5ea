package kafka

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-sql/millrace/storage/connector"
)

const (
	// discoveryInterval is how often a live reader looks for new partitions.
	discoveryInterval = time.Second
	// staleAfter is how long a broker's word that a partition has no more is believed.
	staleAfter = time.Second
)

// reader implements connector.Reader. Its requests run on goroutines of their own, one for each broker
// and one for a survey, and hand their outcomes to Next, which alone touches the partitions.
type reader struct {
	source  *source
	client  *client
	request connector.Request
	group   *groupCommitter // nil unless a job reads

	ctx      context.Context
	cancel   func()
	running  sync.WaitGroup
	outcomes chan func() error

	// partitions are those of the source's share, among the first known of the topic.
	partitions []*partition
	known      int
	queue      []connector.Event
	fetching   map[int32]bool // by broker
	served     uint64         // counts the chunks
	failing    int            // counts the partitions whose last fetch failed
	surveying  bool
	surveyed   time.Time
	// hasNews says that a broker has answered since the last CaughtUp.
	hasNews bool

	// hurries counts the calls of Hurry. The partitions' goals cover the first aimed of them, and CaughtUp has been said for the first answered.
	hurries         atomic.Uint64
	aimed, answered uint64
	aimedAt         time.Time
	wake            chan struct{}
}

type partition struct {
	position
	index  int32
	name   string
	leader leader
	// goal is the end as of the last Hurry, or of the start if the reader is not live.
	goal int64
	// atEnd is when a broker last said that there is no more, or zero if there is. reported is when that was last passed on.
	atEnd, reported time.Time
	served          uint64
	isFetching      bool
	// mayMove says that the position is only "the earliest there is", as nothing has been read yet.
	mayMove bool
	// fault is why the last fetch failed, at failed. The partition rests until a later survey. failingSince is the first of a series.
	fault                error
	failed, failingSince time.Time
}

func newReader(ctx context.Context, s *source, c *client, request connector.Request) *reader {
	r := &reader{
		source: s, client: c, request: request,
		outcomes: make(chan func() error), fetching: map[int32]bool{}, wake: make(chan struct{}, 1), hasNews: true,
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// begin finds where each partition starts or resumes.
func (r *reader) begin(atEnd bool) error {
	now, err := r.client.survey(r.ctx, true)
	if err != nil {
		return err
	}
	origin, isNew := now.origin(atEnd), true
	if job := r.request.Job; job != nil {
		proposed := encodePositions(origin...)
		kept, err := job.Origin(proposed)
		if err != nil {
			return err
		}
		origin, isNew = decodePositions(kept), bytes.Equal(kept, proposed) && len(r.request.Positions) == 0
		r.group = newGroupCommitter(r.source, r.client, job.Name)
	}
	r.addPartitions(now.layout)
	for _, p := range r.partitions {
		i := int(p.index)
		if stored := decodePositions(r.request.Positions[p.name]); len(stored) > 0 {
			p.position = stored[0]
		} else if i < len(origin) {
			p.position, p.mayMove = origin[i], isNew && !atEnd
		}
		if err := r.judge(now, p); err != nil {
			return err
		}
		if p.goal = now.ends[i]; p.Next >= p.goal {
			p.atEnd = time.Now()
		}
	}
	for _, p := range r.partitions {
		r.endIfDone(p)
	}
	r.surveyed = now.began
	// The group has every partition from the start, so that the lag of one that has yet to be read shows too.
	starts := map[string][]byte{}
	for _, p := range r.partitions {
		starts[p.name] = encodePositions(p.position)
	}
	r.Committed(starts)
	return nil
}

// addPartitions opens those that are new, from their very start: they are newer than the query, unless the caller knows better.
func (r *reader) addPartitions(now layout) {
	for ; r.known < len(now.leaders); r.known++ {
		if index := r.known; r.source.reads(index) {
			p := &partition{position: position{Topic: now.id}, index: int32(index), name: r.source.partitionName(index), leader: now.leaders[index]}
			r.partitions = append(r.partitions, p)
			r.queue = append(r.queue, connector.Event{Kind: connector.PartitionOpened, Partition: p.name, LinesBefore: r.request.Lines[p.name]})
		}
	}
}

// judge fails if what a partition is to read next is gone, or moves it to what there is.
func (r *reader) judge(now survey, p *partition) error {
	loss := r.source.loss(now, int(p.index), p.position)
	switch {
	case loss == nil:
		p.Topic = now.id // brokers may have been upgraded to give one
		return nil
	case p.mayMove && !now.replaces(p.position) && int(p.index) < len(now.starts):
	case !r.source.skipsLoss:
		return loss.WithHint("To go on with what there is, set on_data_loss = 'skip' with ALTER SOURCE.")
	case int(p.index) >= len(now.starts):
		return r.source.failure(r.ctx, "read", kerr.InconsistentTopicID) // a new reader has only the partitions that there are
	default:
		r.source.log.Warn("a source skips data that is lost", "cause", loss.Message)
	}
	if start := now.starts[p.index]; now.replaces(p.position) {
		p.position = position{Topic: now.id, First: inFormerTopic, Next: start}
	} else {
		p.Next = max(start, min(p.Next, now.ends[p.index]))
	}
	if p.mayMove {
		p.First = p.Next
	}
	return nil
}

func (r *reader) isDone(p *partition) bool { return !r.request.Live && p.Next >= p.goal }

func (r *reader) endIfDone(p *partition) {
	if r.isDone(p) {
		r.queue = append(r.queue, connector.Event{Kind: connector.PartitionEnded, Partition: p.name})
	}
}

func (r *reader) Next(ctx context.Context) (connector.Event, error) {
	for {
		r.ask()
		if len(r.queue) > 0 {
			event := r.queue[0]
			r.queue[0], r.queue = connector.Event{}, r.queue[1:]
			return event, nil
		}
		if !r.request.Live && r.all(r.isDone) {
			return connector.Event{}, io.EOF
		} else if r.request.Live && r.isCaughtUp() {
			event := connector.Event{Kind: connector.CaughtUp}
			if r.aimed > r.answered {
				event.AsOf = r.aimedAt
			}
			r.hasNews, r.answered = false, r.aimed
			return event, nil
		}
		select {
		case apply := <-r.outcomes:
			if err := apply(); err != nil {
				return connector.Event{}, err
			}
		case <-r.wake:
		case <-time.After(retryDelay):
		case <-ctx.Done():
			return connector.Event{}, ctx.Err()
		}
	}
}

func (r *reader) all(holds func(*partition) bool) bool {
	return !slices.ContainsFunc(r.partitions, func(p *partition) bool { return !holds(p) })
}

// isCaughtUp goes only by what brokers have just said, so that an outage never passes for a quiet topic.
func (r *reader) isCaughtUp() bool {
	switch {
	case r.hurries.Load() > r.aimed:
		return false
	case r.aimed > r.answered:
		return r.all(func(p *partition) bool { return p.Next >= p.goal })
	}
	return r.hasNews && r.all(func(p *partition) bool { return time.Since(p.atEnd) < staleAfter })
}

// ask starts the requests that are due.
func (r *reader) ask() {
	r.startFetches()
	if r.surveying {
		return
	}
	hurries, since := r.hurries.Load(), time.Since(r.surveyed)
	withOffsets := hurries > r.aimed || since >= retryDelay && !r.all(func(p *partition) bool { return p.fault == nil })
	if withOffsets || r.request.Live && since >= discoveryInterval {
		r.surveying = true
		r.start(func() func() error {
			now, err := r.client.survey(r.ctx, withOffsets)
			return func() error {
				if r.surveying, r.surveyed = false, time.Now(); err != nil {
					return err
				}
				return r.adopt(now, hurries)
			}
		})
	}
}

// start runs a request, and has Next apply its outcome.
func (r *reader) start(request func() (apply func() error)) {
	r.running.Go(func() {
		select {
		case r.outcomes <- request():
		case <-r.ctx.Done():
		}
	})
}

// adopt takes in a survey that began after the given number of hurries.
func (r *reader) adopt(now survey, hurries uint64) error {
	if r.request.Live {
		r.addPartitions(now.layout)
	}
	for _, p := range r.partitions {
		i := int(p.index)
		if i < len(now.leaders) {
			p.leader = now.leaders[i]
		}
		if now.replaces(p.position) && p.fault == nil {
			p.fault, p.atEnd = kerr.InconsistentTopicID, time.Time{}
		}
		if now.ends == nil || r.isDone(p) {
			continue
		}
		if r.request.Live && i < len(now.ends) {
			p.goal = now.ends[i]
		}
		if p.fault == nil || p.isFetching || p.failed.After(now.began) {
			continue
		}
		if now.replaces(p.position) || errors.Is(p.fault, kerr.OffsetOutOfRange) {
			if err := r.judge(now, p); err != nil {
				return err
			}
			r.endIfDone(p)
		}
		p.fault = nil
	}
	if now.ends != nil {
		r.aimed, r.aimedAt = hurries, now.began
	}
	return nil
}

// Hurry implements connector.Hurrier.
func (r *reader) Hurry() {
	r.hurries.Add(1)
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Committed implements connector.Committer.
func (r *reader) Committed(positions map[string][]byte) {
	if r.group != nil {
		r.group.note(positions)
	}
}

func (r *reader) Close() error {
	r.cancel()
	r.running.Wait()
	if r.group != nil {
		r.group.close()
	}
	r.client.Close()
	return nil
}
