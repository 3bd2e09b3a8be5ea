package rejected

import (
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/storage/kv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T) *kv.Store {
	store := must(kv.Open("", slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { must(0, store.Close()) })
	return store
}

func checkpoint(l *Log, n uint64) {
	batch := l.store.NewBatch()
	committed := l.Save(n, batch)
	must(0, batch.Commit())
	committed()
}

func data(l *Log) (all string) {
	for _, row := range must(l.Rows()) {
		all += row.Data
	}
	return all
}

func TestACheckpointStoresExactlyTheRowsBeforeIt(t *testing.T) {
	store := newStore(t)
	l := must(Open(store, 7))
	first := Row{Reason: "late", Origin: "here", Message: "why", Data: "a", At: time.UnixMicro(12345)}
	l.Add(0, first)
	l.Add(1, Row{Reason: "late", Data: "c"})
	l.Add(0, Row{Reason: "malformed", Data: "b"})

	batch := store.NewBatch()
	committed := l.Save(1, batch)
	for _, step := range []func(){func() {}, func() { must(0, batch.Commit()) }, committed} {
		if step(); data(l) != "abc" || l.Counts()["late"] != 2 {
			t.Errorf("while committing: %s, %v", data(l), l.Counts())
		}
	}
	if l = must(Open(store, 7)); data(l) != "ab" || l.Counts()["late"] != 1 || must(l.Rows())[0] != first {
		t.Errorf("after a restart: %v, %v", must(l.Rows()), l.Counts())
	}
	if other := must(Open(store, 8)); data(other) != "" {
		t.Errorf("another job has %s", data(other))
	}
}

func TestCountsOutliveRows(t *testing.T) {
	for _, c := range []struct{ rows, width, kept int }{{maxRows + 500, 0, maxRows}, {9, maxBytes / 4, 3}, {3, maxBytes + 1, 1}} {
		store, padding := newStore(t), strings.Repeat("x", c.width)
		l := must(Open(store, 1))
		for i := range c.rows {
			passed := uint64(i * 3 / c.rows)
			l.Add(passed, Row{Reason: "late", Origin: strconv.Itoa(i), Data: padding})
			if i%(c.rows/3) == 1 {
				checkpoint(l, passed)
			}
		}
		checkpoint(l, 3)
		l, keys := must(Open(store, 1)), 0
		must(0, store.Scan(prefix(1), func(_, _ []byte) error { keys++; return nil }))
		rows := must(l.Rows())
		if len(rows) != c.kept || keys != c.kept+1 || rows[0].Origin != strconv.Itoa(c.rows-c.kept) || l.Counts()["late"] != int64(c.rows) {
			t.Errorf("%+v: %d rows from %s, in %d keys, and %v", c, len(rows), rows[0].Origin, keys, l.Counts())
		}
	}
}
