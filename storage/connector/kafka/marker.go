package kafka

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// assumedRetention is for brokers that do not say how long they keep offsets. It is the shortest default that Kafka has had.
const assumedRetention = 24 * time.Hour

// marker is what a sink's last transaction left in its group, as the offset and the metadata of the topic's first partition.
// Its count is 0 if there is none.
type marker struct {
	count int64
	token string
}

// settle makes p the sink's only producer, and takes the parts that have been written out of l.
func (p *producer) settle(ctx context.Context, l *ledger) error {
	// The first look keeps a copy that has been overtaken from fencing the one that runs.
	preview := *l
	err := p.reconcile(ctx, &preview, false)
	if err == nil {
		// This aborts an earlier producer's open transaction, or waits for the end of one that it has committed.
		err = p.retry(ctx, func(ctx context.Context) error {
			_, _, err := p.ProducerID(ctx)
			return err
		})
	}
	if err == nil {
		err = p.reconcile(ctx, l, true)
	}
	return p.failure(ctx, "write to", err)
}

// reconcile brings l into line with the marker, or fails if going on from it could write rows a second time.
func (p *producer) reconcile(ctx context.Context, l *ledger, isFinal bool) error {
	m, err := p.readMarker(ctx, isFinal)
	if err != nil {
		return err
	}
	var doubt *sqlerr.Error
	switch ahead := m.count - l.Written; {
	case ahead > 0 && ahead <= int64(len(l.Parts)) && m.token == l.Token:
		l.advance(ahead)
	case ahead > 0:
		l.Written = m.count
		doubt = sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s has rows that another copy of this sink wrote after this one's checkpoint", p.cluster).
			WithDetail("The data directory is a backup or a copy, or one of those has run. Going on would write those rows again.")
	case m.count == 0 && len(l.Parts) > 0 && isFinal && time.Since(l.StagedAt) >= p.offsetRetention(ctx):
		doubt = sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s may or may not have the rows of the sink's last checkpoint", p.cluster).
			WithDetail("The sink stopped as it wrote them, at %s, and Kafka keeps no record of that for so long.", l.StagedAt.UTC().Format(time.RFC3339))
	}
	if doubt == nil || p.sink.mayRepeat {
		return nil
	}
	return doubt.WithHint("With ALTER SINK, set another topic, or on_duplicates = 'allow'. Then resume the sink.")
}

// readMarker waits, if stable is set, for a transaction that is being committed.
func (p *producer) readMarker(ctx context.Context, stable bool) (m marker, _ error) {
	if stable {
		ctx = kadm.RequireStable(ctx)
	}
	err := p.retry(ctx, func(ctx context.Context) error {
		offsets, err := p.admin.FetchOffsets(ctx, p.id)
		if isAny(err, kerr.GroupIDNotFound) {
			return nil
		}
		found, _ := offsets.Lookup(p.topic, 0)
		m = marker{count: max(0, found.At), token: found.Metadata}
		return cmp.Or(err, found.Err)
	})
	return m, err
}

// offsetRetention returns how long a marker is sure to be kept.
func (p *producer) offsetRetention(ctx context.Context) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	if coordinator := p.admin.FindGroupCoordinators(ctx, p.id)[p.id]; coordinator.Err == nil {
		described, _ := p.admin.DescribeBrokerConfigs(ctx, coordinator.NodeID) // not every user may
		if minutes, err := strconv.ParseInt(setting(described, "offsets.retention.minutes"), 10, 32); err == nil {
			return time.Duration(min(minutes, 1<<24)) * time.Minute
		}
	}
	return assumedRetention
}

// commitMarker adds m to the open transaction.
func (p *producer) commitMarker(ctx context.Context, m marker) error {
	return p.retry(ctx, func(ctx context.Context) error {
		id, epoch, err := p.ProducerID(ctx)
		if err != nil {
			return err
		}
		add := kmsg.NewPtrAddOffsetsToTxnRequest()
		add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = p.id, p.id, id, epoch
		added, err := add.RequestWith(ctx, p)
		if err == nil {
			err = kerr.ErrorForCode(added.ErrorCode)
		}
		if err != nil {
			return err
		}
		offset := kmsg.NewTxnOffsetCommitRequestTopicPartition()
		offset.Offset, offset.Metadata = m.count, &m.token
		commit := kmsg.NewPtrTxnOffsetCommitRequest()
		commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = p.id, p.id, id, epoch
		commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: p.topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{offset}}}
		committed, err := commit.RequestWith(ctx, p)
		switch {
		case err != nil:
			return err
		case len(committed.Topics) != 1 || len(committed.Topics[0].Partitions) != 1:
			return kerr.UnknownServerError
		}
		return kerr.ErrorForCode(committed.Topics[0].Partitions[0].ErrorCode)
	})
}
