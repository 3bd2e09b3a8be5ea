package debezium

import (
	"bytes"
	"encoding/base64"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
)

// Output turns the changes of a sink into events.
type Output struct {
	row    types.Type
	key    []int
	source types.Datum
	// tombstones says that the events go to messages with keys, so that one without a value follows each delete.
	tombstones bool
}

var sourceType = types.StructOf([]types.Field{{Name: "connector", Type: types.Text}, {Name: "table", Type: types.Text}, {Name: "ts_ms", Type: types.BigInt}})

// NewOutput returns the sink that construct makes for the events of d, and what makes those.
func NewOutput(d connector.Definition, construct func(connector.Definition) (connector.Sink, error)) (connector.Sink, *Output, error) {
	fields := slices.Clone(d.Columns)
	for i, field := range fields {
		if isWrittenAsText(field.Type) {
			fields[i].Type = types.Text
		}
	}
	o := &Output{row: types.StructOf(fields), key: d.Key, source: types.NewString(d.Name)}
	d.Key, d.Columns = nil, []types.Field{
		{Name: "before", Type: o.row}, {Name: "after", Type: o.row}, {Name: "source", Type: sourceType},
		{Name: "op", Type: types.Text}, {Name: "ts_ms", Type: types.BigInt},
	}
	sink, err := construct(d)
	if _, hasKeys := sink.(connector.Upserter); err != nil || !hasKeys || len(o.key) == 0 {
		return sink, o, err
	}
	for _, column := range o.key {
		d.Key, d.Columns = append(d.Key, len(d.Columns)), append(d.Columns, fields[column])
	}
	d.KeyOnly, o.tombstones = len(o.key), true
	sink, err = construct(d)
	return sink, o, err
}

// isWrittenAsText reports whether Debezium has a string for a type that the JSON format writes otherwise.
func isWrittenAsText(t types.Type) bool {
	return t.Kind == types.KindBytea || t.Kind == types.KindJSONB
}

func asWritten(column *vector.Vector) *vector.Vector {
	switch column.Type().Kind {
	case types.KindJSONB:
		return column.As(types.Text)
	case types.KindBytea:
		return vector.Collect(types.Text, column.Len(), func(row int) types.Datum {
			value := column.Datum(row)
			value.Bytes = base64.StdEncoding.EncodeToString([]byte(value.Bytes))
			return value
		})
	}
	return column
}

// Events returns the events of a batch, in the columns of the connector. A row that is taken back
// just before another with its key is an update. It may be called by several goroutines.
func (o *Output) Events(b vector.Batch) vector.Batch {
	b.Columns = slices.Clone(b.Columns)
	for i, column := range b.Columns {
		b.Columns[i] = asWritten(column)
	}
	var rows, keys codec.Encoded
	rows.AddRows(b.Columns, b.Len)
	keys.AddKeys(b.Pick(o.key).Columns, nil, b.Len)
	rowAt := func(i int) types.Datum { return types.NewString(vector.View(rows.At(i))) }

	events := newEvents(o.row, b.Len)
	for i := 0; i < b.Len; i++ {
		weight := b.Weights.At(i)
		if weight == -1 && len(o.key) > 0 && i+1 < b.Len && b.Weights.At(i+1) == 1 && bytes.Equal(keys.At(i), keys.At(i+1)) {
			events.add("u", rowAt(i), rowAt(i+1), i, 1)
			i++
			continue
		}
		for range weight {
			events.add("c", types.Null, rowAt(i), i, 1)
		}
		for range -weight {
			if events.add("d", rowAt(i), types.Null, i, 1); o.tombstones {
				events.add("d", types.Null, types.Null, i, -1)
			}
		}
	}

	n, now := len(events.rows), types.NewInt(time.Now().UnixMilli())
	source := codec.AppendParts(nil, sourceType, []types.Datum{types.NewString("millrace"), o.source, now})
	out := vector.Batch{Len: n, Columns: []*vector.Vector{
		events.before.Finish(), events.after.Finish(), vector.Constant(sourceType, types.NewString(string(source)), n).Flat(),
		events.op.Finish(), vector.Constant(types.BigInt, now, n).Flat(),
	}}
	if o.tombstones {
		out = out.With(b.Pick(o.key).Take(events.rows).Columns...)
		out.Weights = events.weights
	}
	return out
}

// events is a batch of them, as it is built. rows has the row that each has its key from.
type events struct {
	before, after, op *vector.Builder
	rows              []int32
	weights           vector.Weights
}

func newEvents(row types.Type, n int) *events {
	return &events{before: vector.NewBuilder(row, n), after: vector.NewBuilder(row, n), op: vector.NewBuilder(types.Text, n)}
}

func (e *events) add(op string, before, after types.Datum, row int, weight int64) {
	e.before.AppendDatum(before)
	e.after.AppendDatum(after)
	e.op.AppendString(op)
	e.rows, e.weights = append(e.rows, int32(row)), append(e.weights, weight)
}
