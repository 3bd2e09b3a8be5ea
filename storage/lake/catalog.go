package lake

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"
	_ "modernc.org/sqlite" // the driver

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

// busyLimit is how long a SQLite catalog that another process has locked is waited for.
const busyLimit = 10 * time.Second

const reopenInterval = 250 * time.Millisecond

// Mode says whether a connection may create what is missing.
type Mode bool

// The modes.
const (
	Reading Mode = false
	Writing Mode = true
)

// Connect opens the table's catalog. The table need not exist. The caller closes the result.
func (r Ref) Connect(ctx context.Context, mode Mode) (_ *Table, err error) {
	t := &Table{Ref: r, stores: newStores(ctx, r.store)}
	if r.kind == sqlCatalog {
		err = t.openSQL(mode)
	} else {
		err = t.openREST(ctx)
	}
	if err != nil {
		t.Close()
		return nil, t.Explain(err)
	}
	return t, nil
}

func (t *Table) openSQL(mode Mode) (err error) {
	if _, err = os.Stat(t.uri); errors.Is(err, fs.ErrNotExist) && mode == Reading {
		return sqlerr.New(sqlerr.UndefinedFile, "Iceberg catalog %q does not exist", t.uri).
			WithHint("After sqlite: come three slashes for a relative path, and four for an absolute one.")
	} else if errors.Is(err, fs.ErrNotExist) {
		err = disk.MkdirAll(disk.OS{}, filepath.Dir(t.uri), dirMode)
	}
	if err != nil {
		return err
	}
	// A transaction that begins by reading could not wait for the lock when it comes to write.
	settings := url.Values{"_txlock": {"immediate"}, "_pragma": {fmt.Sprintf("busy_timeout(%d)", busyLimit.Milliseconds())}}
	if mode == Reading {
		settings.Set("mode", "rw")
	}
	if t.db, err = sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(t.uri)}).EscapedPath()+"?"+settings.Encode()); err != nil {
		return err
	}
	if mode == Reading {
		// An open file that has been removed or replaced would go on showing no change. SQLite tells only a writer.
		t.db.SetConnMaxLifetime(reopenInterval)
	}
	properties := iceberg.Properties{storesKey: t.stores.id, "init_catalog_tables": strconv.FormatBool(mode == Writing)}
	spendLegacyWarning()
	opened, err := sqlcatalog.NewCatalog(t.catalogName, t.db, sqlcatalog.SQLite, properties)
	if err == nil {
		t.catalog = opened
	}
	return err
}

// metadataLocation returns where a SQL catalog has the table's metadata now, or "" if it cannot tell.
// The library would read and parse that file too.
func (t *Table) metadataLocation(ctx context.Context) (location string) {
	if t.db != nil {
		_ = t.db.QueryRowContext(ctx, "SELECT metadata_location FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?",
			t.catalogName, strings.Join(t.namespace(), "."), t.baseName()).Scan(&location)
	}
	return location
}

// otherCatalog returns the name of another catalog in the same SQLite file that has such a table, or "".
func (t *Table) otherCatalog(ctx context.Context) (name string) {
	if t.db != nil {
		_ = t.db.QueryRowContext(ctx, "SELECT catalog_name FROM iceberg_tables WHERE table_namespace = ? AND table_name = ?",
			strings.Join(t.namespace(), "."), t.baseName()).Scan(&name)
	}
	return name
}

func (r Ref) namespace() []string { return r.identifier[:len(r.identifier)-1] }

func (r Ref) baseName() string { return r.identifier[len(r.identifier)-1] }
