package kafka

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
)

const (
	// defaultMessageBytes is Kafka's own default, for a topic whose settings may not be read.
	defaultMessageBytes = 1048588
	// largestMessageBytes is within what a broker takes in one request.
	largestMessageBytes = 96 << 20
	bufferedRecords     = 1 << 16
	// recordsPerSlab is how many records are allocated at once.
	recordsPerSlab = 512
)

// producer writes a sink's transactions. After a failure it is only closed, and the next one fences it.
type producer struct {
	*client
	sink            *sink
	admin           *kadm.Client
	id              string
	maxMessageBytes atomic.Int32
}

func (s *sink) newProducer(to target) (_ *producer, err error) {
	p, c := &producer{sink: s, id: to.ID}, s.cluster
	c.topic = to.Topic
	p.maxMessageBytes.Store(defaultMessageBytes)
	// Later versions add partitions and groups to a transaction implicitly, on a cluster that has
	// that enabled. These work on every cluster, and match the requests that commit the marker.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 11)
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
	settings := []kgo.Opt{
		kgo.MaxVersions(versions), kgo.TransactionalID(to.ID), kgo.TransactionTimeout(s.transactionTimeout),
		kgo.DefaultProduceTopic(to.Topic), kgo.ProducerBatchCompression(s.compression), kgo.MaxBufferedRecords(bufferedRecords),
		kgo.ProducerBatchMaxBytesFn(func(string) int32 { return p.maxMessageBytes.Load() }), kgo.RequestRetries(20),
	}
	if s.inOnePartition {
		settings = append(settings, kgo.RecordPartitioner(kgo.ManualPartitioner())) // every record names partition 0
	}
	if p.client, err = c.connect(settings...); err != nil {
		return nil, err
	}
	p.admin = kadm.NewClient(p.Client)
	return p, nil
}

// begin readies the topic, and settles l.
func (p *producer) begin(ctx context.Context, l *ledger) error {
	if err := p.readyTopic(ctx, !l.HasTopic); err != nil {
		return err
	}
	l.HasTopic = true
	return p.settle(ctx, l)
}

func (p *producer) readyTopic(ctx context.Context, mayCreate bool) error {
	describe := func(ctx context.Context) error {
		_, err := p.describe(ctx)
		return err
	}
	err := p.retry(ctx, describe)
	if errors.Is(err, kerr.UnknownTopicOrPartition) && mayCreate {
		p.hasSeenTopic.Store(true)
		err = p.retry(ctx, func(ctx context.Context) error {
			if _, err := p.admin.CreateTopic(ctx, p.sink.partitions, brokersChoice, nil, p.topic); !errors.Is(err, kerr.TopicAlreadyExists) {
				return err
			}
			return nil
		})
		if err != nil {
			return p.failure(ctx, "create", err)
		}
		err = p.retry(ctx, describe)
	}
	if err == nil {
		err = p.readSettings(ctx)
	}
	return p.failure(ctx, "write to", err)
}

// readSettings learns what the topic would refuse, if its user may.
func (p *producer) readSettings(ctx context.Context) error {
	var described kadm.ResourceConfigs
	err := p.retry(ctx, func(ctx context.Context) (err error) {
		described, err = p.admin.DescribeTopicConfigs(ctx, p.topic)
		return err
	})
	if err != nil && isTransient(err) {
		return err
	}
	if size, err := strconv.ParseInt(setting(described, "max.message.bytes"), 10, 32); err == nil {
		p.maxMessageBytes.Store(int32(max(512, min(size, largestMessageBytes))))
	}
	if policy := setting(described, "cleanup.policy"); p.sink.keys == nil && policy != "" && policy != "delete" {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s is compacted, and takes no message without a key", p.cluster).
			WithHint("Give the sink a key, as in key = 'id'.")
	}
	return nil
}

func setting(described kadm.ResourceConfigs, name string) string {
	for _, resource := range described {
		for _, config := range resource.Configs {
			if config.Key == name {
				return config.MaybeValue()
			}
		}
	}
	return ""
}

// publish writes the parts of l, and then takes them out of the checkpoint. With await it returns once consumers can read them.
func (p *producer) publish(ctx context.Context, l *ledger, request connector.SinkRequest, await bool) error {
	outbox, parts := outboxOf(request), l.Parts
	for _, part := range parts {
		data, err := outbox.read(part)
		if err == nil {
			err = p.transact(ctx, data, marker{count: l.Written + 1, token: l.Token})
		} else if p.sink.mayRepeat && sqlerr.From(err).Code == sqlerr.DataCorrupted {
			request.Log.Warn("a sink goes on without messages that it had staged", "error", sqlerr.From(err).Message)
			err = nil
		}
		if err != nil {
			return p.failure(ctx, "write to", err)
		}
		l.advance(1)
	}
	if err := request.Amend(l.encode()); err != nil {
		return err
	}
	if err := outbox.remove(parts); err != nil || !await {
		return err
	}
	// A coordinator answers a commit before it has told the partitions. Brokers before Kafka 3.0 cannot be asked, and nothing is lost by that.
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	for {
		if found, _ := p.admin.DescribeTransactions(ctx, p.id); found[p.id].State != "PrepareCommit" {
			return nil
		}
		time.Sleep(retryDelay / 20)
	}
}

func (p *producer) transact(ctx context.Context, data []byte, m marker) error {
	if err := p.BeginTransaction(); err != nil {
		return err
	}
	if err := p.produce(ctx, data); err != nil {
		return err
	}
	if err := p.commitMarker(ctx, m); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, p.silence())
	defer cancel()
	if err := p.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// produce returns when the brokers have all messages of a part. It gives up once they have acknowledged none for the timeout.
func (p *producer) produce(ctx context.Context, data []byte) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var progressed atomic.Bool
	go func() {
		for ctx.Err() == nil {
			select {
			case <-time.After(p.timeout):
				if !progressed.Swap(false) {
					fail(p.silence())
				}
			case <-ctx.Done():
			}
		}
	}()
	acknowledged := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		} else if !progressed.Load() {
			progressed.Store(true)
		}
	}
	var slab []kgo.Record
	var now time.Time
	err := eachMessage(data, func(key, value []byte) {
		if len(slab) == 0 {
			slab, now = make([]kgo.Record, recordsPerSlab), time.Now()
		}
		record := &slab[0]
		record.Key, record.Value, record.Timestamp, slab = key, value, now, slab[1:]
		p.Produce(ctx, record, acknowledged)
	})
	if err == nil {
		err = p.Flush(ctx)
	}
	return cmp.Or(context.Cause(ctx), err)
}
