package lake

import (
	"bytes"
	"database/sql"
	"io"
	"log"
	"sync"

	"github.com/apache/iceberg-go"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"
)

// spendLegacyWarning keeps from users a warning that the library logs, once in a process, for every catalog that
// PyIceberg has made. That layout works, and the setting that it recommends is not an option here. It cannot be
// turned off, so it is provoked with a catalog in memory. If that fails, the only harm is that it shows.
var spendLegacyWarning = sync.OnceFunc(func() {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection has a database of its own
	if _, err := db.Exec("CREATE TABLE iceberg_tables (catalog_name TEXT)"); err != nil {
		return
	}
	usual := log.Writer()
	log.SetOutput(withoutLegacyWarning{usual})
	defer log.SetOutput(usual)
	_, _ = sqlcatalog.NewCatalog("", db, sqlcatalog.SQLite, iceberg.Properties{"init_catalog_tables": "false"})
})

// withoutLegacyWarning passes on what the rest of the process logs meanwhile.
type withoutLegacyWarning struct{ io.Writer }

func (w withoutLegacyWarning) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("iceberg_tables is on the legacy V0 schema")) {
		return len(line), nil
	}
	return w.Writer.Write(line)
}
