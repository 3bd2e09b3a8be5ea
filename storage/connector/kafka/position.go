package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// position is how far a partition has been read. It is stored as its fields in order, big-endian.
type position struct {
	Topic topicID
	// First is the offset at which the job began, and Next the first that it has not read.
	First, Next int64
}

// inFormerTopic is the First of a job that went on after its topic was created again.
const inFormerTopic = -1

func encodePositions(positions ...position) []byte {
	stored, _ := binary.Append(nil, binary.BigEndian, positions) // their size is fixed
	return stored
}

func decodePositions(stored []byte) []position {
	positions := make([]position, len(stored)/binary.Size(position{}))
	_, _ = binary.Decode(stored, binary.BigEndian, positions) // as many as there are bytes for
	return positions
}

func (c cluster) partitionName(index int) string { return fmt.Sprintf("%s/%d", c.topic, index) }

// survey is what a topic held at one time.
type survey struct {
	layout
	began time.Time
	// starts has the first offset of each partition, and ends its last stable offset: the end of what is committed.
	starts, ends []int64
}

// origin returns where a new reader begins in each partition.
func (s survey) origin(atEnd bool) []position {
	offsets := s.starts
	if atEnd {
		offsets = s.ends
	}
	origin := make([]position, len(offsets))
	for i, offset := range offsets {
		origin[i] = position{Topic: s.id, First: offset, Next: offset}
	}
	return origin
}

// The timestamps that ask for either end of a partition, and the isolation level that stops at an open transaction.
const earliest, latest, readCommitted = -2, -1, 1

// survey asks for the topic's layout and, if wanted, its offsets.
func (c *client) survey(ctx context.Context, withOffsets bool) (s survey, _ error) {
	s.began = time.Now()
	err := c.retry(ctx, func(ctx context.Context) (err error) {
		if s.layout, err = c.describe(ctx); err != nil || !withOffsets {
			return err
		}
		if s.starts, err = c.listOffsets(ctx, len(s.leaders), earliest); err == nil {
			s.ends, err = c.listOffsets(ctx, len(s.leaders), latest)
		}
		return err
	})
	return s, c.failure(ctx, "read", err)
}

func (c *client) listOffsets(ctx context.Context, partitions int, timestamp int64) ([]int64, error) {
	topic := kmsg.ListOffsetsRequestTopic{Topic: c.topic}
	for i := range int32(partitions) {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = i, timestamp
		topic.Partitions = append(topic.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.ListOffsetsRequestTopic{topic}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	offsets, answered := make([]int64, partitions), 0
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode)); p.Partition >= 0 && int(p.Partition) < partitions && p.Offset >= 0 {
				offsets[p.Partition] = p.Offset
				answered++
			}
		}
	}
	if err == nil && answered < partitions {
		err = kerr.LeaderNotAvailable
	}
	return offsets, err
}

func (l layout) replaces(at position) bool {
	return l.id != at.Topic && l.id != topicID{} && at.Topic != topicID{}
}

func (c cluster) replacement() *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "topic %q has been deleted and created again since it was read", c.topic)
}

// loss returns why a partition cannot be read from at.Next on, or nil.
func (c cluster) loss(s survey, index int, at position) *sqlerr.Error {
	const code = sqlerr.ObjectNotInRequiredState
	switch {
	case s.replaces(at) || index >= len(s.starts):
		return c.replacement()
	case at.Next < s.starts[index]:
		return sqlerr.New(code, "offsets %d to %d of %s were removed, by retention or by request, before they were read",
			at.Next, s.starts[index]-1, c.partitionName(index))
	case at.Next > s.ends[index]:
		return sqlerr.New(code, "%s was read up to offset %d, and has since been truncated to offset %d", c.partitionName(index), at.Next, s.ends[index])
	}
	return nil
}
