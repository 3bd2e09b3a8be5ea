package abi

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
)

var scalarSamples = []struct {
	typ   types.Type
	texts string
}{
	{types.Boolean, "t|f"}, {types.SmallInt, "-32768|1"}, {types.Integer, "-1|2147483647"}, {types.BigInt, "-9223372036854775808|0"},
	{types.Real, "-0|NaN|1.1"}, {types.Double, "5e-324|-Infinity"}, {types.Numeric, "1.50|NaN|-1e40"}, {types.Text, "|é|NULL"},
	{types.Bytea, `\x|\x00ff`}, {types.JSONB, `null|{"a": 1.0}`}, {types.Date, "-infinity|0044-03-15 BC"}, {types.Time, "24:00|00:00"},
	{types.Timestamp, "infinity|1969-12-31 23:59:59.999999"}, {types.TimestampTZ, "2024-01-01"}, {types.Interval, "-1 month 2 days -3 seconds"},
}

func randomType(r *rand.Rand, depth int) types.Type {
	if depth == 0 {
		return scalarSamples[r.IntN(len(scalarSamples))].typ
	}
	part := func() types.Type { return randomType(r, r.IntN(depth)) }
	switch r.IntN(3) {
	case 0:
		return types.ArrayOf(part())
	case 1:
		return types.MapOf(randomType(r, 0), part())
	}
	fields := make([]types.Field, 1+r.IntN(3))
	for i := range fields {
		fields[i] = types.Field{Name: "f" + strconv.Itoa(i), Type: part()}
	}
	return types.StructOf(fields)
}

func randomValue(r *rand.Rand, t types.Type) types.Datum {
	for _, sample := range scalarSamples {
		if texts := strings.Split(sample.texts, "|"); sample.typ == t {
			return must(textform.Parse(t, texts[r.IntN(len(texts))], time.UTC))
		}
	}
	count := len(t.Fields())
	if t.Kind != types.KindStruct {
		count *= r.IntN(4)
	}
	var parts []byte
	for i := range count {
		part := types.Null
		if isKey := t.Kind == types.KindMap && i%2 == 0; isKey || r.IntN(4) > 0 {
			part = randomValue(r, t.Part(i))
		}
		parts = codec.AppendValue(parts, t.Part(i), part)
	}
	if t.Kind == types.KindMap {
		parts = must(codec.AppendMap(nil, t, string(parts), true))
	}
	return types.NewString(string(parts))
}

func TestNestedValuesComeBackUnchanged(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		typ := randomType(r, 3)
		value := randomValue(r, typ)
		encoded := appendNested(nil, typ, value.Bytes)
		if got, err := readNested(typ, encoded); err != nil || got != value {
			t.Fatalf("%s: got %q and %v, want %q", typ, got.Bytes, err, value.Bytes)
		}
		for _, spoiled := range [][]byte{encoded[:r.IntN(len(encoded))], append(encoded, 0)} {
			if _, err := readNested(typ, spoiled); err == nil {
				t.Fatalf("%s: %d bytes were taken for the %d of %q", typ, len(spoiled), len(encoded), encoded)
			}
		}
	}
}

func TestInvalidNestedValues(t *testing.T) {
	for _, c := range []struct {
		typ           types.Type
		encoded, want string
	}{
		{types.ArrayOf(types.Integer), "\xff\xff\xff\xff\x01", "cut short"},
		{types.ArrayOf(types.Text), "\x01\x00\x00\x00\x00\x01\x00\x00\x00\xff", "invalid byte sequence"},
		{types.ArrayOf(types.JSONB), "\x01\x00\x00\x00\x00\x01\x00\x00\x00{", "json"},
		{types.ArrayOf(types.Date), "\x01\x00\x00\x00\x00\xfe\xff\xff\x7f", "out of range"},
		{types.MapOf(types.Boolean, types.Boolean), "\x01\x00\x00\x00\x01\x01", "must not be NULL"},
		{types.MapOf(types.Boolean, types.Boolean), "\x02\x00\x00\x00\x00\x01\x01\x00\x02\x01", "must be unique"},
	} {
		if _, err := readNested(c.typ, []byte(c.encoded)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s from %q: got %v, want %s", c.typ, c.encoded, err, c.want)
		}
	}
}

func FuzzWhatIsAcceptedIsAValue(f *testing.F) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		typ := randomType(r, 3)
		f.Add(seed, appendNested(nil, typ, randomValue(r, typ).Bytes))
	}
	f.Fuzz(func(t *testing.T, seed uint64, encoded []byte) {
		typ := randomType(rand.New(rand.NewPCG(seed, 0)), 3)
		value, err := readNested(typ, encoded)
		if err != nil {
			return
		}
		text := textform.Append(nil, typ, value, time.UTC)
		if again, err := readNested(typ, appendNested(nil, typ, value.Bytes)); err != nil || again != value {
			t.Errorf("%s %s: got %q and %v, want %q", typ, text, again.Bytes, err, value.Bytes)
		}
	})
}
