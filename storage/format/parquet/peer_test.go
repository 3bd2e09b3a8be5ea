package parquet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	peer "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format/container"
)

// These tests hold the format to Apache Arrow's implementation of it.

var required, optional, repeated = peer.Repetitions.Required, peer.Repetitions.Optional, peer.Repetitions.Repeated

// peerLeaf is the values of a leaf, as a slice of Arrow's type for them, and its levels.
type peerLeaf struct {
	values     any
	defs, reps []int16
}

func writeLeaf[T any](w file.ColumnChunkWriter, values []T, leaf peerLeaf) {
	must(w.(interface {
		WriteBatch(values []T, defs, reps []int16) (int64, error)
	}).WriteBatch(values, leaf.defs, leaf.reps))
}

func peerWrite(t testing.TB, fields schema.FieldList, leaves []peerLeaf, style ...peer.WriterProperty) []byte {
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, must(schema.NewGroupNode("schema", required, fields, -1)), file.WithWriterProps(peer.NewWriterProperties(style...)))
	group := must(w.AppendRowGroupChecked())
	for _, leaf := range leaves {
		switch column := must(group.NextColumn()); values := leaf.values.(type) {
		case []bool:
			writeLeaf(column, values, leaf)
		case []int32:
			writeLeaf(column, values, leaf)
		case []int64:
			writeLeaf(column, values, leaf)
		case []peer.Int96:
			writeLeaf(column, values, leaf)
		case []float64:
			writeLeaf(column, values, leaf)
		case []peer.ByteArray:
			writeLeaf(column, values, leaf)
		case []peer.FixedLenByteArray:
			writeLeaf(column, values, leaf)
		}
	}
	check(t, w.Close())
	return out.Bytes()
}

// peerStyles has every encoding and codec, and both kinds of page.
func peerStyles() [][]peer.WriterProperty {
	e, c, v2 := peer.Encodings, compress.Codecs, peer.WithDataPageVersion(peer.DataPageV2)
	with, plain := peer.WithEncodingFor, peer.WithDictionaryDefault(false)
	return [][]peer.WriterProperty{
		{},
		{plain, peer.WithCompression(c.Snappy)},
		{v2, peer.WithCompression(c.Zstd), peer.WithDictionaryPageSizeLimit(400)},
		{v2, plain, peer.WithCompression(c.Gzip)},
		{peer.WithCompression(c.Brotli), peer.WithVersion(peer.V1_0)},
		{plain, with("b", e.RLE), with("n", e.DeltaBinaryPacked), with("l", e.DeltaBinaryPacked), with("s", e.DeltaByteArray), with("d", e.ByteStreamSplit)},
		{v2, plain, peer.WithCompression(c.Lz4Raw), with("n", e.ByteStreamSplit), with("s", e.DeltaLengthByteArray), with("x", e.ByteStreamSplit)},
	}
}

func peerFile(t testing.TB, rows int, style []peer.WriterProperty) (data []byte, want []string) {
	random := rand.New(rand.NewPCG(uint64(rows), 2))
	var (
		b                        []bool
		n                        []int64
		d                        []float64
		s                        []peer.ByteArray
		x                        []peer.FixedLenByteArray
		l                        []int32
		defs, listDefs, listReps []int16
	)
	for row := range rows {
		b, x = append(b, random.IntN(9) > 0), append(x, []byte{byte(row), 7})
		cells, list := "NULL|NULL|NULL", []string{}
		if defs = append(defs, int16(min(random.IntN(4), row/10%5, 1))); defs[row] == 1 {
			n, d, s = append(n, int64(random.Uint64())>>(row/64%64)), append(d, float64(row)/4), append(s, fmt.Append(nil, "key-", random.IntN(300)))
			cells = fmt.Sprintf("%d|%v|%s", n[len(n)-1], d[len(d)-1], s[len(s)-1])
		}
		for i := range random.IntN(4) {
			l, listDefs, listReps = append(l, random.Int32()>>(row/64%32)), append(listDefs, 1), append(listReps, int16(min(i, 1)))
			list = append(list, fmt.Sprint(l[len(l)-1]))
		}
		if len(list) == 0 {
			listDefs, listReps = append(listDefs, 0), append(listReps, 0)
		}
		want = append(want, fmt.Sprintf(`%.1s|%s|\x%02x07|{%s}`, fmt.Sprint(b[row]), cells, byte(row), strings.Join(list, ",")))
	}
	fields := schema.FieldList{
		schema.NewBooleanNode("b", required, -1), schema.NewInt64Node("n", optional, -1), schema.NewFloat64Node("d", optional, -1),
		must(schema.NewPrimitiveNodeLogical("s", optional, schema.StringLogicalType{}, peer.Types.ByteArray, -1, -1)),
		schema.NewFixedLenByteArrayNode("x", required, 2, -1), schema.NewInt32Node("l", repeated, -1),
	}
	leaves := []peerLeaf{{b, nil, nil}, {n, defs, nil}, {d, defs, nil}, {s, defs, nil}, {x, nil, nil}, {l, listDefs, listReps}}
	return peerWrite(t, fields, leaves, append(style, peer.WithDataPageSize(2000), peer.WithBatchSize(333))...), want
}

func TestEveryEncodingAndCodec(t *testing.T) {
	for _, style := range peerStyles() {
		data, want := peerFile(t, 5000, style)
		for _, partBytes := range []int{700, 1 << 20} {
			expectRows(t, data, partBytes, container.Position{}, want)
		}
	}
}

func TestTypesAndShapesOfOtherWriters(t *testing.T) {
	p, c := peer.Types, schema.ConvertedTypes
	leaf := func(logical schema.LogicalType, physical peer.Type, width int) schema.Node {
		return must(schema.NewPrimitiveNodeLogical("c", required, logical, physical, width, -1))
	}
	group := func(name string, repetition peer.Repetition, converted schema.ConvertedType, children ...schema.Node) schema.Node {
		return must(schema.NewGroupNodeConverted(name, repetition, children, converted, -1))
	}
	number := func(name string, repetition peer.Repetition) schema.Node {
		return schema.NewInt32Node(name, repetition, -1)
	}
	flat := func(values any) []peerLeaf { return []peerLeaf{{values: values}} }
	list := peerLeaf{[]int32{2, 1}, []int16{2, 2, 1, 0}, []int16{0, 1, 0, 0}}
	type (
		fixed   = []peer.FixedLenByteArray
		varying = []peer.ByteArray
	)
	for _, c := range []struct {
		node   schema.Node
		leaves []peerLeaf
		want   string
	}{
		{leaf(schema.NewIntLogicalType(8, true), p.Int32, -1), flat([]int32{-128}), "smallint: -128"},
		{leaf(schema.NewIntLogicalType(16, false), p.Int32, -1), flat([]int32{65535}), "integer: 65535"},
		{leaf(schema.NewIntLogicalType(32, false), p.Int32, -1), flat([]int32{-1}), "bigint: 4294967295"},
		{leaf(schema.NewIntLogicalType(64, false), p.Int64, -1), flat([]int64{-1}), "numeric(20,0): 18446744073709551615"},
		{leaf(schema.NewDecimalLogicalType(5, 2), p.ByteArray, -1), flat(varying{{0xff}, {1, 0}}), "numeric(5,2): -0.01 2.56"},
		{leaf(schema.NewTimeLogicalType(true, schema.TimeUnitMillis), p.Int32, -1), flat([]int32{1500}), "time without time zone: 00:00:01.5"},
		{leaf(schema.NewTimestampLogicalType(true, schema.TimeUnitNanos), p.Int64, -1), flat([]int64{-1}), "timestamp with time zone: 1969-12-31 23:59:59.999999+00"},
		{leaf(schema.NewTimestampLogicalType(false, schema.TimeUnitMillis), p.Int64, -1), flat([]int64{0, 1 << 62}), "row 2: timestamp out of range"},
		{leaf(schema.NoLogicalType{}, p.Int96, -1), flat([]peer.Int96{peer.NewInt96([3]uint32{1999, 0, 2440589})}), "timestamp without time zone: 1970-01-02 00:00:00.000001"},
		{leaf(schema.DateLogicalType{}, p.Int32, -1), flat([]int32{-1 << 30}), "row 1: date out of range"},
		{leaf(schema.UUIDLogicalType{}, p.FixedLenByteArray, 16), flat(fixed{[]byte("0123456789abcdef")}), "text: 30313233-3435-3637-3839-616263646566"},
		{leaf(schema.Float16LogicalType{}, p.FixedLenByteArray, 2), flat(fixed{{0, 0xbe}, {0, 0x7c}, {1, 0}}), "real: -1.5 Infinity 5.9604645e-08"},
		{leaf(schema.EnumLogicalType{}, p.ByteArray, -1), flat(varying{[]byte("red")}), "text: red"},
		{leaf(schema.StringLogicalType{}, p.ByteArray, -1), flat(varying{{'a'}, {0xc3}, {0xa9}}), `row 2: invalid byte sequence for encoding "UTF8" in "\xc3"`},
		{leaf(schema.JSONLogicalType{}, p.ByteArray, -1), flat(varying{[]byte(`{"b":1,"a":2}`)}), `jsonb: {"a": 2, "b": 1}`},
		{group("c", optional, c.List, number("element", repeated)), []peerLeaf{list}, "integer[]: {2,1} {} NULL"},
		{group("c", optional, c.List, group("bag", repeated, c.None, number("item", required))), []peerLeaf{list}, "integer[]: {2,1} {} NULL"},
		{group("c", optional, c.List, group("array", repeated, c.None, number("a", required))), []peerLeaf{list}, "struct<a integer>[]: {(2),(1)} {} NULL"},
		{group("c", optional, c.List, group("c_tuple", repeated, c.None, number("a", required))), []peerLeaf{list}, "struct<a integer>[]: {(2),(1)} {} NULL"},
		{
			group("c", required, c.List, group("array", repeated, c.List, number("array", repeated))),
			[]peerLeaf{{[]int32{1, 2, 3}, []int16{2, 2, 2}, []int16{0, 2, 1}}}, "integer[][]: {{1,2},{3}}",
		},
		{group("c", optional, c.Map, group("key_value", repeated, c.None, number("key", required))), []peerLeaf{list}, "integer[]: {2,1} {} NULL"},
		{
			group("c", optional, c.MapKeyValue, group("map", repeated, c.None, number("key", required), number("value", required))),
			[]peerLeaf{list, list}, "map(integer, integer): {1:1,2:2} {} NULL",
		},
	} {
		fields, batches, _, err := read(peerWrite(t, schema.FieldList{c.node}, c.leaves), 1<<20, container.Position{})
		var got string
		if err != nil {
			got = sqlerr.From(err).Message
		} else {
			got = fmt.Sprintf("%s: %s", fields[0].Type, strings.Join(rowsOf(batches...), " "))
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestArrowReadsWhatIsWritten(t *testing.T) {
	const rows = 3000
	numbers := vector.Collect(types.BigInt, rows, func(i int) types.Datum { return types.Datum{Lo: uint64(i - 5), Null: i%3 == 2} })
	words := vector.Collect(types.Text, rows, func(i int) types.Datum { return types.NewString(fmt.Sprint("w", i/20%7)) })
	for _, codec := range []string{"none", "snappy", "gzip", "zstd"} {
		data := write(t, connectortest.Columns("n bigint, s text"), []vector.Batch{{Columns: []*vector.Vector{numbers, words}, Len: rows}}, nil, "compression="+codec)
		group := must(file.NewParquetReader(bytes.NewReader(data))).RowGroup(0)
		n, s, defs := make([]int64, rows), make([]peer.ByteArray, rows), make([]int16, rows)
		_, _, err := must(group.Column(0)).(*file.Int64ColumnChunkReader).ReadBatch(rows, n, defs, nil)
		check(t, err)
		_, _, err = must(group.Column(1)).(*file.ByteArrayColumnChunkReader).ReadBatch(rows, s, slices.Clone(defs), nil)
		check(t, err)
		for i := range rows {
			if (defs[i] == 0) != numbers.IsNull(i) || defs[i] == 1 && n[i-i/3] != int64(i-5) || string(s[i]) != words.Datum(i).Bytes {
				t.Fatalf("row %d differs under %s", i, codec)
			}
		}
		stats := must(must(group.MetaData().ColumnChunk(0)).Statistics()).(*metadata.Int64Statistics)
		if stats.Min() != -5 || stats.Max() != rows-7 || stats.NullCount() != rows/3 {
			t.Errorf("got the bounds %d and %d, and %d NULLs", stats.Min(), stats.Max(), stats.NullCount())
		}
	}
}
