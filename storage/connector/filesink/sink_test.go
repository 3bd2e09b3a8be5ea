package filesink

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/connector/file"
	"github.com/millrace-sql/millrace/storage/disk"
)

// driver plays the part of a job whose rows are a key and a number that counts up.
type driver struct {
	*testing.T
	sink    connector.Sink
	request connector.SinkRequest
	writer  connector.Writer
	// next is the number of the next row, and committed what that was at the last commit.
	next, committed int
}

func newDriver(t *testing.T, dir, owner string, pairs ...string) *driver {
	d := &driver{T: t, request: connector.SinkRequest{Owner: owner, Durable: true, Files: disk.OS{}, Log: slog.New(slog.DiscardHandler)}}
	d.define(dir, pairs...)
	d.restart()
	return d
}

func (d *driver) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *driver) define(dir string, pairs ...string) {
	opts := connectortest.Options(append(pairs, "path="+dir, "format=csv", "header=false")...)
	var err error
	d.sink, err = New(connectortest.Columns("_k text, n bigint"), opts)
	d.must(err)
	d.must(opts.Err())
}

func (d *driver) restart() {
	d.Helper()
	d.request.Amend = func(state []byte) error {
		d.request.State = state
		return nil
	}
	err := d.sink.Recover(d.Context(), d.request)
	d.must(err)
	d.writer, err = d.sink.Open(d.Context(), d.request)
	d.must(err)
	d.next = d.committed
}

// write sends a row for each key. The key NULL stands for that.
func (d *driver) write(keys ...string) {
	var rows [][]types.Datum
	for _, key := range keys {
		rows = append(rows, []types.Datum{{Bytes: key, Null: key == "NULL"}, types.NewInt(int64(d.next))})
		d.next++
	}
	encoder := d.writer.NewEncoder()
	d.must(encoder.Encode(vector.FromRows([]types.Type{types.Text, types.BigInt}, rows)))
	d.must(encoder.Send(d.Context()))
}

// commit takes a checkpoint as far as its commit.
func (d *driver) commit(flush bool) connector.Prepared {
	d.Helper()
	prepared, err := d.writer.Prepare(d.Context(), flush)
	d.must(err)
	d.request.State, err = prepared.Sync(d.Context())
	d.must(err)
	d.committed = d.next
	return prepared
}

func (d *driver) checkpoint(flush bool) { d.must(d.commit(flush).Publish(d.Context())) }

// contents returns the files under dir by their relative paths.
func contents(t *testing.T, dir string) (published, staged map[string]string) {
	published, staged = map[string]string{}, map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		if path[0] == '.' {
			staged[path] = string(content)
		} else {
			published[path] = string(content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return published, staged
}

// expect checks the published files, in the order of their names, and the number of staged ones.
func expect(t *testing.T, dir string, wantStaged int, want ...string) {
	t.Helper()
	published, staged := contents(t, dir)
	var got []string
	for _, name := range slices.Sorted(maps.Keys(published)) {
		got = append(got, published[name])
	}
	if !slices.Equal(got, want) || len(staged) != wantStaged {
		t.Fatalf("got %q and staged %q, want %q and %d staged", got, staged, want, wantStaged)
	}
}

func TestEachRowOnceAcrossCrashes(t *testing.T) {
	keyOf := func(n int) string { return string(rune('a' + n*n%7)) }
	for seed := range uint64(8) {
		random, dir := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
		rollSize := 10 + random.IntN(200)
		d := newDriver(t, dir, "x", fmt.Sprint("roll_size=", rollSize), "roll_interval=1 hour", "partition_by=_k")
		seen := map[string]string{}
		for step := range 40 {
			var keys []string
			for i := range 1 + random.IntN(20) {
				keys = append(keys, keyOf(d.next+i))
			}
			d.write(keys...)
			switch last := step == 39; {
			case last || random.IntN(3) == 0:
				d.checkpoint(last || random.IntN(4) == 0)
			case random.IntN(4) == 0:
				d.commit(random.IntN(2) == 0)
				d.restart()
			case random.IntN(5) == 0:
				_, err := d.writer.Prepare(t.Context(), random.IntN(2) == 0)
				d.must(err)
				d.restart()
			}
			published, _ := contents(t, dir)
			for name, content := range seen {
				if published[name] != content {
					t.Fatalf("%s was %q, and is %q", name, content, published[name])
				}
			}
			seen = published
		}
		got, want := map[string]string{}, map[string]string{}
		for n := range d.next {
			want["%5Fk="+keyOf(n)] += fmt.Sprintf("%s,%d\n", keyOf(n), n)
		}
		for _, name := range slices.Sorted(maps.Keys(seen)) {
			if got[filepath.Dir(name)] += seen[name]; len(seen[name]) > rollSize {
				t.Errorf("%s is larger than %d bytes", name, rollSize)
			}
		}
		if _, staged := contents(t, dir); !maps.Equal(got, want) || len(staged) > 0 {
			t.Fatalf("seed %d: got %q and staged %q, want %q", seed, got, staged, want)
		}
	}
}

func TestRollingByTime(t *testing.T) {
	dir := t.TempDir()
	d := newDriver(t, dir, "x")
	// The first rows after a quiet spell are published at once, and those that follow are gathered.
	for range 3 {
		d.write("a")
		d.checkpoint(false)
	}
	expect(t, dir, 1, "a,0\n")
	if !d.writer.Holding() {
		t.Error("the writer asks for no checkpoint")
	}
	d.writer.(*writer).rollAt = time.Now()
	d.checkpoint(false)
	d.checkpoint(true)
	expect(t, dir, 0, "a,0\n", "a,1\na,2\n")
	if d.writer.Holding() {
		t.Error("the writer asks for a checkpoint")
	}
}

func TestOthersFilesAreLeftAlone(t *testing.T) {
	dir := t.TempDir()
	first := newDriver(t, dir, "x", "roll_interval=1 hour")
	first.write("first")
	first.checkpoint(false)
	first.must(os.WriteFile(filepath.Join(dir, ".part-1.tmp"), nil, 0o600))
	second := newDriver(t, dir, "xx")
	second.write("second")
	second.checkpoint(true)
	second.restart()
	expect(t, dir, 2, "second,0\n")
	first.checkpoint(true)
	expect(t, dir, 1, "first,0\n", "second,0\n")
}

func TestCopyOfACheckpoint(t *testing.T) {
	dir := t.TempDir()
	original := newDriver(t, dir, "a", "roll_interval=1 hour")
	original.write("early")
	original.checkpoint(false)
	early, late, moved := *original, *original, *original
	early.request.Owner, late.request.Owner, moved.request.Owner = "b", "c", "d"
	moved.define(t.TempDir())
	moved.restart()
	expect(t, dir, 1)
	original.write("later")
	original.checkpoint(false)

	// The original may never come back, so the copy publishes the rows that it will not write again.
	early.restart()
	early.restart()
	expect(t, dir, 1, "early,0\n")
	original.checkpoint(true)
	late.restart()
	expect(t, dir, 0, "early,0\nlater,1\n", "early,0\n")
}

func TestDirectoryGoesAndComesBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	d := newDriver(t, dir, "x", "roll_interval=1 hour")
	d.write("a")
	d.checkpoint(false)
	d.must(os.Rename(dir, dir+".away"))
	d.write("b")
	_, err := d.writer.Prepare(t.Context(), false)
	for _, err := range []error{err, d.sink.Recover(t.Context(), d.request)} {
		if err == nil || sqlerr.From(err).Code != sqlerr.IOError {
			t.Fatalf("got %v", err)
		}
	}
	d.must(os.Rename(dir+".away", dir))
	d.restart()
	expect(t, dir, 0, "a,0\n")

	// Another directory is a way out too.
	d.must(os.RemoveAll(dir))
	d.define(dir + ".new")
	d.restart()
	d.write("b")
	d.checkpoint(true)
	expect(t, dir+".new", 0, "b,1\n")
}

func TestTamperedFiles(t *testing.T) {
	dir := t.TempDir()
	d := newDriver(t, dir, "x")
	d.write("a")
	prepared := d.commit(true).(*checkpoint)
	staged, published := prepared.stagedPath(prepared.Files[0]), prepared.publishedPath(prepared.Files[0])
	d.must(os.WriteFile(published, []byte("not the sink's"), 0o600))
	for _, err := range []error{prepared.Publish(t.Context()), d.sink.Recover(t.Context(), d.request)} {
		if err == nil || sqlerr.From(err).Code != sqlerr.ObjectInUse {
			t.Fatalf("got %v", err)
		}
	}
	d.must(os.Truncate(staged, 1))
	if err := d.sink.Recover(t.Context(), d.request); err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted {
		t.Fatalf("got %v", err)
	}
	expect(t, dir, 2, "not the sink's")
}

func TestPartitionNames(t *testing.T) {
	dir := t.TempDir()
	d := newDriver(t, dir, "x", "partition_by=_K")
	want := map[string]string{
		"../../up": "..%2F..%2Fup", "..": "..", `a\b`: "a%5Cb", "a=b%": "a%3Db%25", "*?": "%2A%3F", "a\nb": "a%0Ab", "é ü": "é ü",
		"": "", "NULL": file.NullDirectory, file.NullDirectory: "%5F" + file.NullDirectory[1:],
	}
	long := []string{strings.Repeat("é", 200) + "1", strings.Repeat("é", 200) + "2", strings.Repeat("/", 200)}
	d.write(append(slices.Collect(maps.Keys(want)), long...)...)
	d.checkpoint(true)
	names, err := d.request.Files.List(dir)
	d.must(err)
	for value, name := range want {
		if !slices.Contains(names, "%5Fk="+name) {
			t.Errorf("%q has no directory among %q", value, names)
		}
	}
	if len(names) != len(want)+len(long) || !utf8.ValidString(strings.Join(names, "")) {
		t.Errorf("got %q", names)
	}
}

func TestRemovedFileIsALoss(t *testing.T) {
	for _, isComplete := range []bool{false, true} {
		dir := t.TempDir()
		d := newDriver(t, dir, "x", "roll_interval=1 hour")
		d.write("a")
		prepared := d.commit(isComplete).(*checkpoint)
		d.must(os.Remove(prepared.stagedPath(prepared.Files[0])))
		if err := prepared.Publish(t.Context()); (err != nil) != isComplete {
			t.Fatalf("got %v", err)
		}
		for range 2 {
			err := d.sink.Recover(t.Context(), d.request)
			if err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted || !strings.Contains(sqlerr.From(err).Hint, prepared.receiptPath()) {
				t.Fatalf("got %v", err)
			}
		}
		d.must(os.WriteFile(prepared.receiptPath(), nil, 0o600))
		d.restart()
		d.write("b")
		d.checkpoint(true)
		expect(t, dir, 0, "b,1\n")
	}
}

func TestFileThatAReaderTookIsNoLoss(t *testing.T) {
	for _, isAmended := range []bool{false, true} {
		dir := t.TempDir()
		d := newDriver(t, dir, "x")
		d.write("a")
		prepared := d.commit(true).(*checkpoint)
		if !isAmended {
			prepared.request.Amend = func([]byte) error { return os.ErrClosed }
		}
		if err := prepared.Publish(t.Context()); (err == nil) != isAmended {
			t.Fatalf("got %v", err)
		}
		d.must(os.Remove(prepared.publishedPath(prepared.Files[0])))
		d.restart()
		d.restart()
		expect(t, dir, 0)
	}
}
