package cluster

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
)

const (
	contactInterval = time.Second
	// longestSilence is several intervals, so that one slow answer does not take a server out of service.
	longestSilence = 5 * time.Second
)

// KeepContact asks the brokers now and then what every statement asks them first, until ctx ends.
// The group's heartbeats would not do, as they stop while it waits for a member.
func (c *Cluster) KeepContact(ctx context.Context) {
	for ctx.Err() == nil {
		if _, err := c.end(ctx, c.commandsTopic(), 0); err == nil {
			c.noteAnswer()
		}
		_ = wait.Sleep(ctx, contactInterval)
	}
}

func (c *Cluster) noteAnswer() { c.answeredAt.Store(new(time.Now())) }

// CheckContact fails if the brokers have stopped answering KeepContact. It does not ask them.
func (c *Cluster) CheckContact() error {
	if silence := time.Since(*c.answeredAt.Load()); silence > longestSilence {
		return sqlerr.New(sqlerr.UnableToConnect, "the cluster's brokers have not answered for %s", silence.Round(time.Second))
	}
	return nil
}
