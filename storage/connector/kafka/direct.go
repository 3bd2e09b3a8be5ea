package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Direct is a sink whose messages another's transactions write, as those of a cluster's job do. It belongs to one goroutine.
type Direct struct {
	Topic           string
	MaxMessageBytes int32
	Compression     kgo.CompressionCodec
	// InOnePartition says that every message is to go to the first.
	InOnePartition bool

	encoder encoder
	slab    []kgo.Record
	bytes   []byte
}

// ErrOtherCluster says that a sink's brokers are not those whose transactions are to write it.
var ErrOtherCluster = errors.New("the brokers are of another cluster")

// OpenDirect readies the topic of a sink, in the Kafka cluster with the given ID. It returns nil unless that is a Kafka sink.
func OpenDirect(ctx context.Context, destination connector.Sink, zone *time.Location, clusterID string, mayCreate bool) (*Direct, error) {
	s, isKafka := destination.(*sink)
	if !isKafka {
		return nil, nil
	}
	d := &Direct{Topic: s.topic, Compression: s.compression, InOnePartition: s.inOnePartition}
	return d, s.withProducer(target{Topic: s.topic, ID: s.idPrefix}, func(p *producer) error {
		var brokers kadm.Metadata
		err := p.retry(ctx, func(ctx context.Context) (err error) {
			brokers, err = p.admin.BrokerMetadata(ctx)
			return err
		})
		if err != nil {
			return p.failure(ctx, "write to", err)
		} else if brokers.Cluster != clusterID {
			return ErrOtherCluster
		}
		if err := p.readyTopic(ctx, mayCreate); err != nil {
			return err
		}
		d.MaxMessageBytes = p.maxMessageBytes.Load()
		d.encoder.writer = &writer{sink: s, ctx: ctx, request: connector.SinkRequest{Zone: zone}, producer: p}
		return d.encoder.prepare()
	})
}

// Encode gives add the message of each row, to keep.
func (d *Direct) Encode(b vector.Batch, add func(*kgo.Record)) error {
	now := time.Now()
	return d.encoder.each(b, func(key, value []byte) {
		if len(d.slab) == 0 {
			d.slab = make([]kgo.Record, recordsPerSlab)
		}
		record := &d.slab[0]
		record.Topic, record.Key, record.Value, record.Timestamp, d.slab = d.Topic, d.keep(key), d.keep(value), now, d.slab[1:]
		add(record)
	})
}

func (d *Direct) keep(b []byte) []byte {
	if b == nil {
		return nil
	}
	if d.bytes == nil || len(b) > cap(d.bytes) {
		d.bytes = make([]byte, 0, max(len(b), inlineBytes))
	}
	kept := append(d.bytes, b...) //nolint:gocritic // d.bytes becomes the room after it
	d.bytes = kept[len(kept):]
	return kept
}
