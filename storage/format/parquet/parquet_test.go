package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format/container"
	"github.com/millrace-sql/millrace/storage/format/parquet"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// samples has a type, and then values of it. A # stands for random digits.
var samples = [][]string{
	{"boolean", "t", "f"}, {"smallint", "-32768", "#"}, {"integer", "-2147483648", "0", "##"}, {"bigint", "1795292668348461056", "-#", "####"},
	{"real", "NaN", "-0", "#.#"}, {"double precision", "-Infinity", "##.#"}, {"text", "", "é€", "#", "a longer text, of # bytes or so, that no one move copies"},
	{"bytea", `\x00ff`, "", "#"}, {"date", "-infinity", "infinity", "2024-02-29", "0044-03-15 BC"}, {"time without time zone", "24:00", "00:00:00.#"},
	{"timestamp without time zone", "-infinity", "1969-12-31 23:59:59.#"}, {"timestamp with time zone", "infinity", "294246-01-01 00:00:00.#+02"},
	{"interval", "1 year # days", "# seconds"}, {"jsonb", `{"a": [1#]}`, "null"}, {"numeric", "-1795292668348461056.#1", "0", "1#"},
	{"numeric(9,2)", "-#.#"}, {"numeric(18,0)", "####"}, {"numeric(38,10)", "-######.#", "#"}, {"numeric(60,2)", "-############", "##############"},
}

// generator makes random types, and values of them.
type generator struct {
	*rand.Rand
	// One value in nullEvery is NULL.
	nullEvery int
	texts     map[types.Type][]string
}

func (g *generator) typ(depth int) types.Type {
	switch choice := g.IntN(1 + 4*min(depth, 1)); choice {
	case 1:
		return types.ArrayOf(g.typ(depth - 1))
	case 2:
		return types.MapOf(g.typ(0), g.typ(depth-1))
	case 3:
		return types.StructOf(g.fields(1+g.IntN(3), depth-1))
	}
	sample := samples[g.IntN(len(samples))]
	t, _, _ := types.Cut(sample[0])
	g.texts[t] = sample[1:]
	return t
}

func (g *generator) fields(n, depth int) (fields []types.Field) {
	for i := range n {
		fields = append(fields, types.Field{Name: fmt.Sprint("c", i), Type: g.typ(depth)})
	}
	return fields
}

func (g *generator) value(t types.Type, mayBeNull bool) types.Datum {
	if mayBeNull && g.IntN(g.nullEvery) == 0 {
		return types.Null
	}
	if texts, isScalar := g.texts[t]; isScalar {
		text := texts[g.IntN(len(texts))]
		for strings.Contains(text, "#") {
			text = strings.Replace(text, "#", fmt.Sprint(g.IntN(10000)), 1)
		}
		return must(textform.Parse(t, text, time.UTC))
	}
	var content []byte
	for repeats := g.IntN(4); t.Kind == types.KindStruct && content == nil || t.Kind != types.KindStruct && repeats > 0; repeats-- {
		for i, part := range t.Fields() {
			content = codec.AppendValue(content, part.Type, g.value(part.Type, t.Kind != types.KindMap || i > 0))
		}
	}
	if t.Kind == types.KindMap {
		content = must(codec.AppendMap(nil, t, string(content), true))
	}
	return types.NewString(string(content))
}

// randomTable returns columns, and batches of them with up to the given number of rows.
func randomTable(seed uint64, mostRows int) (*generator, []types.Field, []vector.Batch) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 6)), nullEvery: []int{1, 3, 3, 50, 1 << 30}[seed%5], texts: map[types.Type][]string{}}
	fields, batches := g.fields(4, 3), make([]vector.Batch, 4)
	for i := range batches {
		batches[i].Len = g.IntN(mostRows)
		for _, field := range fields {
			batches[i].Columns = append(batches[i].Columns, vector.Collect(field.Type, batches[i].Len, func(int) types.Datum { return g.value(field.Type, true) }))
		}
	}
	return g, fields, batches
}

func rowsOf(batches ...vector.Batch) (rows []string) {
	for _, b := range batches {
		for row := range b.Len {
			var cells []string
			for _, v := range b.Columns {
				if v.IsNull(row) {
					cells = append(cells, "NULL")
				} else {
					cells = append(cells, string(textform.Append(nil, v.Type(), v.Datum(row), time.UTC)))
				}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	return rows
}

// write returns a file, and calls after, if it is set, with each batch's index once that is written.
func write(t testing.TB, fields []types.Field, batches []vector.Batch, after func(int, container.Writer, []byte), options ...string) []byte {
	opts := connectortest.Options(options...)
	output := must(parquet.Format().NewOutput(fields, opts))
	check(t, opts.Err())
	var file bytes.Buffer
	encoder, writer := output.NewEncoder(time.UTC), output.NewWriter(&file)
	for i, b := range batches {
		if check(t, writer.Write(must(encoder.Encode(b)))); after != nil {
			trailer := must(writer.Trailer())
			after(i, writer, slices.Concat(file.Bytes(), trailer))
		}
	}
	check(t, writer.Close())
	return file.Bytes()
}

// read decodes all the parts of a file at once, in no order.
func read(data []byte, partBytes int, from container.Position) (fields []types.Field, batches []vector.Batch, ends []container.Position, err error) {
	file, err := parquet.Format().Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, nil, err
	}
	fields = file.Fields()
	scan, err := file.Scan(container.Request{Fields: connectortest.All(fields), From: from, PartBytes: partBytes})
	const mostParts = 5000
	var parts []container.Part
	for err == nil && len(parts) < mostParts {
		var part container.Part
		if part, err = scan.Next(); err == nil {
			parts, ends = append(parts, part), append(ends, part.End())
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, nil, err
	}
	var workers errgroup.Group
	workers.SetLimit(4)
	batches = make([]vector.Batch, len(parts))
	for _, i := range rand.Perm(len(parts)) {
		workers.Go(func() (err error) {
			var faults []container.Fault
			if batches[i], faults, err = parts[i].Decode(); len(faults) > 0 {
				return faults[0].Err.Within("row %d", ends[i].Rows-int64(batches[i].Len-faults[0].Row-1))
			}
			return err
		})
	}
	return fields, batches, ends, workers.Wait()
}

func expectRows(t *testing.T, data []byte, partBytes int, from container.Position, want []string) []container.Position {
	t.Helper()
	fields, batches, ends, err := read(data, partBytes, from)
	check(t, err)
	got := rowsOf(batches...)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d of %v is %s, want %s", i, fields, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows of %v, want %d", len(got), fields, len(want))
	}
	return ends
}

func TestAnyRowsComeBackFromAnyPosition(t *testing.T) {
	for seed := range uint64(60) {
		g, fields, batches := randomTable(seed, []int{3, 100, 700}[seed%3])
		want := rowsOf(batches...)
		options := []string{"compression=" + []string{"none", "snappy", "gzip", "zstd"}[seed%4], fmt.Sprint("row_group_size=", 1+g.IntN(2*len(want)+1))}
		data := write(t, fields, batches, nil, options...)
		if got, _, _, _ := read(data, 1<<20, container.Position{}); !slices.Equal(got, fields) {
			t.Fatalf("got the columns %v, want %v", got, fields)
		}
		if ends := expectRows(t, data, g.IntN(20_000), container.Position{}, want); len(ends) > 0 {
			from := ends[g.IntN(len(ends))]
			expectRows(t, data, g.IntN(20_000), from, want[from.Rows:])
		}
	}
}

func TestATrailerMakesAWholeFileAtAnyTime(t *testing.T) {
	for seed := range uint64(6) {
		_, fields, batches := randomTable(seed, []int{10, 4000}[seed%2])
		data := write(t, fields, batches, func(i int, w container.Writer, whole []byte) {
			if expectRows(t, whole, 1<<20, container.Position{}, rowsOf(batches[:i+1]...)); seed == 2 {
				check(t, w.Flush())
			}
		})
		if ends := expectRows(t, data, 1<<30, container.Position{}, rowsOf(batches...)); seed == 0 && len(ends) != 1 {
			t.Errorf("a trickle made %d row groups", len(ends))
		}
	}
}

func TestAPositionInAnotherFileIsRefused(t *testing.T) {
	_, fields, batches := randomTable(1, 50)
	_, _, ends, _ := read(write(t, fields, batches, nil), 100, container.Position{})
	if _, _, _, err := read(write(t, fields, batches[:2], nil), 100, ends[0]); !errors.Is(err, container.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestLongValuesInADictionaryMakeShortParts(t *testing.T) {
	long := vector.Constant(types.Text, types.NewString(strings.Repeat("x", 50_000)), 200).Flat()
	data := write(t, connectortest.Columns("s text"), []vector.Batch{{Columns: []*vector.Vector{long}, Len: 200}}, nil)
	_, batches, _, err := read(data, 500_000, container.Position{})
	if check(t, err); len(data) > 10_000 || batches[0].Len > 10 {
		t.Errorf("the file has %d bytes, and its first part %d rows", len(data), batches[0].Len)
	}
}

// expectNoHarm reads what may be damaged. A panic fails the test too.
func expectNoHarm(t *testing.T, data []byte) error {
	_, _, _, err := read(data, 1<<16, container.Position{})
	if err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
		t.Fatalf("the error %v is not described", err)
	}
	return err
}

func damageable(t testing.TB) [][]byte {
	_, fields, batches := randomTable(7, 12)
	files := [][]byte{write(t, fields, batches, nil)}
	for _, style := range peerStyles() {
		data, _ := peerFile(t, 20, style)
		files = append(files, data)
	}
	return files
}

func TestDamageIsAnErrorAndTakesLittleMemory(t *testing.T) {
	const tries, mostBytes = 200, 32 << 20
	random := rand.New(rand.NewPCG(3, 4))
	var before, after runtime.MemStats
	for _, data := range damageable(t) {
		if err := expectNoHarm(t, data[:random.IntN(len(data))]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a file that was cut short gives %v", err)
		}
		for range tries {
			spoiled, at := slices.Clone(data), random.IntN(len(data))
			copy(spoiled[at:], [][]byte{{byte(random.Int())}, {data[at] ^ 1<<random.IntN(8)}, []byte("\xfe\xff\xff\xff\x03"), {0, 0}}[random.IntN(4)])
			runtime.ReadMemStats(&before)
			_ = expectNoHarm(t, spoiled)
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > mostBytes {
				t.Fatalf("damage at byte %d of %d took %d bytes", at, len(data), after.TotalAlloc-before.TotalAlloc)
			}
		}
	}
}

func TestAChangedValueFailsItsChecksum(t *testing.T) {
	data := write(t, connectortest.Columns("s text"), []vector.Batch{vector.FromRows([]types.Type{types.Text}, [][]types.Datum{{types.NewString("abc")}})}, nil)
	if err := expectNoHarm(t, bytes.Replace(data, []byte("abc"), []byte("abd"), 1)); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, data := range damageable(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { _ = expectNoHarm(t, data) })
}
