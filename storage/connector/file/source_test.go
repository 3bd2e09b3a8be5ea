package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

// consumer plays the engine, and checks the order of events.
type consumer struct {
	t         testing.TB
	reader    connector.Reader
	decoder   connector.Decoder
	lines     map[string]int // of the open partitions
	positions map[string][]byte
	rows      []connectortest.Row
}

func open(t testing.TB, columns string, request connector.Request, options ...string) (*consumer, error) {
	t.Helper()
	fields, opts := connectortest.Columns(columns), connectortest.Options(options...)
	s, err := New(fields, opts)
	if err = errors.Join(err, opts.Err()); err != nil {
		return nil, err
	}
	request.Columns = connectortest.All(fields)
	reader, err := s.Open(t.Context(), request)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { must(t, reader.Close()) })
	c := &consumer{t: t, reader: reader, decoder: reader.NewDecoder(), lines: map[string]int{}, positions: map[string][]byte{}}
	maps.Copy(c.positions, request.Positions)
	return c, nil
}

func (c *consumer) step() (connector.EventKind, error) {
	event, err := c.reader.Next(c.t.Context())
	if err != nil {
		return 0, err
	}
	if _, isOpen := c.lines[event.Partition]; isOpen != (event.Kind == connector.PartitionData || event.Kind == connector.PartitionEnded) {
		c.t.Fatalf("event %d for partition %q, open: %v", event.Kind, event.Partition, isOpen)
	}
	switch event.Kind {
	case connector.PartitionOpened:
		c.lines[event.Partition] = int(event.LinesBefore)
	case connector.PartitionEnded:
		delete(c.lines, event.Partition)
	case connector.PartitionData:
		decoded, err := c.decoder.Decode(event.Chunk)
		if err != nil {
			return 0, err
		}
		c.rows = append(c.rows, connectortest.Rows(decoded, c.lines[event.Partition])...)
		c.lines[event.Partition] += decoded.Lines
		c.positions[event.Partition] = event.Position
	}
	return event.Kind, nil
}

func (c *consumer) finish() ([]connectortest.Row, error) {
	for {
		if _, err := c.step(); errors.Is(err, io.EOF) {
			return c.rows, nil
		} else if err != nil {
			return c.rows, err
		}
	}
}

// readAll returns the rows between spaces, or else the error.
func readAll(t *testing.T, columns string, request connector.Request, options ...string) string {
	t.Helper()
	c, err := open(t, columns, request, options...)
	if err == nil {
		_, err = c.finish()
	}
	if err != nil {
		return err.Error()
	}
	return strings.Join(connectortest.Texts(c.rows), " ")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compress(t testing.TB, path, content string) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch filepath.Ext(path) {
	case ".gz":
		w = gzip.NewWriter(&out)
	case ".zst":
		w, _ = zstd.NewWriter(&out)
	default:
		return []byte(content)
	}
	_, err := io.WriteString(w, content)
	must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, compress(t, path, content), 0o644))
}

func TestPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, content := range map[string]string{
		"d/2.json": `{"n":2}`, "d/1.csv.gz": "n\n1", "d/sub/3.json": `{"n":3}`, "d/4.json.zst": `{"n":4}`, "d/empty.json": "",
		"d/.5.json": `{"n":5}`, "d/_tmp/6.json": `{"n":6}`, "[x]/7.json": `{"n":7}`, "odd/data": "n\n8",
	} {
		write(t, path, content)
	}
	must(t, os.WriteFile("cut.csv.gz", compress(t, ".gz", "n\n1\n2\n")[:20], 0o644))
	for options, want := range map[string]string{
		"path=d": "1 2 4 3", "path=d/*.json": "2", "path=d/**/*.json": "2 3", "path=d/.5.json": "5", "path=d/_tmp": "6",
		"path=[x]/*.json": "7", "path=odd format=csv": "8", "path=later/*.json follow=true": "",
	} {
		if got := readAll(t, "n int", connector.Request{}, strings.Fields(options)...); got != want {
			t.Errorf("%s: got %q, want %q", options, got, want)
		}
	}
	for options, want := range map[string]string{
		"path=none.json": "no such file", "path=d/*.tsv": "no file matches", "path=odd": "does not tell its format",
		"path=d/[.json": "not a valid glob", "format=json": `needs the option "path"`, "path=gs://b/k.json": "gs://",
		"path=cut.csv.gz": "could not decompress", "path=d/2.json header=false": "unrecognized option",
		"path=" + os.DevNull + " format=json": "not a regular file", "path=d delimiter=ab": "one ASCII character",
	} {
		if got := readAll(t, "n int", connector.Request{}, strings.Fields(options)...); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want an error with %q", options, got, want)
		}
	}
}

func TestAnyChunkSizeAndAnyResumeGiveOneAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, name := range []string{"a.json", "a.csv", "a.json.gz", "a.csv.zst"} {
		content, layout, linesPerRow := "\ufeff\n", `{"n":%d,"s":"%s\n"}`+"\r\n", 1
		if strings.Contains(name, "csv") {
			content, layout, linesPerRow = "n,s\n", "%d,\"%s\n\"\r\n", 2
		}
		var want []connectortest.Row
		for n := range 300 {
			s := strings.Repeat("x", random.IntN(50)+random.IntN(40)/39*5000)
			row := fmt.Sprintf(layout, n, s)
			content += row
			want = append(want, connectortest.Row{Line: 2 + n*linesPerRow, Text: fmt.Sprint(n, "|", s, "\n"), Raw: strings.TrimSpace(row)})
		}
		path := filepath.Join(t.TempDir(), name)
		write(t, path, strings.TrimSpace(content))
		for _, chunkBytes := range []int{0, 1, 100, probeBytes, 5000} {
			request := connector.Request{ChunkBytes: chunkBytes}
			var got []connectortest.Row
			for done := false; !done; {
				c, err := open(t, "n int, s text", request, "path="+path)
				must(t, err)
				for steps := 2 + random.IntN(4+2000/(chunkBytes+30)); steps > 0 && err == nil; steps-- {
					_, err = c.step()
				}
				if done = errors.Is(err, io.EOF); !done {
					must(t, err)
				}
				got, request.Positions = append(got, c.rows...), c.positions
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s in chunks of %d: got %d rows that differ from the %d written", name, chunkBytes, len(got), len(want))
			}
		}
	}
}

func TestResumeWithinAJSONArray(t *testing.T) {
	for name, separator := range map[string]string{"line.json": ",", "pretty.json": ",\n  ", "leading.json.gz": "\n, "} {
		var objects, want []string
		for n := range 200 {
			objects = append(objects, fmt.Sprintf(`{"n": %d, "s": "],[{%s"}`, n, strings.Repeat("x", n)))
			want = append(want, fmt.Sprint(n, "@", 1+n*strings.Count(separator, "\n")))
		}
		path := filepath.Join(t.TempDir(), name)
		write(t, path, "["+strings.Join(objects, separator)+"]\n")
		request, runs := connector.Request{ChunkBytes: 300}, 0
		var got []string
		for done := false; !done; runs++ {
			c, err := open(t, "n int", request, "path="+path)
			must(t, err)
			for steps := 2; steps > 0 && err == nil; steps-- {
				_, err = c.step()
			}
			if done = errors.Is(err, io.EOF) || len(c.lines) == 0; !done {
				must(t, err)
			}
			for _, row := range c.rows {
				got = append(got, fmt.Sprint(row.Text, "@", row.Line))
			}
			request.Positions = c.positions
		}
		if !slices.Equal(got, want) || runs < 5 {
			t.Errorf("%s in %d runs: got %v", name, runs, got)
		}
	}
}

func TestSnapshotEndsWhereTheFileDid(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	write(t, path, "{\"n\":1}\n{\"n\":")
	if got := readAll(t, "n int", connector.Request{}, "path="+path); !strings.HasPrefix(got, "1 !22P02") {
		t.Errorf("a cut last line gave %q", got)
	}
	c, err := open(t, "n int", connector.Request{}, "path="+path, "follow=true")
	must(t, err)
	appendTo(t, path, "2}")
	rows, err := c.finish()
	if got := connectortest.Texts(rows); err != nil || !slices.Equal(got, []string{"1"}) {
		t.Errorf("a growing file gave %q, %v", got, err)
	}
	if got := readAll(t, "n int", connector.Request{Positions: c.positions}, "path="+path, "follow=true"); got != "2" {
		t.Errorf("the finished line gave %q", got)
	}
	write(t, path, "{\"n\":7}\n{\"n\":8}\n")
	if got := readAll(t, "n int", connector.Request{Positions: c.positions}, "path="+path); !strings.Contains(got, "no longer holds") {
		t.Errorf("a rewritten file gave %q", got)
	}
}

func TestTruncationDuringSnapshotIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	write(t, path, strings.Repeat("line\n", 5000))
	c, err := open(t, "line text", connector.Request{ChunkBytes: 4096}, "path="+path)
	must(t, err)
	var event connector.Event
	for range 3 {
		event, err = c.reader.Next(t.Context())
		must(t, err)
	}
	must(t, os.Truncate(path, 10))
	_, decodeErr := c.decoder.Decode(event.Chunk)
	_, nextErr := c.reader.Next(t.Context())
	for _, err := range []error{decodeErr, nextErr} {
		if err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("got %v", err)
		}
	}
}

func TestLongLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	long := strings.Repeat("x", 1<<20)
	write(t, path, long+"\nshort\n")
	if got := readAll(t, "line text", connector.Request{}, "path="+path); got != long+" short" {
		t.Errorf("got %d bytes", len(got))
	}
	must(t, os.Truncate(path, format.MaxRowBytes+2<<20))
	if got := readAll(t, "line text", connector.Request{}, "path="+path); !strings.Contains(got, "longer than the limit") {
		t.Errorf("got %.100q", got)
	}
}

func BenchmarkReadFile(b *testing.B) {
	path := filepath.Join(b.TempDir(), "a.json")
	content := strings.Repeat(`{"n":123456,"s":"`+strings.Repeat("x", 180)+"\"}\n", 200_000)
	write(b, path, content)
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		c, err := open(b, "n bigint", connector.Request{}, "path="+path)
		for err == nil {
			var event connector.Event
			if event, err = c.reader.Next(b.Context()); event.Kind == connector.PartitionData {
				_, err = c.decoder.Decode(event.Chunk)
			}
		}
		if !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
	}
}

func TestTheFileThatIsBehindHasTheNextTurn(t *testing.T) {
	t.Chdir(t.TempDir())
	const linesPerTurn = 4
	for name, lines := range map[string]int{"a": 3 * linesPerTurn, "b": 2, "c": linesPerTurn + 1} {
		write(t, name+".log", strings.Repeat(name+strings.Repeat(" ", turnBytes/linesPerTurn-2)+"\n", lines))
	}
	var c *consumer
	c, err := open(t, "line text", connector.Request{ChunkBytes: 1, Reached: func(partition string) int64 { return int64(c.lines[partition]) }}, "path=.")
	must(t, err)
	rows, err := c.finish()
	must(t, err)
	var got string
	for _, text := range connectortest.Texts(rows) {
		got += strings.Trim(text, ` "'`)
	}
	if want := "aaaabbaaaacccccaaaa"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
