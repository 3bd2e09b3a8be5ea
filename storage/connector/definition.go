package connector

import (
	"context"
	"log/slog"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector/pipe"
)

// Definition is what a source or a sink is made from. Its constructor reads every option that it
// knows and reaches nothing outside the process; the caller checks Options.Err afterwards.
type Definition struct {
	Process
	// Name is that of the relation.
	Name    string
	Options *options.Set
	// Columns are those that the format reads or writes. They are nil while a source's are inferred.
	Columns []types.Field
	// Key holds the indexes in Columns of a sink's key, or of those that a source's
	// primary key is made of or computed from.
	Key []int
	// Inexact holds the indexes of a sink's NUMERIC columns that its query has rounded at places of its own choice, as avg does.
	Inexact []int
	// Keyed says that a source applies its rows by key, so that it wants to hear of deletes.
	Keyed bool
	// KeyOnly counts the last of a sink's Columns, which are in Key and not in a row's value.
	KeyOnly int
	// Ordered says that a sink's rows are changes to earlier ones, so that a reader needs them in order.
	Ordered bool
}

// Process is what connectors may use of the process that they run in.
type Process struct {
	Pipes *pipe.Set
	Log   *slog.Logger
}

// MetadataKind is a fact about a row that is not in its text. It is spelled as INCLUDE does.
type MetadataKind string

// The kinds of metadata. The engine fills File and Line, from a chunk's partition and its lines.
const (
	File      MetadataKind = "file"      // TEXT
	Line      MetadataKind = "line"      // BIGINT
	Key       MetadataKind = "key"       // BYTEA
	Partition MetadataKind = "partition" // INTEGER
	Offset    MetadataKind = "offset"    // BIGINT
	Timestamp MetadataKind = "timestamp" // TIMESTAMPTZ
	Headers   MetadataKind = "headers"   // STRUCT<key TEXT, value BYTEA>[]
	Header    MetadataKind = "header"    // BYTEA: the last value under one name
)

// Type returns the type in which a decoder gives the metadata.
func (k MetadataKind) Type() types.Type {
	switch k {
	case File:
		return types.Text
	case Line, Offset:
		return types.BigInt
	case Partition:
		return types.Integer
	case Timestamp:
		return types.TimestampTZ
	case Headers:
		return types.ArrayOf(types.StructOf([]types.Field{{Name: "key", Type: types.Text}, {Name: "value", Type: types.Bytea}}))
	}
	return types.Bytea
}

// Metadata is one column of metadata.
type Metadata struct {
	Kind MetadataKind
	// Header is the name of the header, for that kind.
	Header string
}

// Annotated is a Source whose rows have metadata.
type Annotated interface{ Metadata() []MetadataKind }

// Envelope is a format in which each of a connector's rows is an event that holds rows of the source.
type Envelope interface {
	// Unwrap returns what to ask of the connector for the wanted rows, and how its decoders come to give those.
	Unwrap(ctx context.Context, wanted Request) (Request, func(Decoder) Decoder)
}
