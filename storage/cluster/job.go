package cluster

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/storage/objectstore"
)

// Job is what a job has in Kafka and in the bucket.
type Job struct {
	cluster *Cluster
	id      string
}

// Job returns the one with the given ID, which no other job of the cluster ever has.
func (c *Cluster) Job(id uint64) Job { return Job{c, strconv.FormatUint(id, 36)} }

func (j Job) name(more ...string) string {
	return j.cluster.kafkaName(append([]string{j.id}, more...)...)
}

func (j Job) stateTopic() string { return j.name("state") }

// ShuffleTopic has a partition for the rows on their way to each shard.
func (j Job) ShuffleTopic() string { return j.name("shuffle") }

// Create makes the job's topics.
func (j Job) Create(ctx context.Context, shards int) error {
	if err := j.cluster.createTopic(ctx, j.stateTopic(), shards, compacted); err != nil {
		return err
	}
	return j.cluster.createTopic(ctx, j.ShuffleTopic(), shards, trimmed)
}

// Delete removes all that a job has which is not in the catalog, once the servers have left it or are past their timeout.
func (j Job) Delete(ctx context.Context) error {
	c := j.cluster
	for deadline := time.Now().Add(c.Timeout); time.Now().Before(deadline); time.Sleep(retryDelay / 10) {
		if members, err := c.members(ctx, j.name()); err != nil || len(members) == 0 {
			break
		}
	}
	_, _ = c.brokers.DeleteGroups(ctx, j.name()) // the brokers remove an empty one by themselves
	err := c.brokers.Try(ctx, "delete the topics of "+j.name(), func(ctx context.Context) error {
		deleted, err := c.brokers.DeleteTopics(ctx, j.stateTopic(), j.ShuffleTopic())
		for _, topic := range deleted {
			if !errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
				err = cmp.Or(err, topic.Err)
			}
		}
		return err
	})
	var failure error
	listed := c.bucket.List(ctx, c.objectKey("jobs", j.id, ""), false, func(o objectstore.Object) {
		failure = cmp.Or(failure, c.bucket.Delete(ctx, o.Key))
	})
	return cmp.Or(err, listed, failure)
}

// ReadShuffle returns a reader of a shard's partition. The caller closes it.
func (j Job) ReadShuffle(shard int, from int64) (*Reader, error) {
	return j.cluster.newReader(j.ShuffleTopic(), shard, kgo.NewOffset().At(from))
}

// ShuffleEnd returns the offset after all that has been sent to a shard.
func (j Job) ShuffleEnd(ctx context.Context, shard int) (int64, error) {
	return j.cluster.end(ctx, j.ShuffleTopic(), shard)
}

// TrimShuffle lets the brokers remove what a shard's checkpoint has passed.
func (j Job) TrimShuffle(ctx context.Context, shard int, before int64) error {
	return j.cluster.trim(ctx, j.ShuffleTopic(), shard, before)
}
