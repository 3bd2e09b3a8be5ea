package debezium

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/message"
)

// record is a message of a topic. Without a value, it is a tombstone.
type record struct{ key, value string }

// topic is a connector whose chunks are lists of records.
type topic struct {
	connector.Source
	input    message.Input
	messages message.Decoder
}

func (*topic) Metadata() []connector.MetadataKind { return []connector.MetadataKind{connector.Key} }

func (c *topic) Decode(chunk connector.Chunk) (connector.Decoded, error) {
	records := chunk.([]record)
	values := make([][]byte, len(records))
	for i, r := range records {
		values[i] = []byte(cmp.Or(r.value, "{}"))
	}
	decoded, origins, err := c.messages.DecodeMessages(context.Background(), values)
	records = vector.Gather(records, origins)
	decoded.Metadata = []*vector.Vector{vector.Collect(types.Bytea, len(records), func(i int) types.Datum { return types.NewString(records[i].key) })}
	decoded.Batch.Weights = slices.Repeat(vector.Weights{1}, len(records))
	for i, r := range records {
		if r.value == "" {
			decoded.Batch.Weights[i] = -1
		}
	}
	return decoded, err
}

func newDecoder(t testing.TB, columns ...types.Type) connector.Decoder {
	d := connector.Definition{Options: options.NewSet(nil), Key: []int{0}, Keyed: true}
	for i, column := range columns {
		d.Columns = append(d.Columns, types.Field{Name: string(rune('a' + i)), Type: column})
	}
	source := &topic{}
	in, err := NewInput(d, func(d connector.Definition) (_ connector.Source, err error) {
		source.input, _, err = format.NewMessageInput(d.Columns, d.Options)
		return source, err
	})
	if err != nil {
		t.Fatal(err)
	}
	wanted := connector.Request{Zone: time.UTC}
	for i := range columns {
		wanted.Columns = append(wanted.Columns, i)
	}
	request, unwrap := in.Unwrap(context.Background(), wanted)
	source.messages = source.input.NewMessageDecoder(request.Columns, time.UTC)
	return unwrap(source)
}

func TestTombstonesDeleteTheRowOfTheirKey(t *testing.T) {
	decoded, err := newDecoder(t, types.Date, types.Text).Decode([]record{
		{key: `{"a":1}`, value: `{"op":"c","after":{"a":1,"b":"x"}}`},
		{key: `{"a":1}`},
		{key: `{"schema":{"fields":[{"field":"a","name":"io.debezium.time.Date"}]},"payload":{"a":2}}`},
		{key: `{"other":3}`},
		{key: "\x00binary"},
	})
	if err != nil || len(decoded.Unreadable) > 0 {
		t.Fatal(err, decoded.Unreadable)
	}
	days := vector.Values[int32](decoded.Batch.Columns[0])
	if got := fmt.Sprint(days, decoded.Batch.Weights); got != "[1 1 2] [1 -1 -1]" {
		t.Errorf("got the keys and weights %s", got)
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(`{"op":"u","before":{"a":1},"after":{"a":2,"b":"MDk=","c":[1,null],"d":{"x":"AA=="},"e":"{}"}}`)
	f.Add(`{"schema":{"fields":[{"field":"b","name":"io.debezium.time.NanoTime"}]},"payload":{"op":"c","after":"{\"a\":1,\"b\":"}}`)
	f.Add(`{"op":"d","before":{"a":1e30}}`)
	nested := types.StructOf([]types.Field{{Name: "x", Type: types.Bytea}})
	decoder := newDecoder(f, types.Date, types.Numeric, types.ArrayOf(types.Interval), nested, types.JSONB)
	f.Fuzz(func(t *testing.T, event string) {
		decoded, err := decoder.Decode([]record{{key: event, value: event}, {key: event}})
		if err != nil {
			t.Fatal(err)
		}
		if len(decoded.Batch.Weights) != decoded.Batch.Len {
			t.Errorf("%d rows have %d weights", decoded.Batch.Len, len(decoded.Batch.Weights))
		}
		for _, row := range decoded.Unreadable {
			if row.RowsBefore > decoded.Batch.Len || row.Line < 1 || row.Line > 2 {
				t.Errorf("%+v has no place among %d rows", row, decoded.Batch.Len)
			}
		}
	})
}
