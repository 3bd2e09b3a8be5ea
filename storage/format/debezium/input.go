// Package debezium reads and writes Debezium's change events in JSON.
//
// An event is an envelope around a row, so the format lies over any connector, which sees only
// JSON with the envelope's columns. On the way in, the rows are taken out of their envelopes,
// respelled where Debezium has an encoding of its own, and decoded as JSON messages.
package debezium

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/message"
)

// Name is the value of the option format.
const Name = "debezium-json"

// Chosen reports whether opts name this format. If so, they name JSON from now on, for the connector.
func Chosen(opts *options.Set) bool { return opts.Substitute("format", Name, string(format.JSON)) }

// The parts of an event, by their indexes in partNames. The connector gives each as its JSON text.
const (
	opPart = iota
	beforePart
	afterPart
	payloadPart
	schemaPart
	sourcePart
	partCount
)

var partNames = [partCount]string{"op", "before", "after", "payload", "schema", "source"}

// Input is a source of change events. It implements connector.Envelope.
type Input struct {
	connector.Source
	columns []types.Field
	key     []int
	rows    message.Input
	settled settled
	// own is the metadata of the connector.
	own []connector.MetadataKind
}

// NewInput returns the source of d, whose events come from the connector that construct makes.
func NewInput(d connector.Definition, construct func(connector.Definition) (connector.Source, error)) (_ *Input, err error) {
	in := &Input{columns: d.Columns, key: d.Key}
	d.Columns, d.Key = envelopeColumns(), nil
	// What has been inferred is of the rows, and says nothing of their envelopes.
	inferred := d.Options.Inferred()
	d.Options.SetInferred(nil, nil)
	if in.Source, err = construct(d); err != nil {
		return nil, err
	}
	d.Options.SetInferred(inferred, nil)
	if annotated, ok := in.Source.(connector.Annotated); ok {
		in.own = annotated.Metadata()
	}
	if d.Options.String("encoding", "") != "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `format %s is always UTF-8, and takes no option "encoding"`, Name)
	}
	in.rows, _, err = format.NewMessageInput(in.columns, d.Options)
	in.settled = settled{
		epochUnit: epochUnits[strings.ToLower(d.Options.String("epoch_unit", ""))],
		decimals:  d.Options.Choice("decimal_encoding", "", inBase64, inText),
	}
	return in, err
}

func envelopeColumns() (columns []types.Field) {
	for _, name := range partNames {
		columns = append(columns, types.Field{Name: name, Type: types.Text})
	}
	return columns
}

// Metadata implements connector.Annotated. Over a connector without timestamps, a row has the time of its change.
func (in *Input) Metadata() []connector.MetadataKind {
	if slices.Contains(in.own, connector.Timestamp) {
		return in.own
	}
	return append(slices.Clip(in.own), connector.Timestamp)
}

// Unwrap implements connector.Envelope.
func (in *Input) Unwrap(ctx context.Context, wanted connector.Request) (connector.Request, func(connector.Decoder) connector.Decoder) {
	request := wanted
	request.Columns = []int{opPart, beforePart, afterPart, payloadPart, schemaPart}
	request.Metadata = slices.DeleteFunc(slices.Clone(wanted.Metadata), func(m connector.Metadata) bool { return !slices.Contains(in.own, m.Kind) })
	if len(request.Metadata) < len(wanted.Metadata) {
		request.Columns = append(request.Columns, sourcePart)
	}
	if slices.Contains(in.own, connector.Key) {
		request.Metadata = append(request.Metadata, connector.Metadata{Kind: connector.Key})
	}
	return request, func(events connector.Decoder) connector.Decoder {
		return &decoder{
			Input: in, ctx: ctx, wanted: wanted, events: events, messages: in.rows.NewMessageDecoder(wanted.Columns, wanted.Zone),
			spellings: map[string]*spelling{},
		}
	}
}

var epochUnits = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
