package cluster

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// maxRecordBytes bounds a command, a row that is shuffled, and a row of a view. It is within what a broker takes in one request.
const maxRecordBytes = 64 << 20

var (
	keptForever = map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
	// Only a closed segment is compacted or trimmed, so these topics have small ones.
	compacted = map[string]string{"cleanup.policy": "compact", "segment.bytes": strconv.Itoa(2 * maxRecordBytes), "segment.ms": "3600000"}
	trimmed   = map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": compacted["segment.bytes"]}
)

// createTopic returns once the topic exists, with the brokers' replication factor, and each partition has a leader.
func (c *Cluster) createTopic(ctx context.Context, topic string, partitions int, settings map[string]string) error {
	all := map[string]*string{"max.message.bytes": new(strconv.Itoa(maxRecordBytes))}
	for name, value := range settings {
		all[name] = &value
	}
	return c.brokers.Try(ctx, "create topic "+topic, func(ctx context.Context) error {
		if _, err := c.brokers.CreateTopic(ctx, int32(partitions), -1, all, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
		ends, err := c.brokers.ListEndOffsets(ctx, topic)
		return cmp.Or(err, ends.Error())
	})
}

// end returns the offset after all that a partition has, committed or not.
func (c *Cluster) end(ctx context.Context, topic string, partition int) (end int64, _ error) {
	err := c.brokers.Try(ctx, "find the end of topic "+topic, func(ctx context.Context) error {
		ends, err := c.brokers.ListEndOffsets(ctx, topic)
		found, ok := ends.Lookup(topic, int32(partition))
		if end = found.Offset; err == nil && !ok {
			return kerr.UnknownTopicOrPartition
		}
		return cmp.Or(err, found.Err)
	})
	return end, err
}

// Reader reads the committed records of one partition, and the markers that end transactions. It belongs to one goroutine.
type Reader struct {
	cluster *Cluster
	client  *kgo.Client
	topic   string
}

// newReader reads from an offset on, and fails if that has been removed.
func (c *Cluster) newReader(topic string, partition int, from kgo.Offset) (*Reader, error) {
	const fetchBytes = 4 << 20
	client, err := c.brokers.Connect(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {int32(partition): from}}), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxPartitionBytes(fetchBytes))
	return &Reader{c, client, topic}, err
}

// Next waits for more records.
func (r *Reader) Next(ctx context.Context) ([]*kgo.Record, error) {
	fetches := r.client.PollFetches(ctx)
	return fetches.Records(), r.cluster.brokers.Failure(ctx, "read topic "+r.topic, fetches.Err())
}

// Close frees the reader.
func (r *Reader) Close() { r.client.Close() }

// trim lets the brokers remove what a partition has before an offset.
func (c *Cluster) trim(ctx context.Context, topic string, partition int, before int64) error {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, int32(partition), before, -1)
	trimmed, err := c.brokers.DeleteRecords(ctx, offsets)
	return c.brokers.Failure(ctx, "trim topic "+topic, cmp.Or(err, trimmed.Error()))
}
