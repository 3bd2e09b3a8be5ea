// Package cluster is what the servers of a cluster share, in Kafka and in a bucket. It knows nothing of plans.
//
// Kafka orders, assigns and fences, so the package has no protocol of its own for any of those. With P for "millrace.NAME":
//
//	P.commands     a topic of one partition, with every change to the catalog
//	P              a consumer group, whose members are the servers
//	P.JOB          a consumer group, which assigns the job's shards
//	P.JOB.state    a compacted topic with the keys of each shard's checkpoint, in the partition of its number
//	P.JOB.shuffle  a topic with the rows on their way to each shard
//	P.JOB.SHARD    a transactional ID, whose transactions write both of those and the job's output
//
// Under NAME in the bucket's prefix are
//
//	key                    what servers know each other by
//	functions/             the artifacts
//	jobs/JOB/SHARD/RUN     a large run of operator state
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/objectstore"
)

const (
	// DefaultTimeout is that of a Config.
	DefaultTimeout = 10 * time.Second
	// LeastTimeout leaves room for a few heartbeats.
	LeastTimeout = 4 * heartbeat
)

var brokerHints = map[sqlerr.Code]string{
	sqlerr.InsufficientPrivilege: `A server needs all rights on the topics, the groups and the transactional IDs that start with "millrace." and the cluster's name, and Write on the topics of sinks.`,
	// One transaction has a sink's messages and the cluster's own records, and its error does not say which was refused.
	sqlerr.ProgramLimitExceeded: fmt.Sprintf("A definition, a shuffled row or a view's row can have up to %d MB in a cluster, and no setting raises that. "+
		"If it is a sink's message that is too large, raise its topic's max.message.bytes, and resume the sink.", maxRecordBytes>>20),
}

// Config says how a server reaches its cluster.
type Config struct {
	Name string
	// Brokers has the options by which a Kafka source connects.
	Brokers *options.Set
	// Objects is a prefix in a bucket.
	Objects objectstore.URL
	// Listen is where other servers connect. The default is a free port, at the address from which the brokers are reached.
	Listen string
	// Advertise is how they name that place, if that differs.
	Advertise string
	// Timeout is how long a server may be silent before its shards go to others.
	Timeout time.Duration
	Log     *slog.Logger
}

// Node is one run of one server.
type Node struct{ Name, Address string }

// Cluster is one server's view of it. It is safe for concurrent use.
type Cluster struct {
	Config
	Self Node
	// KafkaID names the brokers' cluster.
	KafkaID string

	brokers    *kafka.Brokers
	bucket     *objectstore.Bucket
	peers      *peers
	membership *kgo.Client
	answeredAt atomic.Pointer[time.Time]
}

// Open reaches the brokers and the bucket, and listens. The server is no member before Join. The caller closes the result.
func Open(ctx context.Context, config Config) (_ *Cluster, err error) {
	if ok, _ := regexp.MatchString(`^[A-Za-z0-9-]{1,64}$`, config.Name); !ok {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the name of a cluster is up to 64 letters, digits and hyphens, and not %q", config.Name)
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	c := &Cluster{Config: config}
	if c.brokers, err = kafka.NewBrokers(config.Brokers, brokerHints, config.Log); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if err := c.brokers.Try(ctx, "reach Kafka", func(ctx context.Context) error {
		found, err := c.brokers.BrokerMetadata(ctx)
		c.KafkaID = found.Cluster
		return err
	}); err != nil {
		return nil, err
	}
	c.brokers.Trust()
	c.noteAnswer()
	if c.bucket, err = (objectstore.Access{}).Connect(ctx, config.Objects.Bucket); err != nil {
		return nil, err
	}
	secret, err := c.secret(ctx)
	if err != nil {
		return nil, sqlerr.From(err).Within("could not get the cluster's key")
	}
	if c.peers, err = newPeers(secret, config, c.brokers.Address()); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	c.Self = Node{Name: cmp.Or(host, "server") + "-" + strings.ToLower(rand.Text()[:8]), Address: cmp.Or(config.Advertise, c.peers.listener.Addr().String())}
	if host, _, err := net.SplitHostPort(c.Self.Address); err != nil || host == "" || net.ParseIP(host).IsUnspecified() {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "other servers cannot connect to %q", c.Self.Address).
			WithHint("Give --peer-advertise the host and the port at which they reach this one.")
	}
	return c, c.createTopic(ctx, c.commandsTopic(), 1, keptForever)
}

// secret returns the cluster's key, which the first server makes.
func (c *Cluster) secret(ctx context.Context) ([]byte, error) {
	const mostBytes = 1 << 10
	key := c.objectKey("key")
	object, err := c.bucket.Stat(ctx, key)
	if errors.Is(err, objectstore.ErrNotFound) {
		made := strings.NewReader(rand.Text() + rand.Text())
		if err = c.bucket.Put(ctx, key, made, made.Size(), objectstore.Keep); err == nil || errors.Is(err, objectstore.ErrConflict) {
			object, err = c.bucket.Stat(ctx, key)
		}
	}
	if err != nil {
		return nil, err
	}
	secret := make([]byte, min(object.Size, mostBytes))
	return secret, c.bucket.Read(ctx, object, secret, 0)
}

// Functions returns the prefix for artifacts.
func (c *Cluster) Functions() objectstore.URL {
	return objectstore.URL{Bucket: c.Objects.Bucket, Key: c.objectKey("functions")}
}

func (c *Cluster) objectKey(parts ...string) string {
	return c.Objects.Under(c.Name + "/" + strings.Join(parts, "/"))
}

// kafkaName returns the name of a topic, a group or a transactional ID.
func (c *Cluster) kafkaName(parts ...string) string {
	return strings.Join(append([]string{"millrace", c.Name}, parts...), ".")
}

func (c *Cluster) commandsTopic() string { return c.kafkaName("commands") }

// Close leaves the cluster, once its jobs and its log have been closed.
func (c *Cluster) Close() {
	if c.membership != nil {
		leave(c.membership)
	}
	if c.peers != nil {
		c.peers.close()
	}
	c.brokers.Close()
}
