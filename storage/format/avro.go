package format

import (
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format/avro"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/message"
)

// Avro is a container in files, and a record in each message.
const Avro Name = "avro"

func avroKind() kind {
	return kind{
		name: Avro, extensions: []string{"avro"}, streamOptions: (*Format).valueOptions,
		container: container.Format{Magic: avro.Magic, Open: avro.Open, NewOutput: avro.NewOutput},
		messageInput: func(name Name, columns []types.Field, opts *options.Set) (message.Input, error) {
			f := &Format{name: name, columns: columns}
			f.valueOptions(opts)
			return avro.NewMessageInput(f.Declared, opts)
		},
		messageOutput: func(_ Name, columns []types.Field, opts *options.Set) (message.Output, error) {
			return avro.NewMessageOutput(columns, opts), nil
		},
	}
}
