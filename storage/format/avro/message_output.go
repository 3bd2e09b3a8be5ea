package avro

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/message"
)

type messageOutput struct {
	subject
	columns []types.Field
}

// NewMessageOutput reads the options of a sink of messages. Without a registry, they are bare records.
func NewMessageOutput(columns []types.Field, opts *options.Set) message.Output {
	return messageOutput{readSubject(opts), columns}
}

// NewMessageEncoder registers the schema.
func (o messageOutput) NewMessageEncoder(ctx context.Context, _ *time.Location) (message.Encoder, error) {
	e := &messageEncoder{encoder: newEncoder(o.columns)}
	if o.registry == nil {
		return e, nil
	}
	id, err := o.registry.Register(ctx, o.name, schemaOf(o.columns))
	e.frame = binary.BigEndian.AppendUint32([]byte{0}, id)
	return e, err
}

type messageEncoder struct {
	*encoder
	frame []byte
}

func (e *messageEncoder) AppendMessage(dst []byte, row int) ([]byte, error) {
	return e.appendRow(append(dst, e.frame...), row)
}
