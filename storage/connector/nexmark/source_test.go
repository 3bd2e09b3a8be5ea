package nexmark

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
)

func open(columns []types.Field, request connector.Request, options ...string) (connector.Reader, error) {
	source, err := New(columns, connectortest.Options(options...))
	if err != nil {
		return nil, err
	}
	request.Columns = connectortest.All(columns)
	return source.Open(context.Background(), request)
}

// read returns all the rows of a source, and the position after each chunk by the number of rows before it.
func read(columns []types.Field, request connector.Request, options ...string) (rows []string, positions map[int][]byte, _ error) {
	reader, err := open(columns, request, options...)
	if err != nil {
		return nil, nil, err
	}
	decoder, positions := reader.NewDecoder(), map[int][]byte{}
	for {
		event, err := reader.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return rows, positions, reader.Close()
		}
		if event.Kind == connector.PartitionData {
			var decoded connector.Decoded
			decoded, err = decoder.Decode(event.Chunk)
			rows = append(rows, connectortest.Texts(connectortest.Rows(decoded, 0))...)
			positions[len(rows)] = event.Position
		}
		if err != nil {
			return nil, nil, err
		}
	}
}

func TestRowsDependOnlyOnSeedAndNumber(t *testing.T) {
	for name, count := range map[string]int{"person": 21, "auction": 62, "bid": 920} {
		rowsOf := func(request connector.Request, seed string) ([]string, map[int][]byte) {
			rows, positions, err := read(Columns(name), request, "table="+name, "events=1003", "seed="+seed)
			if err != nil {
				t.Fatal(err)
			}
			return rows, positions
		}
		whole, _ := rowsOf(connector.Request{}, "1")
		if len(whole) != count {
			t.Errorf("%s has %d rows, want %d", name, len(whole), count)
		}
		single, positions := rowsOf(connector.Request{ChunkBytes: 1, Live: true}, "1")
		if !slices.Equal(single, whole) {
			t.Errorf("%s differs in chunks of one row", name)
		}
		for _, done := range []int{1, 17, count} {
			if rest, _ := rowsOf(connector.Request{Positions: map[string][]byte{name: positions[done]}}, "1"); !slices.Equal(rest, whole[done:]) {
				t.Errorf("%s differs when resumed after %d rows", name, done)
			}
		}
		if other, _ := rowsOf(connector.Request{}, "2"); other[0] == whole[0] {
			t.Errorf("%s starts with %s under two seeds", name, other[0])
		}
	}
}

func TestDeclarations(t *testing.T) {
	for _, c := range []struct{ columns, options, want string }{
		{"dateTime timestamptz, id integer", "table=person events=51 rate=100", "2015-07-15 00:00:00.5+00|1001"},
		{"id numeric(10,2), date_time timestamp(0)", "table=auction events=4", "1002.00|2015-07-15 00:00:00"},
		{"id smallint, ID real, i_d double precision, id numeric", "table=person events=1", "1000|1000|1000|1000"},
		{"price smallint", "table=bid events=100", "smallint out of range"},
		{"url varchar(5)", "table=bid events=100", "value too long"},
		{"id text", "table=person", "is bigint, and cannot be read as text"},
		{"date_time date", "table=person", "cannot be read as date"},
		{"id bigint", "table=bid", `has no column "id"`},
		{"id bigint", "events=1", `needs the option "table"`},
		{"id bigint", "table=item", "expected one of"},
		{"id bigint", "table=person rate=0", "expected a whole number from 1"},
		{"id bigint", "table=person events=-1", "expected a whole number from 0"},
		{"id bigint", "table=person", "is endless"},
	} {
		rows, _, err := read(connectortest.Columns(c.columns), connector.Request{}, strings.Fields(c.options)...)
		if err != nil {
			rows = []string{err.Error()}
		}
		if got := rows[len(rows)-1]; !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: got %s, want %s", c.columns, c.options, got, c.want)
		}
	}
}

func TestLiveReadersKeepToTheirRate(t *testing.T) {
	for _, c := range []struct {
		options, position string
		want              time.Duration
	}{
		{"rate=10", "0", 20 * time.Second},
		{"rate=10", "3", 10 * time.Second},
		{"rate=1000", "0", 200 * time.Millisecond},
		{"", "0", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			request := connector.Request{Live: true, Positions: map[string][]byte{"person": []byte(c.position)}}
			reader, err := open(nil, request, "table=person", c.options)
			if err != nil {
				t.Fatal(err)
			}
			start := time.Now()
			for event := (connector.Event{}); event.Chunk == nil || event.Chunk.(span).end < 5; {
				asked, mayWait := time.Now(), event.Kind == connector.CaughtUp
				if event, err = reader.Next(t.Context()); err != nil {
					t.Fatal(err)
				}
				if waited := time.Since(asked); waited > time.Second || waited > 0 && !mayWait {
					t.Fatalf("%+v: waited %s for %+v", c, waited, event)
				}
			}
			if took := time.Since(start); took != c.want {
				t.Errorf("%+v: the fifth person came after %s", c, took)
			}
		})
	}
}

func TestASlowReaderSaysHowFarItIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, err := open(nil, connector.Request{Live: true}, "table=person", "rate=50") // a person each second
		if err != nil {
			t.Fatal(err)
		}
		start, positions := time.Now(), map[string][]byte{}
		for event := (connector.Event{}); event.Kind != connector.CaughtUp || len(positions) == 0; {
			if event, err = reader.Next(t.Context()); err != nil {
				t.Fatal(err)
			}
			if event.Kind == connector.PartitionData {
				positions[event.Partition] = event.Position
				time.Sleep(time.Minute)
			} else if len(positions) > 0 && event.AsOf.Sub(start) != time.Second {
				t.Errorf("with one person given, it has caught up as of %s", event.AsOf.Sub(start))
			}
		}
		if unread, err := reader.(connector.Measurer).Unread(t.Context(), connector.Request{Positions: positions}); unread != 60 || err != nil {
			t.Errorf("%d are unread: %v", unread, err)
		}
	})
}

func BenchmarkBids(b *testing.B) {
	reader, err := open(Columns("bid"), connector.Request{Live: true}, "table=bid")
	if err != nil {
		b.Fatal(err)
	}
	decoder := reader.NewDecoder()
	for b.Loop() {
		if _, err := decoder.Decode(span{0, maxChunkRows}); err != nil {
			b.Fatal(err)
		}
	}
}
