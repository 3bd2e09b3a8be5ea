// Package blackhole is the sink that discards every change, so that a query can run for its own sake.
package blackhole

import (
	"context"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
)

// sink is its own writer and encoder.
type sink struct{ connector.Unstaged }

// New returns the sink. It takes the options of a format, so that it can stand in for
// stdout, but encodes nothing. The caller checks opts.Err afterwards.
func New(columns []types.Field, opts *options.Set) (connector.Sink, error) {
	if _, err := format.NewOutput(columns, opts, ""); err != nil {
		return nil, err
	}
	return sink{}, nil
}

func (sink) Describe() string { return "blackhole" }

// Updatable implements connector.Updatable.
func (sink) Updatable() {}

// Upserts implements connector.Upserter.
func (sink) Upserts() {}

// Replaceable implements connector.Replaceable.
func (sink) Replaceable() {}

func (s sink) Open(context.Context, connector.SinkRequest) (connector.Writer, error) { return s, nil }

func (s sink) NewEncoder() connector.Encoder { return s }

func (sink) Encode(vector.Batch) error { return nil }

func (sink) Send(context.Context) error { return nil }
