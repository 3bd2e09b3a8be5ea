package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	// heartbeat is also how soon a member hears that another has come or gone.
	heartbeat = 500 * time.Millisecond
	leaveWait = 5 * time.Second
	// HandOver is how long Owner.GiveUp may take.
	HandOver = 5 * time.Second
)

// joinGroup makes the server a member, which is assigned partitions of the topic but fetches none.
func (c *Cluster) joinGroup(group, topic string, more ...kgo.Opt) (*kgo.Client, error) {
	client, err := c.brokers.Connect(append(more,
		kgo.ClientID(c.Self.Name+"@"+c.Self.Address), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(c.Timeout), kgo.RebalanceTimeout(c.Timeout+HandOver), kgo.HeartbeatInterval(heartbeat),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))...)
	if err == nil {
		client.PauseFetchTopics(topic)
	}
	return client, err
}

func leave(client *kgo.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), leaveWait)
	defer cancel()
	_ = client.LeaveGroupContext(ctx) // or else its session times out
	client.Close()
}

// Join returns once the server is among Nodes.
func (c *Cluster) Join(ctx context.Context) (err error) {
	joining, stop := context.WithTimeout(ctx, c.Timeout+patience)
	defer stop()
	c.membership, err = c.joinGroup(c.kafkaName(), c.commandsTopic(), kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { stop() }))
	if err != nil {
		return err
	}
	// As it fetches nothing, a poll ends only with why it could not join.
	for err = c.membership.PollFetches(joining).Err(); kerr.IsRetriable(err); {
		err = c.membership.PollFetches(joining).Err()
	}
	switch {
	case errors.Is(err, context.Canceled):
		return ctx.Err()
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return sqlerr.New(sqlerr.InvalidParameterValue, "the brokers refuse a timeout of %s", c.Timeout).
			WithHint("Set --cluster-timeout between their group.min.session.timeout.ms and group.max.session.timeout.ms.")
	}
	return c.brokers.Failure(ctx, "join group "+c.kafkaName(), err)
}

func (c *Cluster) members(ctx context.Context, group string) (members []kadm.DescribedGroupMember, _ error) {
	err := c.brokers.Try(ctx, "describe group "+group, func(ctx context.Context) error {
		described, err := c.brokers.DescribeGroups(ctx, group)
		if members, err = described[group].Members, cmp.Or(err, described.Error()); errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	})
	return members, err
}

func nodeOf(member kadm.DescribedGroupMember) Node {
	name, address, _ := strings.Cut(member.ClientID, "@")
	return Node{name, address}
}

// Nodes returns the servers that are members now, by name.
func (c *Cluster) Nodes(ctx context.Context) (nodes []Node, _ error) {
	members, err := c.members(ctx, c.kafkaName())
	for _, member := range members {
		nodes = append(nodes, nodeOf(member))
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(nodes), err
}

// Owner is told which shards of a job are this server's. Its methods are called one at a time.
type Owner interface {
	Take(shards []int32)
	// GiveUp returns when the shards have stopped. isLost says that another server may have them already.
	GiveUp(shards []int32, isLost bool)
}

// Join has the server take its share of the job's shards, until it calls the result.
func (j Job) Join(owner Owner) (func(), error) {
	on := func(then func([]int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			then(partitions[j.stateTopic()])
		}
	}
	client, err := j.cluster.joinGroup(j.name(), j.stateTopic(), kgo.OnPartitionsAssigned(on(owner.Take)),
		kgo.OnPartitionsRevoked(on(func(shards []int32) { owner.GiveUp(shards, false) })),
		kgo.OnPartitionsLost(on(func(shards []int32) { owner.GiveUp(shards, true) })))
	return func() { leave(client) }, err
}

// Owners returns the server that each shard is assigned to. While they are being moved, it lacks some.
func (j Job) Owners(ctx context.Context) (map[int]Node, error) {
	members, err := j.cluster.members(ctx, j.name())
	owners := map[int]Node{}
	for _, member := range members {
		if assigned, ok := member.Assigned.AsConsumer(); ok {
			for _, topic := range assigned.Topics {
				for _, shard := range topic.Partitions {
					owners[int(shard)] = nodeOf(member)
				}
			}
		}
	}
	return owners, err
}

// Expel removes from the job's group whoever is no server of the cluster any more, so that the two groups never disagree for long.
func (j Job) Expel(ctx context.Context) error {
	// A server is in the cluster before it is in a job, so the job must be read first.
	members, err := j.cluster.members(ctx, j.name())
	if err != nil {
		return err
	}
	nodes, err := j.cluster.Nodes(ctx)
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = j.name()
	for _, member := range members {
		if !slices.Contains(nodes, nodeOf(member)) {
			request.Members = append(request.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
		}
	}
	if err == nil && len(request.Members) > 0 {
		_, err = request.RequestWith(ctx, j.cluster.membership)
	}
	return err
}
