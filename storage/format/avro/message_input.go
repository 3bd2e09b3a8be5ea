package avro

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/message"
	"github.com/millrace-sql/millrace/storage/format/registry"
)

// With a registry, a message is framed as Confluent's are: a zero byte, and then the number of its schema, big-endian.
const frameBytes = 5

// subject is where a registry keeps the schemas of a topic.
type subject struct {
	registry *registry.Client // or nil
	name     string
}

func readSubject(opts *options.Set) subject {
	s := subject{registry: registry.New(opts)}
	if s.registry != nil && opts.IsForKey() {
		s.name = opts.String("key_schema_subject", opts.String("topic", "")+"-key")
	} else if s.registry != nil {
		s.name = opts.String("schema_subject", opts.String("topic", "")+"-value")
	}
	return s
}

type messageInput struct {
	subject
	declared func(*time.Location) container.Declared
	// sole is the schema of every message, where there is no registry.
	sole *Schema
	byID sync.Map
}

// NewMessageInput reads the options of a source of messages. Declared gives its columns, or none while they are inferred.
func NewMessageInput(declared func(zone *time.Location) container.Declared, opts *options.Set) (message.Input, error) {
	in := &messageInput{subject: readSubject(opts), declared: declared}
	if in.registry != nil {
		return in, nil
	}
	option := "avro_schema"
	if opts.IsForKey() {
		option = "key_avro_schema"
	}
	schema := opts.String(option, "")
	if columns := declared(time.UTC).Columns; schema == "" && columns != nil {
		schema = schemaOf(columns)
	}
	var err error
	if schema != "" {
		in.sole, err = Parse(schema)
	}
	return in, err
}

// Infer implements connector.Inferrer. It reads no message.
func (in *messageInput) Infer(ctx context.Context, _ int64) (connector.Inference, error) {
	schema := in.sole
	if in.registry != nil {
		latest, err := in.registry.Latest(ctx, in.name)
		if errors.Is(err, registry.ErrUnknown) {
			err = sqlerr.From(err).WithHint("Declare the columns, or set schema_subject.")
		} else if err == nil {
			schema, err = Parse(latest.Text, latest.References...)
		}
		if err != nil {
			return connector.Inference{}, err
		}
	} else if schema == nil {
		return connector.Inference{}, sqlerr.New(sqlerr.InvalidObjectDefinition, "an Avro message does not tell its own columns").
			WithHint("Set schema_registry or avro_schema.")
	}
	return connector.Inference{Columns: schema.Fields()}, nil
}

// schema returns the schema with a number. If there is none, the fault is the message's, and else the registry's.
func (in *messageInput) schema(ctx context.Context, id uint32) (_ *Schema, unreadable *sqlerr.Error, _ error) {
	if in.registry == nil {
		return in.sole, nil, nil
	} else if known, ok := in.byID.Load(id); ok {
		return known.(*Schema), nil, nil
	}
	found, err := in.registry.ByID(ctx, id)
	if errors.Is(err, registry.ErrUnknown) {
		return nil, sqlerr.From(err), nil
	} else if err != nil {
		return nil, nil, err
	}
	schema, err := Parse(found.Text, found.References...)
	if err != nil {
		return nil, sqlerr.From(err).Within("schema number %d", id), nil
	}
	in.byID.Store(id, schema)
	return schema, nil, nil
}

// unframe returns the number of a message's schema, and its record.
func (in *messageInput) unframe(m []byte) (id uint32, record []byte, _ *sqlerr.Error) {
	if in.registry == nil {
		return 0, m, nil
	} else if len(m) < frameBytes || m[0] != 0 {
		return 0, nil, sqlerr.New(sqlerr.BadFileFormat, "the message does not start with a zero byte and the number of an Avro schema").
			WithHint("For Avro that was written without a registry, set avro_schema in place of schema_registry.")
	}
	return binary.BigEndian.Uint32(m[1:]), m[frameBytes:], nil
}

func (in *messageInput) damaged() *sqlerr.Error {
	err := sqlerr.New(sqlerr.BadFileFormat, "the message does not fit its Avro schema")
	if in.registry == nil {
		return err.WithHint("Set schema_registry, or set avro_schema to the schema that it was written with.")
	}
	return err
}

// selectFields matches a schema with the declared columns, of which it may lack any but not all.
func selectFields(schema *Schema, declared container.Declared, wanted []int) (*container.Selection, error) {
	fields := slices.Clone(schema.Fields())
	isDeclared, isWritten := foldedNames(declared.Columns), foldedNames(fields)
	for i, f := range schema.fields() {
		if isDeclared[strings.ToLower(f.name)] {
			continue
		}
		for _, alias := range f.aliases {
			if folded := strings.ToLower(alias); isDeclared[folded] && !isWritten[folded] {
				fields[i].Name = alias
			}
		}
	}
	// A bare value, as a key often is, has no name of its own.
	if len(declared.Columns) == 1 && schema.root.kind != kindRecord && !schema.isUnion {
		fields[0].Name = declared.Columns[0].Name
	}
	declared.Optional, declared.Holder = len(declared.Columns), "the message"
	if len(declared.Columns) > 0 && !slices.ContainsFunc(fields, func(f types.Field) bool { return isDeclared[strings.ToLower(f.Name)] }) {
		declared.Optional = 0
	}
	return container.Select(fields, declared, wanted)
}

func foldedNames(fields []types.Field) map[string]bool {
	names := map[string]bool{}
	for _, f := range fields {
		names[strings.ToLower(f.Name)] = true
	}
	return names
}
