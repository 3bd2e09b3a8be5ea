package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/storage/connector"
)

const (
	defaultChunkBytes = 512 << 10
	// chunksPerFetch bounds one broker's answer, however many partitions it has.
	chunksPerFetch = 8
	// fetchWait is how long a broker holds a request for which it has nothing.
	fetchWait = 200 * time.Millisecond
)

// chunk is one partition's share of a fetch, of which the offsets from from up to to count.
type chunk struct {
	kmsg.FetchResponseTopicPartition
	from, to int64
}

// startFetches has each broker that is not busy asked for its partitions.
func (r *reader) startFetches() {
	var wanted map[int32][]*partition
	for _, p := range r.partitions {
		if p.fault == nil && !p.isFetching && !r.fetching[p.leader.node] && !r.isDone(p) {
			if wanted == nil {
				wanted = map[int32][]*partition{}
			}
			wanted[p.leader.node] = append(wanted[p.leader.node], p)
		}
	}
	for node, partitions := range wanted {
		// A broker fills its answer in this order, and lets only the first batch exceed the limits.
		slices.SortStableFunc(partitions, func(a, b *partition) int { return cmp.Compare(a.served, b.served) })
		request := r.fetchRequest(partitions)
		r.fetching[node] = true
		r.start(func() func() error {
			answers, err := r.client.fetch(r.ctx, node, request)
			received := time.Now()
			return func() error {
				delete(r.fetching, node)
				return r.takeAnswers(partitions, answers, err, received)
			}
		})
	}
}

func (r *reader) fetchRequest(partitions []*partition) *kmsg.FetchRequest {
	size := int32(min(cmp.Or(r.request.ChunkBytes, defaultChunkBytes), defaultChunkBytes))
	topic := kmsg.FetchRequestTopic{Topic: r.source.topic, TopicID: partitions[0].Topic}
	for _, p := range partitions {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.CurrentLeaderEpoch, asked.FetchOffset, asked.PartitionMaxBytes = p.index, p.leader.epoch, p.Next, size
		topic.Partitions, p.isFetching = append(topic.Partitions, asked), true
	}
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.FetchRequestTopic{topic}
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(fetchWait.Milliseconds()), 1, chunksPerFetch*size
	return request
}

// fetch returns a broker's answers by partition.
func (c *client) fetch(ctx context.Context, node int32, request *kmsg.FetchRequest) (map[int32]*chunk, error) {
	if node < 0 {
		return nil, kerr.LeaderNotAvailable
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout+fetchWait, c.silence())
	defer cancel()
	response, err := request.RequestWith(ctx, c.Broker(int(node)))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	answers := map[int32]*chunk{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			answers[p.Partition] = &chunk{FetchResponseTopicPartition: p}
		}
	}
	return answers, kerr.ErrorForCode(response.ErrorCode)
}

func (r *reader) takeAnswers(partitions []*partition, answers map[int32]*chunk, failure error, received time.Time) error {
	servedBefore := r.served
	for _, p := range partitions {
		p.isFetching = false
		// A broker that throttles its client leaves partitions out.
		answer, err := answers[p.index], failure
		if answer != nil && err == nil {
			if err = kerr.ErrorForCode(answer.ErrorCode); err == nil {
				err = r.take(p, answer, r.served == servedBefore, received)
			}
		}
		if wasFailing := !p.failingSince.IsZero(); err == nil {
			if p.failingSince = (time.Time{}); wasFailing {
				r.failing--
			}
			continue
		} else if !wasFailing {
			r.failing++
		}
		p.fault, p.failed, p.failingSince, p.atEnd = err, time.Now(), cmp.Or(p.failingSince, received), time.Time{}
		if !isTransient(err) && !errors.Is(err, kerr.OffsetOutOfRange) || received.Sub(p.failingSince) > r.source.timeout {
			return r.source.failure(r.ctx, "read", err)
		}
	}
	r.hasNews = true
	return nil
}

// take queues what a broker has sent of a partition. isFirst says that no other has used up the room in the answer.
func (r *reader) take(p *partition, c *chunk, isFirst bool, received time.Time) error {
	if c.from, c.to = p.Next, max(p.Next, offsetAfter(c.RecordBatches)); !r.request.Live {
		c.to = min(c.to, p.goal)
	}
	if c.to > c.from {
		r.served++
		p.Next, p.served, p.mayMove = c.to, r.served, false
		r.queue = append(r.queue, connector.Event{Kind: connector.PartitionData, Partition: p.name, Chunk: c, Position: encodePositions(p.position)})
		r.endIfDone(p)
	}
	switch {
	case p.Next >= c.LastStableOffset:
		// An idle partition may have rows behind a broker that is away, so time stands still for all.
		p.atEnd = received
		if r.request.Live && time.Since(received) < staleAfter && received.Sub(p.reported) >= fetchWait && r.failing == 0 {
			p.reported = received
			r.queue = append(r.queue, connector.Event{Kind: connector.PartitionCaughtUp, Partition: p.name})
		}
	case c.to == c.from && isFirst:
		return fmt.Errorf("the broker has no record batch for offset %d of %s", p.Next, p.name)
	default:
		p.atEnd = time.Time{}
	}
	return nil
}

// offsetAfter returns the offset that follows the last whole batch, or 0. A broker may cut its answer anywhere.
func offsetAfter(batches []byte) (next int64) {
	const lengthAt, bodyAt, magicAt, lastDeltaAt = 8, 12, 16, 23
	for len(batches) > magicAt {
		size := bodyAt + int64(binary.BigEndian.Uint32(batches[lengthAt:]))
		if size > int64(len(batches)) || size <= magicAt {
			break
		}
		// The older formats start with their last offset, and the current one with its first.
		if next = int64(binary.BigEndian.Uint64(batches)) + 1; batches[magicAt] >= 2 && size >= lastDeltaAt+4 {
			next += int64(int32(binary.BigEndian.Uint32(batches[lastDeltaAt:])))
		}
		batches = batches[size:]
	}
	return next
}
