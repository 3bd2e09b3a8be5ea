package kafka

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Brokers is a connection to a Kafka cluster, for uses other than a source or a sink. It is safe for concurrent use.
type Brokers struct {
	*kadm.Client
	own   *client
	hints map[sqlerr.Code]string
}

// NewBrokers reads the options by which a source connects, other than its topic.
// In failures, hints replace those that are meant for a source or a sink. The caller closes the result.
func NewBrokers(opts *options.Set, hints map[sqlerr.Code]string, log *slog.Logger) (_ *Brokers, err error) {
	c := cluster{log: log, brokers: options.Get(opts, "brokers", nil, parseBrokers), timeout: opts.Duration("timeout", defaultTimeout)}
	if c.security, err = newSecurity(opts); err != nil {
		return nil, err
	} else if err := opts.Err(); err != nil {
		return nil, err
	}
	own, err := c.connect()
	if err != nil {
		return nil, err
	}
	return &Brokers{kadm.NewClient(own.Client), own, hints}, nil
}

// Address returns that of one broker.
func (b *Brokers) Address() string { return b.own.brokers[0] }

// Connect returns another client, which the caller closes.
func (b *Brokers) Connect(more ...kgo.Opt) (*kgo.Client, error) {
	c, err := b.own.connect(more...)
	if err != nil {
		return nil, err
	}
	return c.Client, nil
}

// Trust says that the address has proved right, so that failures are worth waiting out from now on.
func (b *Brokers) Trust() { b.own.hasSeenTopic.Store(true) }

// Try calls try until it succeeds, fails for good, or has taken the timeout. An error says "could not", and then what.
func (b *Brokers) Try(ctx context.Context, what string, try func(context.Context) error) error {
	return b.Failure(ctx, what, b.own.retry(ctx, try))
}

// Failure words err as Try does, with an SQLSTATE that tells whether to try again.
func (b *Brokers) Failure(ctx context.Context, what string, err error) error {
	return worded(ctx, err, func(code sqlerr.Code, hint string) error {
		return sqlerr.New(code, "could not %s at %s: %v", what, strings.Join(b.own.brokers, ","), err).WithHint("%s", cmp.Or(b.hints[code], hint))
	})
}
