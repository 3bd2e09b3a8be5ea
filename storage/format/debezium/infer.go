package debezium

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
)

// Infer implements connector.Inferrer. The columns are those of the last schema in the sample, or else those that its rows suggest.
func (in *Input) Infer(ctx context.Context, sampleBytes int64) (connector.Inference, error) {
	if _, replays := in.Source.(connector.Replayer); !replays {
		return connector.Inference{}, sqlerr.Unsupported(sqlerr.Pos{}, "inferring the columns of change events that can be read only once").
			WithHint("Declare them, as in CREATE SOURCE name (id BIGINT PRIMARY KEY, ...) WITH (...).")
	}
	schema, rows, err := in.sample(ctx, sampleBytes)
	if err != nil {
		return connector.Inference{}, err
	}
	if columns := fieldsOf(fieldSchema(gjson.Parse(schema), partNames[afterPart]), 0); columns != nil {
		return connector.Inference{Columns: columns}, nil
	}
	return format.InferMessages(in.rows, rows)
}

// sample returns the last schema and the new rows of the first events.
func (in *Input) sample(ctx context.Context, sampleBytes int64) (schema string, rows [][]byte, err error) {
	request, _ := in.Unwrap(ctx, connector.Request{Zone: time.UTC})
	reader, err := in.Open(ctx, request)
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	for events := reader.NewDecoder(); sampleBytes > 0; {
		next, err := reader.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", nil, err
		}
		if next.Kind != connector.PartitionData {
			continue
		}
		decoded, err := events.Decode(next.Chunk)
		if err != nil {
			return "", nil, err
		}
		sampleBytes -= int64(decoded.Batch.Size())
		columns := columnsOf(decoded.Batch)
		for row := range decoded.Batch.Len {
			if e := columns.at(row); isObject(e[afterPart]) {
				schema, rows = e[schemaPart], append(rows, []byte(e[afterPart]))
			}
		}
	}
	return schema, rows, nil
}

// maxInferredDepth is where the parts of a value become JSONB.
const maxInferredDepth = 16

func fieldsOf(schema gjson.Result, depth int) (fields []types.Field) {
	for _, field := range schema.Get("fields").ForEach {
		fields = append(fields, types.Field{Name: strings.Clone(field.Get("field").Str), Type: typeOf(field, depth)})
	}
	return fields
}

// schemaTypes is by the name of a logical type, or else of a plain one.
var schemaTypes = map[string]types.Type{
	"boolean": types.Boolean, "int8": types.SmallInt, "int16": types.SmallInt, "int32": types.Integer, "int64": types.BigInt,
	"float": types.Real, "float32": types.Real, "double": types.Double, "float64": types.Double, "string": types.Text, "bytes": types.Bytea,
	"Decimal": types.Numeric, "VariableScaleDecimal": types.Numeric, "Json": types.JSONB, "ZonedTimestamp": types.TimestampTZ, "Interval": types.Interval,
}

func typeOf(schema gjson.Result, depth int) types.Type {
	name, plain := logicalName(schema), schema.Get("type").Str
	if logical, ok := logicalTimes[name]; ok {
		return types.Type{Kind: logical.kind}
	}
	for _, name := range []string{name, plain} {
		if t, ok := schemaTypes[name]; ok {
			return t
		}
	}
	switch {
	case depth == maxInferredDepth:
	case plain == "array":
		return types.ArrayOf(typeOf(schema.Get("items"), depth+1))
	case plain == "struct" && schema.Get("fields.0").Exists():
		return types.StructOf(fieldsOf(schema, depth+1))
	}
	return types.JSONB
}
