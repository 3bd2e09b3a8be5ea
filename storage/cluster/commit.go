package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

const (
	// transactionTimeout is how long a transaction of a dead owner holds up readers, if no server claims its shard.
	transactionTimeout = time.Minute
	// longestTransaction is the most that brokers allow by default. A shard whose commit is too large for its timeout doubles that.
	longestTransaction = 15 * time.Minute
	bufferedRecords    = 1 << 16
)

func (c *Copy) producerOptions(sink *kafka.Direct) []kgo.Opt {
	if sink == nil {
		sink = &kafka.Direct{Compression: kgo.SnappyCompression(), MaxMessageBytes: maxRecordBytes}
	}
	return []kgo.Opt{
		kgo.TransactionalID(c.job.name(strconv.Itoa(c.shard))), kgo.TransactionTimeout(c.timeout), kgo.RequestRetries(20),
		kgo.ProducerBatchCompression(sink.Compression), kgo.MaxBufferedRecords(bufferedRecords), kgo.RecordPartitioner(partitioner{sink}),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if topic == sink.Topic {
				return sink.MaxMessageBytes
			}
			return maxRecordBytes
		}),
	}
}

// partitioner places a sink's messages as the client does by default. The cluster's own records name their partitions.
type partitioner struct{ sink *kafka.Direct }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	if topic == p.sink.Topic && !p.sink.InOnePartition {
		return kgo.UniformBytesPartitioner(64<<10, true, true, nil).ForTopic(topic)
	}
	return kgo.ManualPartitioner().ForTopic(topic)
}

// transact writes records in one transaction. The producer's first also fences those before it.
func (c *Claim) transact(ctx context.Context, lists ...*Records) error {
	limited, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	late := fmt.Errorf("no answer within %s", c.timeout)
	defer time.AfterFunc(c.timeout, func() { fail(late) }).Stop()
	// BeginTransaction would wait for the ID without a limit.
	_, _, err := c.producer.ProducerID(limited)
	if err == nil {
		err = c.producer.BeginTransaction()
	}
	var size, written int64
	for _, records := range lists {
		if size += records.size; records.err != nil {
			return records.err
		} else if err == nil {
			err = c.produce(limited, fail, records, &written)
		}
	}
	if err == nil {
		err = c.producer.Flush(limited)
	}
	if err == nil && limited.Err() == nil {
		if err = c.producer.EndTransaction(limited, kgo.TryCommit); err == nil {
			return nil
		}
	}
	if err = cmp.Or(context.Cause(limited), err); errors.Is(err, late) && written > 0 {
		const megabyte = 1 << 20
		err, c.timeout = fmt.Errorf("only %d of about %d MB were written within %s", written/megabyte, size/megabyte, c.timeout), min(2*c.timeout, longestTransaction)
	}
	return c.job.cluster.brokers.Failure(ctx, fmt.Sprintf("commit shard %d of %s", c.shard, c.job.name()), err)
}

// produce waits for the brokers whenever it has given them as much as the list keeps in memory, and adds that to written.
func (c *Claim) produce(ctx context.Context, fail func(error), records *Records, written *int64) error {
	acknowledged := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	var buffered int64
	return records.Each(func(r *kgo.Record) error {
		if buffered > records.limit {
			if err := c.producer.Flush(ctx); err != nil {
				return err
			}
			*written, buffered = *written+buffered, 0
		}
		buffered += sizeOf(r)
		c.producer.Produce(ctx, r, acknowledged)
		return ctx.Err()
	})
}

// Commit is one checkpoint of a shard. It is a state.Replica.
type Commit struct {
	// Records commit with the state: the job's output, and what it shuffles. They are set before Commit.
	Records *Records

	ctx     context.Context
	claim   *Claim
	changes *Records
	removed []string
}

// NewCommit starts the next checkpoint. The caller closes it.
func (c *Claim) NewCommit(ctx context.Context, spill kv.Spill) *Commit {
	return &Commit{ctx: ctx, claim: c, changes: NewRecords(spill)}
}

// Write implements state.Replica.
func (c *Commit) Write(key, value []byte) {
	const idEnd = 1 + 8
	c.changes.Add(c.claim.record(slices.Concat(key[:1], key[idEnd:]), bytes.Clone(value)))
}

// Close frees what the changes to the state take.
func (c *Commit) Close() { c.changes.Close() }

// AddRun implements state.Replica.
func (c *Commit) AddRun(id uint64, content io.ReaderAt, size int64) error {
	return c.claim.job.cluster.bucket.Put(c.ctx, c.claim.runKey(id), content, size, objectstore.Replace)
}

// RemoveRun implements state.Replica.
func (c *Commit) RemoveRun(id uint64) { c.removed = append(c.removed, c.claim.runKey(id)) }

// Commit implements state.Replica.
func (c *Commit) Commit() error { return c.claim.transact(c.ctx, c.Records, c.changes) }

// Applied is called once the store has the checkpoint too.
func (c *Commit) Applied() {
	if recent := c.changes.recent; len(recent) > 0 {
		c.claim.next, c.claim.current = recent[len(recent)-1].Offset+1, time.Now()
	}
	c.claim.remove(c.ctx, c.removed)
}
