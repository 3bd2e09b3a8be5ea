package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/catalog"
)

const (
	// commandFormat is the version of commands, and of all else that a cluster stores.
	commandFormat = 1
	// patience is how long a server waits for the log, once that has stopped moving.
	patience   = 30 * time.Second
	retryDelay = 500 * time.Millisecond
)

// ErrOutcomeUnknown says that a command has been sent, and has not been seen to come back.
var ErrOutcomeUnknown = sqlerr.New(sqlerr.ConnectionFailure, "it is not known whether the cluster has made the change").
	WithHint("Look at the definition once the brokers answer, or run the statement again with IF NOT EXISTS or IF EXISTS.")

// Command is an entry of the log. It is stored as JSON.
type Command struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Version is the offset up to which its author had applied the log. See conflicts for what may come between.
	Version int64 `json:"version"`

	// Key is set in the first command, to the public half of the cluster's key.
	Key   string         `json:"key,omitempty"`
	Edits []catalog.Edit `json:"edits,omitempty"`
	Hold  *Hold          `json:"hold,omitempty"`
	// Release ends holds.
	Release []Holder `json:"release,omitempty"`
}

// Holder is a live query.
type Holder struct {
	Node  string `json:"node"`
	Query int64  `json:"query"`
}

// Hold says that a live query has pinned functions.
type Hold struct {
	Holder
	Pins []catalog.Pin `json:"pins"`
}

// Log follows the cluster's commands. It is safe for concurrent use.
type Log struct {
	cluster  *Cluster
	producer *kgo.Client
	apply    func(*Command) error
	stop     func()
	stopped  chan struct{}

	mu wait.Mutex
	// next is the offset after the last command. Only the goroutine that follows changes it and conflicts.
	next      int64
	conflicts conflicts
	// failure is why no more can be applied.
	failure error
	// outcomes has an entry for each command of this server that is awaited.
	outcomes map[string]*outcome
}

type outcome struct {
	command             *Command
	isKnown, hasCounted bool
}

// OpenLog has one goroutine call apply with each command that counts, and returns when it has caught up. The caller closes the log.
func (c *Cluster) OpenLog(ctx context.Context, apply func(*Command) error) (*Log, error) {
	producer, err := c.brokers.Connect(kgo.ProducerBatchMaxBytes(maxRecordBytes), kgo.ProducerLinger(0))
	if err != nil {
		return nil, err
	}
	l := &Log{cluster: c, producer: producer, apply: apply, stopped: make(chan struct{}), conflicts: newConflicts(), outcomes: map[string]*outcome{}}
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	go l.follow(following)
	if _, err = l.CatchUp(ctx); err == nil && l.lacksKey() {
		if err = l.Append(ctx, Command{Key: c.peers.publicKey()}); err == catalog.ErrOvertaken { //nolint:errorlint // it is never wrapped
			err = nil
		}
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Log) lacksKey() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conflicts.defined == 0
}

func (l *Log) follow(ctx context.Context) {
	defer close(l.stopped)
	defer l.mu.Update(func() { l.failure = errLogClosed })
	for ctx.Err() == nil {
		if err := l.read(ctx); ctx.Err() == nil {
			l.cluster.Log.Error("could not follow the cluster's commands", "error", sqlerr.From(err).Message)
		}
		_ = wait.Sleep(ctx, retryDelay) // the loop looks at the context
	}
}

var errLogClosed = sqlerr.New(sqlerr.AdminShutdown, "the server has left its cluster")

func (l *Log) read(ctx context.Context) error {
	reader, err := l.cluster.newReader(l.cluster.commandsTopic(), 0, kgo.NewOffset().At(l.next))
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		records, err := reader.Next(ctx)
		for _, record := range records {
			// To skip a command would be to disagree with the other servers from then on.
			if err := l.take(record); err != nil {
				l.mu.Update(func() { l.failure = err })
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

func (l *Log) take(record *kgo.Record) error {
	command := &Command{}
	topic := l.cluster.commandsTopic()
	switch isCommand := json.Unmarshal(record.Value, command) == nil && command.Format > 0; {
	case record.Offset != l.next:
		return sqlerr.New(sqlerr.DataCorrupted, "topic %s has lost its commands from offset %d to %d", topic, l.next, record.Offset-1).
			WithHint("It must be neither compacted nor trimmed.")
	case command.Format > commandFormat:
		return sqlerr.New(sqlerr.FeatureNotSupported, "a later release has written offset %d of topic %s, in format %d", record.Offset, topic, command.Format).
			WithHint("Upgrade this server.")
	case !isCommand:
		// No server takes this for a command, so they still agree.
		l.cluster.Log.Warn("the cluster's topic has a message that is no command", "topic", topic, "offset", record.Offset)
		l.mu.Update(func() { l.next++ })
		return nil
	}
	counts := l.conflicts.counts(command)
	if counts && command.Key != "" && command.Key != l.cluster.peers.publicKey() {
		return sqlerr.New(sqlerr.InvalidAuthorization, "%s is not the key of cluster %q", l.cluster.bucket.URL(l.cluster.objectKey("key")), l.cluster.Name).
			WithHint("Give every server the same --artifacts.")
	}
	l.mu.Lock()
	own := l.outcomes[command.ID]
	l.mu.Unlock()
	if own != nil {
		command = own.command // its author knows the records by their addresses
	}
	if counts {
		if err := l.apply(command); err != nil {
			return err
		}
	}
	l.mu.Update(func() {
		if l.next, l.failure = l.next+1, nil; counts {
			l.conflicts.note(command, l.next)
		}
		if own != nil && !own.isKnown {
			own.isKnown, own.hasCounted = true, counts
		}
	})
	return nil
}

// await calls done, under the lock, until it returns true.
func (l *Log) await(ctx context.Context, done func() bool) error {
	var failure error
	var deadline time.Time
	seen := int64(-1)
	err := l.mu.AwaitTimed(ctx, func() (bool, time.Time) {
		switch {
		case done():
			return true, deadline
		case l.failure != nil:
			failure = l.failure
		case l.next != seen:
			seen, deadline = l.next, time.Now().Add(patience)
		case !time.Now().Before(deadline):
			failure = sqlerr.New(sqlerr.UnableToConnect, "topic %s has given no command for %s", l.cluster.commandsTopic(), patience)
		}
		return failure != nil, deadline
	})
	return cmp.Or(err, failure)
}

// CatchUp returns once every command that the log has now is applied, with the version that has been reached.
func (l *Log) CatchUp(ctx context.Context) (version int64, _ error) {
	end, err := l.cluster.end(ctx, l.cluster.commandsTopic(), 0)
	if err != nil {
		return 0, err
	}
	err = l.await(ctx, func() bool {
		version = l.next
		return l.next >= end
	})
	return version, err
}

// Append returns once the command is applied, or with catalog.ErrOvertaken if it does not count.
func (l *Log) Append(ctx context.Context, command Command) error {
	command.Format, command.ID = commandFormat, rand.Text()
	value, err := json.Marshal(command)
	if err != nil {
		return err
	}
	own := &outcome{command: &command}
	l.mu.Update(func() { l.outcomes[command.ID] = own })
	defer l.mu.Update(func() { delete(l.outcomes, command.ID) })
	// A record that may have been sent cannot be called back, so the producer may go on for longer than the caller waits.
	refused := make(chan error, 1)
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	l.producer.Produce(waiting, &kgo.Record{Topic: l.cluster.commandsTopic(), Value: value}, func(_ *kgo.Record, err error) {
		if err != nil {
			refused <- err
			stop()
		}
	})
	switch err := l.await(waiting, func() bool { return own.isKnown }); {
	case err == nil && own.hasCounted:
		return nil
	case err == nil:
		return catalog.ErrOvertaken
	case len(refused) > 0:
		return l.cluster.brokers.Failure(ctx, "write to topic "+l.cluster.commandsTopic(), <-refused)
	default:
		return ErrOutcomeUnknown.WithDetail("%s", sqlerr.From(err).Message)
	}
}

// Close stops following.
func (l *Log) Close() {
	l.stop()
	<-l.stopped
	l.producer.Close()
}
