package codec_test

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// ascending lists values of each type in order. Those in one group are equal.
var ascending = map[types.Type][][]string{
	types.Boolean:   {{"f"}, {"t"}},
	types.SmallInt:  {{"-32768"}, {"-1"}, {"0"}, {"32767"}},
	types.Integer:   {{"-2147483648"}, {"0"}, {"256"}},
	types.BigInt:    {{"-9223372036854775808"}, {"-1"}, {"1"}, {"9223372036854775807"}},
	types.Real:      {{"-1.5"}, {"0", "-0"}, {"NaN"}},
	types.Double:    {{"-Infinity"}, {"-1e-300"}, {"-0", "0"}, {"2"}, {"Infinity"}, {"NaN"}},
	types.Numeric:   {{"-Infinity"}, {"-1e40"}, {"-1.5"}, {"0", "0.00"}, {"1", "1.000000000000000000000000"}, {"1.01"}, {"1e40"}, {"NaN"}},
	types.Text:      {{""}, {"A"}, {"a"}, {"a b"}, {"ab"}, {"é"}},
	types.Bytea:     {{`\x`}, {`\x00`}, {`\x0000`}, {`\x0001`}, {`\x00ff`}, {`\x01`}, {`\xff`}},
	types.Date:      {{"-infinity"}, {"1969-12-31"}, {"2024-02-29"}},
	types.Timestamp: {{"1969-12-31 23:59:59"}, {"2024-01-01"}, {"infinity"}},
	types.Interval:  {{"-1 mon", "-30 days"}, {"0"}, {"1 day", "24 hours"}, {"25 hours"}},
	types.JSONB:     {{"null"}, {`"a"`}, {"1", "1.0"}, {"true"}, {"[1, 2]"}, {`{"a": 1}`}},
}

// column returns the listed values of a type and then a NULL, and the rank of each.
func column(t *testing.T, typ types.Type) (*vector.Vector, []int) {
	b := vector.NewBuilder(typ, 0)
	var ranks []int
	for rank, equal := range ascending[typ] {
		for _, text := range equal {
			value, err := textform.Parse(typ, text, time.UTC)
			if err != nil {
				t.Fatal(err)
			}
			b.AppendDatum(value)
			ranks = append(ranks, rank)
		}
	}
	b.AppendNull()
	return b.Finish(), append(ranks, len(ranks))
}

func TestKeysCompareAsValuesDo(t *testing.T) {
	for typ := range ascending {
		values, ranks := column(t, typ)
		for sign, order := range map[int]codec.Order{1: {}, -1: {Descending: true, NullsFirst: true}} {
			var keys codec.Encoded
			keys.AddKeys([]*vector.Vector{values}, []codec.Order{order}, values.Len())
			for i := range ranks {
				if !bytes.Equal(keys.At(i), codec.AppendKey(nil, typ, values.Datum(i), order)) {
					t.Errorf("%s: row %d has two keys", typ, i)
				}
				for j := range ranks {
					if bytes.Compare(keys.At(i), keys.At(j)) != sign*cmp.Compare(ranks[i], ranks[j]) || ranks[i] != ranks[j] && bytes.HasPrefix(keys.At(i), keys.At(j)) {
						t.Errorf("%s %+v: rows %d and %d have keys %x and %x", typ, order, i, j, keys.At(i), keys.At(j))
					}
				}
			}
		}
	}
}

func TestKeysOfSeveralColumnsJoinThoseOfEach(t *testing.T) {
	var columns []*vector.Vector
	var orders []codec.Order
	const n = 30
	for typ := range ascending {
		values, _ := column(t, typ)
		columns = append(columns, vector.Collect(typ, n, func(i int) types.Datum { return values.Datum(i % values.Len()) }))
		orders = append(orders, codec.Order{Descending: typ.Kind%2 == 0, NullsFirst: typ.Kind%3 == 0})
	}
	columns = append(columns, vector.Constant(types.Text, types.NewString("a\x00b"), n).Flat())
	orders = append(orders, codec.Order{})
	var keys codec.Encoded
	keys.AddKeys(columns, orders, n)
	keys.AddKeys(columns, orders, n)
	for i := range 2 * n {
		var want []byte
		for c, v := range columns {
			want = codec.AppendKey(want, v.Type(), v.Datum(i%n), orders[c])
		}
		if !bytes.Equal(keys.At(i), want) {
			t.Errorf("row %d: got %x, want %x", i, keys.At(i), want)
		}
	}
}

func TestRowsKeepTheirValues(t *testing.T) {
	for typ := range ascending {
		values, _ := column(t, typ)
		var rows codec.Encoded
		rows.AddRows([]*vector.Vector{values, values}, values.Len())
		decoded := codec.DecodeRows([]types.Type{typ, typ}, rows.Len(), rows.At).Columns[1]
		for i := range values.Len() {
			if decoded.Datum(i) != values.Datum(i) {
				t.Errorf("%s: got %+v, want %+v", typ, decoded.Datum(i), values.Datum(i))
			}
		}
		if !array.ApproxEqual(decoded.Array(), values.Array(), array.WithNaNsEqual(true)) {
			t.Errorf("%s: Arrow reads %v, want %v", typ, decoded.Array(), values.Array())
		}
	}
}

func TestSortedIsAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{0, 1, 100, 5000} {
		var keys codec.Encoded
		for range n {
			text := "shared prefix"[:random.IntN(14)] + string(rune('a'+random.IntN(3)))
			key := codec.AppendKey(nil, types.Text, types.NewString(text), codec.Order{Descending: true})
			keys.Add(codec.AppendKey(key, types.BigInt, types.NewInt(random.Int64N(3)<<random.IntN(40)), codec.Order{}))
		}
		want := vector.Range(0, n)
		slices.SortStableFunc(want, func(a, b int32) int { return bytes.Compare(keys.At(int(a)), keys.At(int(b))) })
		order, leads := keys.SortedWithLeads()
		if !slices.Equal(order, want) {
			t.Fatalf("%d keys are out of order", n)
		}
		for i, leads := range leads {
			if leads != (i == 0 || !bytes.Equal(keys.At(int(order[i-1])), keys.At(int(order[i])))) {
				t.Fatalf("key %d of %d leads: %v", i, n, leads)
			}
		}
	}
}

func TestSortingOnSeveralCoresChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var keys codec.Encoded
	for range 150_000 {
		key := codec.AppendKey(nil, types.BigInt, types.Datum{Null: random.IntN(9) == 0}, codec.Order{})
		keys.Add(codec.AppendKey(key, types.BigInt, types.NewInt(random.Int64N(300)<<random.IntN(40)), codec.Order{}))
	}
	if !slices.Equal(keys.SortedOn(3), keys.Sorted()) {
		t.Error("the orders differ")
	}
}

func TestExactKeysDecode(t *testing.T) {
	columns := []types.Type{types.Text, types.BigInt, types.Bytea, types.Boolean, types.SmallInt, types.Date}
	null := types.Datum{Null: true}
	rows := [][]types.Datum{
		{types.NewString("é"), types.NewInt(math.MinInt64), types.NewString("\x00\xff\x00\x00\x01"), types.NewBool(true), types.NewInt(-32768), types.NewInt(-1)},
		{types.NewString(""), types.NewInt(math.MaxInt64), types.NewString("\x00"), types.NewBool(false), types.NewInt(7), types.NewInt(20000)},
		{null, null, null, null, null, null},
	}
	if !codec.KeysAreExact(columns) || codec.KeysAreExact([]types.Type{types.Numeric}) || codec.KeysAreExact([]types.Type{types.JSONB}) {
		t.Fatal("exact types are misjudged")
	}
	batch := vector.FromRows(columns, rows)
	var keys, prefixes codec.Encoded
	keys.AddKeys(batch.Columns, nil, batch.Len)
	prefixes.AddKeys(batch.Columns[:3], nil, batch.Len)
	decoded := codec.DecodeKeys(columns, batch.Len, keys.At)
	for row := range rows {
		if got, want := codec.AppendRow(nil, decoded.Columns, row), codec.AppendRow(nil, batch.Columns, row); !bytes.Equal(got, want) {
			t.Errorf("row %d decodes to %x, want %x", row, got, want)
		}
		if got := codec.KeyPrefix(columns[:3], keys.At(row)); !bytes.Equal(got, prefixes.At(row)) {
			t.Errorf("row %d has prefix %x", row, got)
		}
	}
}
