// Package kafka reads and writes Kafka topics.
//
// A source joins no consumer group. It fetches from each partition's leader at the offsets
// that its job's checkpoint holds, read-committed, and leaves the record batches as they
// came, for workers to decompress and decode. A position is the offset after the last
// batch, so it also passes transaction markers, aborted rows and the gaps of compaction.
//
// A sink writes ahead: its messages go into the checkpoint, or into files that it names, and to Kafka only once that has
// committed, because an open transaction does not survive its producer. Each transaction also
// commits a marker, an offset in a consumer group that is the sink's alone, which counts the
// transactions so far. Recovery fences earlier producers, reads the marker, and writes what the
// checkpoint has beyond it. All copies of a data directory share the marker, so one that
// another has overtaken finds that out before it writes anything.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
)

const (
	defaultTimeout = 15 * time.Second
	retryDelay     = 100 * time.Millisecond
	// maxBatchBytes bounds a record batch once it is decompressed.
	maxBatchBytes = 256 << 20
)

// cluster is a topic, and how to reach it.
type cluster struct {
	brokers  []string
	topic    string
	timeout  time.Duration
	security security
	log      *slog.Logger
}

func newCluster(opts *options.Set, kind string, log *slog.Logger) (cluster, error) {
	c := cluster{
		log:     log,
		brokers: options.Get(opts, "brokers", nil, parseBrokers),
		topic:   options.Get(opts, "topic", "", parseName),
		timeout: opts.Duration("timeout", defaultTimeout),
	}
	for _, name := range []string{"brokers", "topic"} {
		if !opts.StringOrSecret(name).IsSet() {
			return c, sqlerr.New(sqlerr.InvalidParameterValue, "a kafka %s needs the option %q", kind, name).
				WithHint("Write, for example, brokers = 'localhost:9092', topic = 'orders'.")
		}
	}
	var err error
	c.security, err = newSecurity(opts)
	return c, err
}

func parseBrokers(list string) ([]string, error) {
	var brokers []string
	for broker := range strings.SplitSeq(list, ",") {
		// A listener's address is often copied whole. The other protocols need options of their own.
		if protocol, address, found := strings.Cut(broker, "://"); found && strings.EqualFold(strings.TrimSpace(protocol), "plaintext") {
			broker = address
		}
		if broker = strings.TrimSpace(broker); !strings.Contains(broker, ":") {
			broker += ":9092"
		}
		host, port, _ := net.SplitHostPort(broker)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.ContainsAny(host, "/@ ") {
			return nil, errors.New("expected host:port, or several with commas between them")
		}
		brokers = append(brokers, broker)
	}
	return brokers, nil
}

// parseName reads a name by Kafka's rule for topics.
func parseName(name string) (string, error) {
	if ok, _ := regexp.MatchString(`^[\w.-]+$`, name); !ok || len(name) > 249 || name == "." || name == ".." {
		return "", errors.New("expected one name, of at most 249 letters, digits, dots, underscores and hyphens")
	}
	return name, nil
}

func (c cluster) String() string {
	return fmt.Sprintf("topic %q at %s", c.topic, strings.Join(c.brokers, ","))
}

// client is a connection to a cluster. It is safe for concurrent use.
type client struct {
	*kgo.Client
	cluster
	// hasSeenTopic says that the address and the name are right, so that their failures are worth waiting out.
	hasSeenTopic atomic.Bool
}

// connect returns a client, which dials when it is first used.
func (c cluster) connect(more ...kgo.Opt) (*client, error) {
	all, err := c.security.clientOptions()
	if err != nil {
		return nil, err
	}
	all = append(all, kgo.SeedBrokers(c.brokers...), kgo.ClientID("millrace"), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(retryDelay), kgo.RequestRetries(2), kgo.RetryBackoffFn(func(int) time.Duration { return retryDelay }),
		kgo.BrokerMaxReadBytes(maxBatchBytes), kgo.WithLogger(clientLog{c.log}))
	inner, err := kgo.NewClient(append(all, more...)...)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "could not connect to %s: %w", c, err)
	}
	return &client{Client: inner, cluster: c}, nil
}

// retry calls try until it succeeds, fails for good, or has taken the timeout.
func (c *client) retry(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, c.silence())
	defer cancel()
	for earlier := error(nil); ; {
		err := try(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil && earlier != nil:
			return earlier
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !isTransient(err), !c.hasSeenTopic.Load() && isMisaddressed(err):
			return err
		}
		if wait.Sleep(ctx, retryDelay) != nil {
			return err
		}
		earlier = err
	}
}

func (c cluster) silence() error { return fmt.Errorf("no answer within %s", c.timeout) }

// topicID tells a topic from an earlier one of the same name. Brokers before Kafka 2.8 leave it zero.
type topicID = [16]byte

// leader is where a partition is read from.
type leader struct{ node, epoch int32 }

// layout is a topic's partitions.
type layout struct {
	id      topicID
	leaders []leader // by partition
}

// describe asks for the topic's layout, once. No cache answers, so that a new partition is never missed.
func (c *client) describe(ctx context.Context) (layout, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &c.topic}}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return layout{}, err
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return layout{}, err
		}
		found := layout{id: topic.TopicID, leaders: make([]leader, len(topic.Partitions))}
		for _, p := range topic.Partitions {
			if p.Partition < 0 || int(p.Partition) >= len(found.leaders) {
				return layout{}, kerr.LeaderNotAvailable
			}
			found.leaders[p.Partition] = leader{p.Leader, p.LeaderEpoch}
		}
		if len(found.leaders) > 0 {
			c.hasSeenTopic.Store(true)
			return found, nil
		}
	}
	return layout{}, kerr.LeaderNotAvailable
}
