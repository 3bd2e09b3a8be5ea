package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/connector/kafka"
	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/storage/objectstore"
	"github.com/millrace-sql/millrace/storage/state"
)

const (
	// transferBytes is how much state is restored at a time.
	transferBytes = 8 << 20
	// copyTrusted is how long a copy can go on from where it was. A compacted topic keeps its deletions for a day.
	copyTrusted = time.Hour
)

// claimKey is that of the record by which an owner begins. No key of a store starts with its byte.
var claimKey = []byte{0}

// Copy is a shard's checkpoint in a server's own store. It belongs to one goroutine.
//
// The store's keys start with a space and ID. Those of the state topic are the same without the ID.
type Copy struct {
	job   Job
	shard int
	store *kv.Store
	ID    uint64
	// Restores counts the times that it has changed other than by its own commits.
	Restores int
	// next is the offset after the last record that the store has, and current when there was no later one.
	next    int64
	current time.Time
	// timeout is that of its transactions.
	timeout time.Duration
}

// NewCopy returns an empty copy, under an ID that nothing else in the store has. The caller drops it.
func (j Job) NewCopy(shard int, store *kv.Store, id uint64) *Copy {
	return &Copy{job: j, shard: shard, store: store, ID: id, timeout: transactionTimeout}
}

// Drop empties the copy.
func (c *Copy) Drop() error {
	batch := c.store.NewBatch()
	for _, space := range []kv.Space{kv.SpaceState, kv.SpaceViews, kv.SpaceJobs, kv.SpaceRejected} {
		batch.DeletePrefix(c.Prefix(space))
	}
	c.next = 0
	c.Restores++
	if err := batch.Apply(); err != nil {
		return err
	}
	return state.Sweep(c.store, c.ID)
}

// Prefix returns the start of the copy's keys in a space.
func (c *Copy) Prefix(space kv.Space) []byte {
	return binary.BigEndian.AppendUint64([]byte{space}, c.ID)
}

func (c *Copy) runKey(id uint64) string { return fmt.Sprintf("%s%016x", c.runsPrefix(), id) }

func (c *Copy) runsPrefix() string {
	return c.job.cluster.objectKey("jobs", c.job.id, strconv.Itoa(c.shard), "")
}

// Claim is the right to commit a shard's checkpoints, until a later claim. After a failure it is only closed.
type Claim struct {
	*Copy
	producer *kgo.Client
}

// Claim fences every earlier owner, and then brings the copy up to the last checkpoint. sink is nil for a view.
// The caller closes the result.
func (c *Copy) Claim(ctx context.Context, sink *kafka.Direct) (_ *Claim, err error) {
	cluster := c.job.cluster
	// Whatever is here before the claim commits is an earlier owner's, who can no longer commit it.
	var found []string
	if err := cluster.bucket.List(ctx, c.runsPrefix(), true, func(o objectstore.Object) { found = append(found, o.Key) }); err != nil {
		return nil, err
	}
	claim := &Claim{Copy: c}
	if claim.producer, err = cluster.brokers.Connect(c.producerOptions(sink)...); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			claim.Close()
		}
	}()
	mark := c.record(claimKey, []byte(rand.Text()))
	if err := claim.transact(ctx, &Records{recent: []*kgo.Record{mark}}); err != nil {
		return nil, err
	}
	if err := c.restore(ctx, mark); err != nil {
		return nil, err
	}
	named, err := state.FetchRuns(c.store, c.ID, func(id uint64, to io.Writer) error { return c.download(ctx, id, to) })
	if err != nil {
		return nil, err
	}
	needed := map[string]bool{}
	for id := range named {
		needed[c.runKey(id)] = true
	}
	c.remove(ctx, slices.DeleteFunc(found, func(key string) bool { return needed[key] }))
	return claim, nil
}

func (c *Copy) record(key, value []byte) *kgo.Record {
	return &kgo.Record{Topic: c.job.stateTopic(), Partition: int32(c.shard), Key: key, Value: value}
}

// restore applies the state topic up to the mark of a claim.
func (c *Copy) restore(ctx context.Context, mark *kgo.Record) error {
	from := kgo.NewOffset().At(c.next)
	if time.Since(c.current) > copyTrusted {
		if from = kgo.NewOffset().AtStart(); c.next > 0 {
			if err := c.Drop(); err != nil {
				return err
			}
		}
	}
	reader, err := c.job.cluster.newReader(c.job.stateTopic(), c.shard, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		waiting, cancel := context.WithTimeout(ctx, transactionTimeout)
		records, err := reader.Next(waiting)
		if cancel(); err != nil && ctx.Err() == nil && waiting.Err() == context.DeadlineExceeded {
			return sqlerr.New(sqlerr.UnableToConnect, "topic %s has given nothing for %s", c.job.stateTopic(), transactionTimeout)
		} else if err != nil {
			return err
		}
		batch, next := c.store.NewBatch(), c.next
		var last *kgo.Record
		for _, r := range records {
			if r.Offset >= mark.Offset {
				last = r
				break
			}
			switch next = r.Offset + 1; {
			case r.Attrs.IsControl() || len(r.Key) == 0 || bytes.Equal(r.Key, claimKey):
			case r.Value == nil:
				batch.Delete(append(c.Prefix(r.Key[0]), r.Key[1:]...))
			default:
				batch.Set(append(c.Prefix(r.Key[0]), r.Key[1:]...), r.Value)
			}
		}
		if !batch.IsEmpty() {
			c.Restores++
		}
		if err := batch.Apply(); err != nil {
			return err
		}
		switch c.next = next; {
		case last == nil:
		case !bytes.Equal(last.Value, mark.Value):
			return sqlerr.New(sqlerr.IOError, "another server has taken shard %d", c.shard) // and compaction has removed the mark
		default:
			c.current = time.Now()
			return nil
		}
	}
}

func (c *Copy) download(ctx context.Context, id uint64, to io.Writer) error {
	bucket := c.job.cluster.bucket
	object, err := bucket.Stat(ctx, c.runKey(id))
	part := make([]byte, min(object.Size, transferBytes))
	for at := int64(0); at < object.Size && err == nil; at += int64(len(part)) {
		part = part[:min(int64(len(part)), object.Size-at)]
		if err = bucket.Read(ctx, object, part, at); err == nil {
			_, err = to.Write(part)
		}
	}
	return err
}

// remove deletes objects that no checkpoint names. If that fails, the next claim finds them.
func (c *Copy) remove(ctx context.Context, keys []string) {
	for _, key := range keys {
		if err := c.job.cluster.bucket.Delete(ctx, key); err != nil {
			return
		}
	}
}

// Close gives up the claim.
func (c *Claim) Close() { c.producer.Close() }
