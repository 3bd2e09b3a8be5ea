package format

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
)

func inferFrom(name Name, input []byte, limit int64) (connector.Inference, error) {
	f, err := New(nil, options.NewSet(nil), name)
	if err != nil {
		return connector.Inference{}, err
	}
	sample := f.NewSample()
	if err := sample.AddStream(name, bytes.NewReader(input), limit); err != nil {
		return connector.Inference{}, err
	}
	return sample.Inference()
}

func TestSampleIgnoresARowThatIsCutShort(t *testing.T) {
	input := []byte("day\n2024-03-04\n2024-03-05\n20")
	for limit, want := range map[int]types.Type{len(input) - 1: types.Date, len(input): types.Text} {
		if found, err := inferFrom(CSV, input, int64(limit)); err != nil || found.Columns[0].Type != want {
			t.Errorf("within %d bytes: got %v and %v, want %s", limit, found.Columns, err, want)
		}
	}
}

func TestSampleReadsLittleOfALongStream(t *testing.T) {
	const limit = 1 << 20
	input := strings.NewReader(strings.Repeat(`{"n": 1}`+"\n", limit))
	f, _ := New(nil, options.NewSet(nil), JSON)
	if err := f.NewSample().AddStream(JSON, input, limit); err != nil || input.Size()-int64(input.Len()) > limit+sampleBlockBytes {
		t.Errorf("read %d bytes: %v", input.Size()-int64(input.Len()), err)
	}
}

func TestInferMessages(t *testing.T) {
	input, _, _ := NewMessageInput(nil, options.NewSet(nil))
	found, err := InferMessages(input, [][]byte{[]byte("{\n\"a\": 1}"), nil, []byte("no"), []byte(`{"a": 1.5, "b": [true]}`)})
	if got := types.StructOf(found.Columns).String(); err != nil || got != "struct<a double precision, b boolean[]>" {
		t.Errorf("got %s and %v", got, err)
	}
}

// What was inferred from all of an input takes all of it: the types and the checks that enforce them agree.
func FuzzSample(f *testing.F) {
	for _, seed := range []string{
		"Title\na;b;;a\n1;007;x;2024-01-02\n2.5;\"8\";;13/01/2024\n",
		"1,t,1:05 pm,4 Mar 2024 10:00 +01\n1795292668348461056,f,10:00:00,2024-03-04\n",
		`{"a": [1, 2.5], "B": {"c": "2024-01-02T03:04:05Z"}}` + "\n" + `{"a": null, "b": {"C": null, "\u00e9": 1e400}}`,
		`[{"": {}, "a": [[], [{"b": "10:00"}]]}, {"a": [null]}]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, name := range []Name{CSV, JSON} {
			found, err := inferFrom(name, input, math.MaxInt64)
			if err != nil || len(found.Columns) == 0 {
				continue
			}
			inferred := &options.Inferred{Guessed: map[string]bool{}, Shown: func() options.Shown { return options.WholeRows }}
			var wanted []int
			for i, column := range found.Columns {
				inferred.Guessed[column.Name], wanted = true, append(wanted, i)
			}
			opts := options.NewSet(nil)
			opts.SetInferred(inferred, found.Options)
			rows, _ := New(found.Columns, opts, name)
			layout, err := rows.Begin(name, input, true)
			if layout == nil {
				t.Fatalf("%s: no layout for %v: %v", name, found.Columns, err)
			}
			block := Block{Layout: layout, Data: bytes.Clone(input[layout.Start:]), Last: true}
			for _, row := range rows.NewDecoder(wanted, time.UTC).Decode(block).Unreadable {
				if strings.Contains(row.Err.Message, "does not fit type") {
					t.Errorf("%s: %v: %v", name, found.Columns, row.Err)
				}
			}
		}
	})
}
