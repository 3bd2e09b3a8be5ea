package lake_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/internal/lazyfunctions"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

func TestFiltersWorkThoughTheStartSkipsTheirFunctions(t *testing.T) {
	if !lazyfunctions.IsDeferred() {
		t.Error("iceberg-go parsed Substrait's functions as the process started")
	}
	l := laketest.New(t)
	l.Append(`{"id": 1, "name": "a"}`, `{"id": 2, "name": "b"}`, `{"id": 3, "name": "c"}`)
	l.Delete(iceberg.NewOr(iceberg.GreaterThan(iceberg.Reference("id"), int64(2)), iceberg.IsIn(iceberg.Reference("name"), "a", "x")))
	if got := l.Rows(); !slices.Equal(got, []string{"2|b"}) {
		t.Error(got)
	}
}

func TestEachCommitSeesTheOneBeforeIt(t *testing.T) {
	const writers, commits = 3, 5
	l := laketest.New(t)
	l.Append(`{"id": 0}`)
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for range commits {
				if _, err := l.Commit(t.Context(), func(current *table.Table, tx *table.Transaction) error {
					count := strconv.Itoa(current.Properties().GetInt("count", 0) + 1)
					return errors.Join(tx.AddDataFiles(t.Context(), []iceberg.DataFile{namedFile(t, current, count)}, nil), tx.SetProperties(iceberg.Properties{"count": count}))
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	if got := l.Current().Properties(); got["count"] != strconv.Itoa(writers*commits) || strings.Contains(fmt.Sprint(got), "millrace.connection") {
		t.Error(got)
	}
}

func namedFile(t *testing.T, current *table.Table, name string) iceberg.DataFile {
	builder, err := iceberg.NewDataFileBuilder(current.Spec(), iceberg.EntryContentData, current.Location()+"/"+name, iceberg.ParquetFile, nil, nil, nil, 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	return builder.Build()
}

func TestBadAddressesAreExplained(t *testing.T) {
	l := laketest.New(t)
	l.Current()
	file, junk := filepath.Join(l.Dir, "catalog.db"), filepath.Join(l.Dir, "junk")
	if err := os.WriteFile(junk, []byte(strings.Repeat("junk", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, list := range map[string][]string{
		`needs the option "uri"`:     {"table", "db.events"},
		"a namespace and a name":     {"uri", file, "table", "events"},
		"a SQL catalog is a SQLite":  {"uri", "postgresql://host/db", "table", "db.events"},
		"four for an absolute":       {"uri", "sqlite://" + file, "table", "db.events"},
		"not a database":             {"uri", "sqlite+pysqlite:///" + junk, "table", "db.events"},
		"catalog_name = 'default'":   {"uri", "file:" + file, "catalog_name", "other", "table", "db.events"},
		`needs the option "warehous`: {"uri", "file://" + file, "table", "db.new"},
		"a URL cannot hold":          {"uri", file, "table", "db.new", "warehouse", filepath.Join(l.Dir, "my lake")},
	} {
		var pairs []options.Option
		for pair := range slices.Chunk(list, 2) {
			pairs = append(pairs, options.Option{Name: pair[0], Value: pair[1]})
		}
		if e := sqlerr.From(loadOrCreate(t, options.NewSet(pairs))); !strings.Contains(e.Message+e.Hint, want) {
			t.Errorf("%v: got %q, %q; want %q", list, e.Message, e.Hint, want)
		}
	}
}

func TestTheQueryOfAURLIsNotShown(t *testing.T) {
	ref, err := lake.NewRef(options.NewSet([]options.Option{{Name: "uri", Value: "http://127.0.0.1:1/api?token=t"}, {Name: "table", Value: "db.events"}}))
	if err != nil || ref.Describe() != "db.events in http://127.0.0.1:1/api" {
		t.Errorf("got %s, %v", ref.Describe(), err)
	}
}

func loadOrCreate(t *testing.T, opts *options.Set) error {
	ref, err := lake.NewRef(opts)
	if err != nil {
		return err
	}
	connected, err := ref.Connect(t.Context(), lake.Reading)
	if err != nil {
		return err
	}
	defer connected.Close()
	if _, err = connected.Load(t.Context()); errors.Is(err, catalog.ErrNoSuchTable) && ref.Name() == "db.new" {
		_, err = connected.Create(t.Context(), laketest.Schema, *iceberg.UnpartitionedSpec, nil)
	}
	return err
}
