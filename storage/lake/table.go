package lake

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/lake/internal/lazyfunctions"
)

// A commit that loses a race waits for a random time, up to a limit that doubles.
const (
	firstBackoff, lastBackoff = 5 * time.Millisecond, time.Second
	commitAttempts            = 60
)

// ErrNoChange is what the change of a Commit returns when there is nothing to commit.
var ErrNoChange = errors.New("no change")

// Table is a connection to a table's catalog and to its files. It is safe for concurrent use.
type Table struct {
	Ref
	catalog   catalog.Catalog
	db        *sql.DB         // nil unless the catalog is SQL
	transport *http.Transport // nil unless it is REST
	stores    *stores
	latest    atomic.Pointer[table.Table]
}

// PrepareFilters must be called before the library evaluates a filter on rows. Planning a scan does without it.
func PrepareFilters() { lazyfunctions.Load() }

// Close ends whatever is being done with the table's objects.
func (t *Table) Close() {
	t.stores.close()
	if closer, ok := t.catalog.(io.Closer); ok {
		_ = closer.Close() // it holds nothing that is yet to be written
	}
	if t.db != nil {
		_ = t.db.Close()
	}
	if t.transport != nil {
		t.transport.CloseIdleConnections()
	}
}

// Load returns the table as it is now. If it is missing, the error wraps catalog.ErrNoSuchTable.
func (t *Table) Load(ctx context.Context) (*table.Table, error) {
	if latest := t.latest.Load(); latest != nil && latest.MetadataLocation() == t.metadataLocation(ctx) {
		return latest, nil
	}
	loaded, err := t.catalog.LoadTable(ctx, t.identifier)
	switch {
	case err == nil && t.db != nil:
		t.latest.Store(loaded)
	case errors.Is(err, catalog.ErrNoSuchTable), errors.Is(err, catalog.ErrNoSuchNamespace), err != nil && strings.Contains(err.Error(), "no such table: iceberg_"):
		missing := sqlerr.New(sqlerr.UndefinedTable, "Iceberg %w: %s", catalog.ErrNoSuchTable, t.Describe())
		if other := t.otherCatalog(ctx); other != "" {
			missing = missing.WithHint("That file has one in another catalog than %q. Set catalog_name = '%s'.", t.catalogName, other)
		}
		return nil, missing
	}
	return loaded, t.Explain(err)
}

// Create makes the table, and its namespace if need be. If another writer is first, it returns that one's.
func (t *Table) Create(ctx context.Context, schema *iceberg.Schema, spec iceberg.PartitionSpec, properties iceberg.Properties) (*table.Table, error) {
	location, err := t.newLocation(ctx)
	if err != nil {
		return nil, t.Explain(err)
	}
	// This fails if another writer has just made it, or if the user may only create tables.
	namespaceErr := t.ensureNamespace(ctx, t.namespace())
	created, err := t.catalog.CreateTable(ctx, t.identifier, schema, catalog.WithPartitionSpec(&spec), catalog.WithProperties(properties), catalog.WithLocation(location))
	if errors.Is(err, catalog.ErrNoSuchNamespace) {
		err = cmp.Or(namespaceErr, err)
	}
	// SeaweedFS tells the loser of a race, too, that it has created the table.
	if errors.Is(err, catalog.ErrTableAlreadyExists) || err == nil && t.db == nil {
		return t.Load(ctx)
	}
	return created, t.Explain(err)
}

// ensureNamespace makes a namespace, after its parents, unless it exists. It has to ask first,
// since SeaweedFS cannot make one in which an attempt to create a table has failed.
func (t *Table) ensureNamespace(ctx context.Context, namespace []string) error {
	if exists, err := t.catalog.CheckNamespaceExists(ctx, namespace); exists || err != nil {
		return err
	}
	var parentErr error
	if len(namespace) > 1 && t.db == nil {
		parentErr = t.ensureNamespace(ctx, namespace[:len(namespace)-1])
	}
	if err := t.catalog.CreateNamespace(ctx, namespace, nil); err != nil {
		return cmp.Or(parentErr, err)
	}
	return nil
}

// newLocation returns where the table is to be, or "" if the catalog decides.
func (t *Table) newLocation(ctx context.Context) (string, error) {
	if t.db == nil {
		return "", nil
	}
	properties, err := t.catalog.LoadNamespaceProperties(ctx, t.namespace())
	if err != nil && !errors.Is(err, catalog.ErrNoSuchNamespace) {
		return "", err
	}
	parent := strings.TrimSuffix(properties["location"], "/")
	if parent == "" && t.warehouse == "" {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, `creating Iceberg table %s needs the option "warehouse"`, t.Name()).
			WithHint("It is the directory, or the s3:// URL, under which tables are kept.")
	}
	location := cmp.Or(parent, t.warehouse+"/"+strings.Join(t.namespace(), ".")) + "/" + t.baseName()
	return location, CheckWritable(location)
}

// CheckWritable refuses a table's location that the library would respell as a URL. Other
// engines take the paths in a table as they are written, and would not find its files.
func CheckWritable(location string) error {
	if u, err := url.Parse(location); err == nil && u.String() == location && !strings.ContainsAny(location, "?#") {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "cannot write to an Iceberg table at %q, since a URL cannot hold that path as it is", location).
		WithHint("Use a path without spaces, %%, ?, # or letters beyond ASCII. A symbolic link will do.")
}

// Commit has change stage what it wants in a transaction on the current table, and commits that if the main branch has not moved.
// If it has, all of that is done again, so change always decides on what its commit directly follows.
// After an error, the commit may still have happened.
func (t *Table) Commit(ctx context.Context, change func(current *table.Table, tx *table.Transaction) error) (*table.Table, error) {
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, min(2*backoff, lastBackoff) {
		committed, lostRace, err := t.tryCommit(ctx, change)
		if !lostRace || attempt == commitAttempts {
			return committed, t.Explain(err)
		}
		if err := wait.Sleep(ctx, rand.N(backoff)); err != nil {
			return nil, err
		}
	}
}

func (t *Table) tryCommit(ctx context.Context, change func(*table.Table, *table.Transaction) error) (_ *table.Table, lostRace bool, err error) {
	defer sqlerr.Recover(&err)
	current, err := t.Load(ctx)
	if err != nil {
		return nil, false, err
	}
	tx := t.begin(current)
	if err := cmp.Or(CheckWritable(current.Location()), tx.AssertRefSnapshotID(table.MainBranch)); err != nil {
		return nil, false, err
	}
	if err := change(current, tx); errors.Is(err, ErrNoChange) {
		return current, false, nil
	} else if err != nil {
		return nil, t.hasExpired(ctx, current, err), err
	}
	if err := restoreEmptyBounds(ctx, current, tx); err != nil {
		return nil, t.hasExpired(ctx, current, err), err
	}
	committed, err := tx.Commit(ctx)
	if err == nil && t.db != nil {
		t.latest.Store(committed)
	}
	return committed, isLostRace(err), err
}

// hasExpired reports whether err is of a file that is missing because the head of read has been superseded and expired.
func (t *Table) hasExpired(ctx context.Context, read *table.Table, err error) bool {
	head := read.CurrentSnapshot()
	if head == nil || !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	current, err := t.Load(ctx)
	return err == nil && current.SnapshotByID(head.SnapshotID) == nil
}
