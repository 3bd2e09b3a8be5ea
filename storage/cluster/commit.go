package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

const (
	// transactionTimeout is how long a transaction of a dead owner holds up readers, if no server claims its shard.
	transactionTimeout = time.Minute
	bufferedRecords    = 1 << 16
)

func (c *Copy) producerOptions(sink *kafka.Direct) []kgo.Opt {
	if sink == nil {
		sink = &kafka.Direct{Compression: kgo.SnappyCompression(), MaxMessageBytes: maxRecordBytes}
	}
	return []kgo.Opt{
		kgo.TransactionalID(c.job.name(strconv.Itoa(c.shard))), kgo.TransactionTimeout(transactionTimeout), kgo.RequestRetries(20),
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
func (c *Claim) transact(ctx context.Context, lists ...[]*kgo.Record) (err error) {
	defer func() {
		err = c.job.cluster.brokers.Failure(ctx, fmt.Sprintf("commit shard %d of %s", c.shard, c.job.name()), err)
	}()
	limited, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer time.AfterFunc(transactionTimeout, func() { fail(fmt.Errorf("no answer within %s", transactionTimeout)) }).Stop()
	// BeginTransaction would wait for the ID without a limit.
	if _, _, err = c.producer.ProducerID(limited); err == nil {
		err = c.producer.BeginTransaction()
	}
	acknowledged := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	for _, records := range lists {
		for i := 0; i < len(records) && err == nil && limited.Err() == nil; i++ {
			c.producer.Produce(limited, records[i], acknowledged)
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
	if limited.Err() != nil {
		return context.Cause(limited)
	}
	return err
}

// Commit is one checkpoint of a shard. It is a state.Replica.
type Commit struct {
	// Records commit with the state: the job's output, and what it shuffles.
	Records []*kgo.Record
	// Bytes counts the state that has been written to the topic.
	Bytes int

	ctx     context.Context
	claim   *Claim
	changes []*kgo.Record
	removed []string
}

// NewCommit starts the next checkpoint.
func (c *Claim) NewCommit(ctx context.Context) *Commit { return &Commit{ctx: ctx, claim: c} }

// Write implements state.Replica.
func (c *Commit) Write(key, value []byte) {
	const idEnd = 1 + 8
	c.changes = append(c.changes, c.claim.record(slices.Concat(key[:1], key[idEnd:]), bytes.Clone(value)))
	c.Bytes += len(key) + len(value)
}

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
	if n := len(c.changes); n > 0 {
		c.claim.next, c.claim.current = c.changes[n-1].Offset+1, time.Now()
	}
	c.claim.remove(c.ctx, c.removed)
}
