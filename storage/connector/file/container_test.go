package file

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

// parquetOf returns a file with the given words in its column s, in row groups of three.
func parquetOf(t *testing.T, words string) string {
	output, err := format.NewOutput(connectortest.Columns("s text"), connectortest.Options("row_group_size=3"), "a.parquet")
	must(t, err)
	list := strings.Fields(words)
	column := vector.Collect(types.Text, len(list), func(i int) types.Datum { return types.NewString(list[i]) })
	piece, err := output.Files.NewEncoder(time.UTC).Encode(vector.Batch{Columns: []*vector.Vector{column}, Len: len(list)})
	must(t, err)
	var content bytes.Buffer
	w := output.Files.NewWriter(&content)
	must(t, w.Write(piece))
	must(t, w.Close())
	return content.String()
}

func TestAContainerResumesAtAnyRow(t *testing.T) {
	const words = "a b c d e f g h"
	t.Chdir(t.TempDir())
	for _, path := range []string{"a.parquet", "a.parquet.zst"} {
		write(t, path, parquetOf(t, words))
		request, got := connector.Request{ChunkBytes: 1}, ""
		for i := range strings.Fields(words) {
			c, err := open(t, "s text", request, "path="+path)
			for err == nil && len(c.rows) == 0 {
				_, err = c.step()
			}
			if must(t, err); c.rows[0].Line != i+1 {
				t.Errorf("row %d has the number %d", i+1, c.rows[0].Line)
			}
			request.Positions, got = maps.Clone(c.positions), got+" "+c.rows[0].Text
		}
		if rest := readAll(t, "s text", request, "path="+path); got[1:] != words || rest != "" {
			t.Errorf("%s: got %q, and then %q", path, got, rest)
		}
		write(t, path, parquetOf(t, "x b c d e f g h"))
		if got := readAll(t, "s text", request, "path="+path); !strings.Contains(got, "no longer holds") {
			t.Errorf("%s: got %q from a replaced file", path, got)
		}
	}
}

func TestAContainerThatIsOnlyNamedAsCompressed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("a.parquet.gz", []byte(parquetOf(t, "a b")), 0o644))
	if got := readAll(t, "s text", connector.Request{}, "path=a.parquet.gz"); got != "a b" {
		t.Errorf("got %q", got)
	}
}

func TestFollowWaitsForAContainerToBeWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	c, content := follow(t, "*.parquet", connector.Request{}), parquetOf(t, "a b c d")
	expect := func(want string) {
		t.Helper()
		if got := c.catchUp(); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	for _, more := range []string{"", content[:2], content[2:50]} {
		appendTo(t, "a.parquet", more)
		expect("")
	}
	appendTo(t, "a.parquet", content[50:])
	if expect("a b c d"); len(c.lines) != 0 {
		t.Error("a file that has been read holds the watermark")
	}
	c = follow(t, "*.parquet", connector.Request{Positions: c.positions})
	expect("")
	write(t, "a.parquet", parquetOf(t, "e"))
	expect("e")
	for i := range 5 {
		write(t, fmt.Sprint(i, ".parquet"), parquetOf(t, "x x x x"))
	}
	expect(strings.TrimSpace(strings.Repeat("x ", 20)))
}
