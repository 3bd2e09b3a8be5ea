package avro_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	other "github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/ulikunitz/xz"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/format/avro"
	"github.com/millrace-sql/millrace/storage/format/container"
)

func otherCodecs() map[string][]ocf.WriterOpt {
	return map[string][]ocf.WriterOpt{
		"none": nil, "deflate": {ocf.WithCodec(ocf.DeflateCodec(1))}, "snappy": {ocf.WithCodec(ocf.SnappyCodec())},
		"zstd": {ocf.WithCodec(ocf.MustZstdCodec(nil, nil))},
	}
}

// sampleFile returns a file of n rows from the other implementation, and how they read.
func sampleFile(n int, opts ...ocf.WriterOpt) (data []byte, rows []string) {
	var out bytes.Buffer
	schema := recordOf("id", `"long"`, "name", `["null", "string"]`, "list", `{"type": "array", "items": "int"}`)
	w := must(ocf.NewWriter(&out, other.MustParse(schema), append(opts, ocf.WithBlockCount(max(n/50, 3)))...))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		id, name := int64(random.Uint64())>>random.IntN(64), fmt.Sprintf("%0*d", random.IntN(80), i)
		must(0, w.Encode(record{"id": id, "name": name, "list": []int{i, -1}}))
		rows = append(rows, fmt.Sprintf("%d|%s|{%d,-1}", id, name, i))
	}
	must(0, w.Close())
	return out.Bytes(), rows
}

func TestCodecs(t *testing.T) {
	for name, opts := range otherCodecs() {
		t.Run(name, func(t *testing.T) {
			data, want := sampleFile(5000, opts...)
			expectRows(t, must(readFile(data, container.Request{})), want...)
		})
	}
	var asXZ bytes.Buffer
	w := must(xz.NewWriter(&asXZ))
	must(w.Write([]byte{2, 4}))
	must(0, w.Close())
	asBzip2 := must(hex.DecodeString("425a68393141592653594cbe7351000000400014002000210082b1772453850904cbe73510"))
	expectRows(t, must(readFile(fileOf(`"int"`, "xz", 2, asXZ.Bytes()), container.Request{})), "1", "2")
	expectRows(t, must(readFile(fileOf(`"int"`, "bzip2", 2, asBzip2), container.Request{})), "1", "2")
	_, err := open(fileOf(`"int"`, "lz4", 0, nil))
	expectError(t, err, `the Avro codec "lz4" is not supported`)
}

func TestScanResumesAfterAnyPart(t *testing.T) {
	data, want := sampleFile(500)
	var ends []container.Position
	must(0, eachPart(data, container.Request{PartBytes: 2000}, func(end container.Position, _ vector.Batch, _ []container.Fault) { ends = append(ends, end) }))
	if len(ends) < 5 {
		t.Fatalf("there are %d parts", len(ends))
	}
	for _, end := range ends {
		expectRows(t, must(readFile(data, container.Request{From: end})), want[end.Rows:]...)
	}
	replaced, _ := sampleFile(700)
	if _, err := readFile(replaced, container.Request{From: ends[0]}); !errors.Is(err, container.ErrChanged) {
		t.Errorf("got %v for a position in another file", err)
	}
}

func TestCutFileGivesItsWholeBlocks(t *testing.T) {
	data, want := sampleFile(10)
	for size := range data {
		got, err := readFile(data[:size], container.Request{})
		atBlock := size > len(marker) && bytes.HasSuffix(data, data[size-len(marker):size])
		if atBlock && err != nil || !atBlock && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("at %d bytes: %v", size, err)
		}
		expectRows(t, got, want[:len(got)/3*3]...)
	}
}

// allocated returns how many bytes a call allocates.
func allocated(call func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	call()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestDamageIsAnError(t *testing.T) {
	const misfit = "its records do not fit the schema"
	huge := long(math.MaxInt64)
	empty := fileOf(`"int"`, "null", 0, nil)
	header := empty[:len(empty)-len(marker)-2]
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"another format":     {[]byte("PAR1 and so on"), "not an Avro container file"},
		"header":             {slices.Concat([]byte(avro.Magic), long(1), huge), "header is damaged"},
		"block size":         {slices.Concat(header, long(1), huge, []byte(marker)), "larger than 256 MB"},
		"past the end":       {slices.Concat(header, long(1), long(200<<20), []byte(marker)), "the file ends within it"},
		"negative count":     {fileOf(`"int"`, "null", -1, nil), "its length is damaged"},
		"marker":             {slices.Concat(header, []byte{2, 2, 2}, make([]byte, len(marker))), "does not end with the file's marker"},
		"too few records":    {fileOf(`"int"`, "null", 1<<20, []byte{2}), misfit},
		"too many records":   {fileOf(`"int"`, "null", 1, []byte{2, 2}), misfit},
		"empty records":      {fileOf(`"null"`, "null", 1<<27, nil), misfit},
		"string length":      {fileOf(`"string"`, "null", 1, huge), misfit},
		"negative length":    {fileOf(`"string"`, "null", 1, []byte{1}), misfit},
		"endless number":     {fileOf(`"long"`, "null", 1, bytes.Repeat([]byte{0xff}, 20)), misfit},
		"array length":       {fileOf(`{"type": "array", "items": "int"}`, "null", 1, huge), misfit},
		"array of nothing":   {fileOf(`{"type": "array", "items": "null"}`, "null", 1, append(long(1<<40), 0)), misfit},
		"branch":             {fileOf(`["null", "int"]`, "null", 1, []byte{4, 0}), misfit},
		"symbol":             {fileOf(`{"type": "enum", "name": "E", "symbols": ["A"]}`, "null", 1, []byte{2}), misfit},
		"boolean":            {fileOf(`"boolean"`, "null", 1, []byte{2}), misfit},
		"endless record":     {fileOf(recordOf("a", `"R"`, "b", `"R"`), "null", 1, nil), misfit},
		"deep list":          {fileOf(recordOf("next", `["null", "R"]`), "null", 1, append(bytes.Repeat([]byte{2}, 1<<20), 0)), misfit},
		"snappy size":        {fileOf(`"int"`, "snappy", 1, []byte{0xff, 0xff, 0xff, 0x7f, 0, 0, 0, 0, 0}), "corrupt"},
		"snappy checksum":    {fileOf(`"int"`, "snappy", 1, []byte{1, 0, 2, 0, 0, 0, 0}), "its checksum is wrong"},
		"snappy without sum": {fileOf(`"int"`, "snappy", 0, []byte{0}), "corrupt"},
		"deflate":            {fileOf(`"int"`, "deflate", 1, []byte{0}), "cannot be read"},
		"zstandard size":     {fileOf(`"int"`, "zstandard", 1, []byte{0x28, 0xb5, 0x2f, 0xfd, 0xa0, 0, 0, 0, 0x0f, 9, 0, 0, 2}), "cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			if size := allocated(func() { _, err = readFile(c.data, container.Request{}) }); size > 32<<20 {
				t.Errorf("it took %d bytes", size)
			}
			expectError(t, err, c.want)
			if mayGrow := name == "header" || name == "past the end"; errors.Is(err, io.ErrUnexpectedEOF) != mayGrow {
				t.Errorf("%v is of the wrong class", err)
			}
		})
	}
}

func expectReadOrRefused(t *testing.T, data []byte) {
	if _, err := readFile(data, container.Request{}); err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
		t.Fatalf("%v for %x", err, data)
	}
}

func TestAnyByteMayBeWrong(t *testing.T) {
	for _, opts := range otherCodecs() {
		data, _ := sampleFile(6, opts...)
		for i, original := range data {
			for _, data[i] = range []byte{0, 1, 0x7f, 0xff, original ^ 2} {
				expectReadOrRefused(t, data)
			}
			data[i] = original
		}
	}
}

func TestAnyBytesMayMeetAnySchema(t *testing.T) {
	random, cases := rand.New(rand.NewPCG(3, 4)), typeCases()
	for range 5000 {
		a, b := cases[random.IntN(len(cases))].avro, cases[random.IntN(len(cases))].avro
		pair := recordOf("key", a, "value", b)
		schemas := []string{
			a, pair, `[` + a + `, ` + b + `]`, recordOf("v", `[`+a+`, `+b+`, "R"]`), `{"type": "map", "values": ` + pair + `}`,
			`{"type": "array", "logicalType": "map", "items": ` + pair + `}`,
		}
		block := make([]byte, random.IntN(7))
		for i := range block {
			block[i] = []byte{0, 0, 0, 1, 2, 2, 2, 4, 0x80, 0xff}[random.IntN(10)]
		}
		expectReadOrRefused(t, fileOf(schemas[random.IntN(len(schemas))], "null", 1, block))
	}
}

func FuzzRecords(f *testing.F) {
	for _, c := range typeCases() {
		if block := c.encoding(); len(block) < 100 {
			f.Add(c.avro, block)
		}
	}
	f.Fuzz(func(t *testing.T, schema string, block []byte) {
		expectReadOrRefused(t, fileOf(schema, "null", 1, block))
	})
}

func FuzzFile(f *testing.F) {
	for _, opts := range otherCodecs() {
		data, _ := sampleFile(4, opts...)
		f.Add(data)
	}
	f.Fuzz(expectReadOrRefused)
}

func batchOf(columns []types.Field, rows ...[]string) vector.Batch {
	values := make([][]types.Datum, len(rows))
	for i, row := range rows {
		for c, text := range row {
			if values[i] = append(values[i], types.Null); text != "NULL" {
				values[i][c] = must(textform.Parse(columns[c].Type, text, time.UTC))
			}
		}
	}
	return vector.FromRows(types.OfFields(columns), values)
}

func writeFile(columns []types.Field, compression string, batches ...vector.Batch) []byte {
	var out bytes.Buffer
	output := must(avro.NewOutput(columns, optionsOf("compression", compression)))
	encoder, w := output.NewEncoder(time.UTC), output.NewWriter(&out)
	for _, b := range batches {
		must(0, w.Write(must(encoder.Encode(b))))
	}
	must(0, w.Close())
	return out.Bytes()
}

func readByOther(t *testing.T, data []byte) (rows []string) {
	r := must(ocf.NewReader(bytes.NewReader(data)))
	defer r.Close()
	for {
		var row record
		if err := r.Decode(&row); errors.Is(err, io.EOF) {
			return rows
		} else if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, fmt.Sprint(row))
	}
}

func TestWrittenRowsKeepTheirOrder(t *testing.T) {
	columns := []types.Field{{Name: "n", Type: types.BigInt}}
	var batches []vector.Batch
	var want []string
	for _, size := range []int{3, 0, 20000, 1, 1000, 2000, 2} {
		batches = append(batches, vector.Batch{Len: size, Columns: []*vector.Vector{vector.Collect(types.BigInt, size, func(int) types.Datum {
			want = append(want, fmt.Sprintf("map[n:%d]", len(want)<<40))
			return types.NewInt(int64(len(want)-1) << 40)
		})}})
	}
	for name := range otherCodecs() {
		expectRows(t, readByOther(t, writeFile(columns, name, batches...)), want...)
		expectRows(t, readByOther(t, writeFile(columns, name)))
	}
}

func TestWrittenTypes(t *testing.T) {
	money := types.NumericOf(40, 1)
	many := "{" + string(bytes.Repeat([]byte("1,"), 199)) + "1}"
	for _, c := range []struct {
		sql         types.Type
		text, other string
	}{
		{types.Boolean, "t", "true"},
		{types.SmallInt, "-32768", "-32768"},
		{types.Real, "0.1", "0.1"},
		{types.Double, "NaN", "NaN"},
		{types.Text, "", ""},
		{types.Bytea, `\x00ff`, "[0 255]"},
		{money, "0.0", "0/1"},
		{money, "12.8", "64/5"},
		{money, "-12.9", "-129/10"},
		{money, "-922337203685477580.8", "-4611686018427387904/5"},
		{money, "-100000000000000000000000000000000000000.0", "-100000000000000000000000000000000000000/1"},
		{types.Numeric, "1.10", "1.10"},
		{types.Date, "2024-02-29", "2024-02-29 00:00:00 +0000 UTC"},
		{types.Time, "01:02:03.000004", "1h2m3.000004s"},
		{types.Timestamp, "1900-01-01 00:00:00.5", "1900-01-01 00:00:00.5 +0000 UTC"},
		{types.TimestampTZ, "2024-01-01 10:00:00+00", "2024-01-01 10:00:00 +0000 UTC"},
		{types.Interval, "-1 days", "-1 days"},
		{types.JSONB, "null", "null"},
		{types.ArrayOf(types.Integer), many, fmt.Sprint(slices.Repeat([]int{1}, 200))},
		{types.ArrayOf(types.RowOf([]types.Type{types.Text, types.RowOf([]types.Type{types.Integer})})), `{"(a,\"(1)\")",NULL}`, "[map[f1:a f2:map[f1:1]] <nil>]"},
		{types.MapOf(types.Text, types.Integer), "{a:1,b:NULL}", "map[a:1 b:<nil>]"},
		{types.MapOf(types.Integer, types.Text), "{1:a}", "[map[key:1 value:a]]"},
	} {
		columns := []types.Field{{Name: "v", Type: c.sql}}
		data := writeFile(columns, "none", batchOf(columns, []string{c.text}, []string{"NULL"}))
		expectRows(t, readByOther(t, data), "map[v:"+c.other+"]", "map[v:<nil>]")
		expectRows(t, must(readFile(data, container.Request{})), c.text, "NULL")
		if got := must(open(data)).Fields(); !slices.Equal(got, columns) {
			t.Errorf("%v is read back as %v", columns, got)
		}
	}
}

func TestWrittenNamesAreAvros(t *testing.T) {
	var columns []types.Field
	for _, name := range []string{"a b", "a_b", "a-b", "1", "größe"} {
		columns = append(columns, types.Field{Name: name, Type: types.RowOf([]types.Type{types.Integer})})
	}
	data := writeFile(columns, "none", batchOf(columns, slices.Repeat([]string{"NULL"}, len(columns))))
	expectRows(t, readByOther(t, data), "map[_1:<nil> a_b:<nil> a_b_2:<nil> a_b_3:<nil> gr__e:<nil>]")
	if got := must(open(data)).Fields(); !slices.Equal(got, columns) {
		t.Errorf("%v is read back as %v", columns, got)
	}
}

func BenchmarkFile(b *testing.B) {
	data, _ := sampleFile(100_000)
	columns := must(open(data)).Fields()
	var batches []vector.Batch
	must(0, eachPart(data, container.Request{}, func(_ container.Position, b vector.Batch, _ []container.Fault) { batches = append(batches, b) }))
	b.Run("read", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			must(0, eachPart(data, container.Request{}, func(container.Position, vector.Batch, []container.Fault) {}))
		}
	})
	b.Run("write", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			writeFile(columns, "none", batches...)
		}
	})
}
