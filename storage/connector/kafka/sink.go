package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/message"
)

const (
	defaultTransactionTimeout = time.Minute
	brokersChoice             = -1
)

type sink struct {
	cluster
	format format.Name
	values message.Output
	// valueColumns counts the first columns, which make the value.
	valueColumns int
	keys         message.Output // nil without a key
	keyColumns   []int
	// inOnePartition keeps changes in order that have no key to do so.
	inOnePartition bool

	idPrefix           string
	transactionTimeout time.Duration
	compression        kgo.CompressionCodec
	partitions         int32
	mayRepeat          bool
}

// NewSink returns the sink that d defines.
func NewSink(d connector.Definition) (_ connector.Sink, err error) {
	opts := d.Options
	codecs := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(), "gzip": kgo.GzipCompression(),
	}
	s := &sink{
		valueColumns: len(d.Columns) - d.KeyOnly, keyColumns: d.Key, inOnePartition: d.Ordered && len(d.Key) == 0,
		idPrefix:           options.Get(opts, "id_prefix", "millrace-sink", parseName),
		transactionTimeout: opts.Duration("transaction_timeout", defaultTransactionTimeout),
		compression:        codecs[opts.Choice("compression", "snappy", "none", "snappy", "lz4", "zstd", "gzip")],
		partitions:         options.Get(opts, "partitions", brokersChoice, parsePartitions),
		mayRepeat:          opts.Choice("on_duplicates", "fail", "fail", "allow") == "allow",
	}
	if s.cluster, err = newCluster(opts, "sink", d.Log); err != nil {
		return nil, err
	}
	if s.values, s.format, err = format.NewMessageOutput(d.Columns[:s.valueColumns], opts); err != nil {
		return nil, err
	}
	if keyFormat := keyFormatOption(opts); len(d.Key) > 0 {
		s.keys, err = newKeyOutput(d, cmp.Or(keyFormat, s.format))
	} else if keyFormat != "" {
		err = sqlerr.New(sqlerr.InvalidParameterValue, `option "key_format" needs the option "key"`)
	}
	return s, err
}

func parsePartitions(text string) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 16)
	if err != nil || n < 1 {
		return 0, errors.New("expected a number from 1 to 32767")
	}
	return int32(n), nil
}

func (s *sink) Describe() string { return fmt.Sprintf("kafka %s, format %s", s.cluster, s.format) }

// Upserts implements connector.Upserter.
func (*sink) Upserts() {}

// target returns where the sink writes with the options that it has now.
func (s *sink) target(request connector.SinkRequest) target {
	return target{Topic: s.topic, ID: s.idPrefix + "-" + request.Lineage}
}

func (s *sink) Recover(ctx context.Context, request connector.SinkRequest) error {
	l, err := decodeLedger(request.State)
	if err == nil && len(l.Parts) > 0 {
		err = s.finish(ctx, l, request)
	}
	if err != nil {
		return err
	}
	return outboxOf(request).clear()
}

// finish writes the parts of a checkpoint that Kafka lacks.
func (s *sink) finish(ctx context.Context, l ledger, request connector.SinkRequest) error {
	// Whether the parts were written shows where they were to go. Those that were not go where the sink writes now.
	if now := s.target(request); l.target != now {
		if err := s.withProducer(l.target, func(p *producer) error { return p.settle(ctx, &l) }); err != nil {
			return err
		}
		l.target, l.HasTopic, l.StagedAt = now, false, time.Now()
		if err := request.Amend(l.encode()); err != nil {
			return err
		}
	}
	return s.withProducer(l.target, func(p *producer) error {
		if err := p.begin(ctx, &l); err != nil {
			return err
		}
		return p.publish(ctx, &l, request, true)
	})
}

func (s *sink) withProducer(to target, use func(*producer) error) error {
	p, err := s.newProducer(to)
	if err != nil {
		return err
	}
	defer p.Close()
	return use(p)
}

func (s *sink) Open(ctx context.Context, request connector.SinkRequest) (connector.Writer, error) {
	l, err := decodeLedger(request.State)
	if err != nil {
		return nil, err
	}
	if now := s.target(request); l.target != now {
		l.target, l.HasTopic = now, false
	}
	p, err := s.newProducer(l.target)
	if err != nil {
		return nil, err
	}
	w := &writer{sink: s, ctx: ctx, request: request, producer: p}
	// An encoder is made now, so that a schema which a registry refuses fails the statement.
	if err = p.begin(ctx, &l); err == nil {
		err = (&encoder{writer: w}).prepare()
	}
	if err != nil {
		return nil, cmp.Or(err, w.Close())
	}
	w.ledger = l
	return w, nil
}
