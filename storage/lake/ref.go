// Package lake reaches Apache Iceberg tables, through iceberg-go.
//
// A Ref is a table's address, and a Table a connection to its catalog. The package supplies what the library
// leaves to its user: files that are synced, S3 by the engine's own client, commits that are retried from
// the start, and errors with SQLSTATEs. One that may go by itself is of class 08 or 58, which a job retries.
package lake

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/objectstore"
	"github.com/millrace-sql/millrace/storage/trust"
)

// SinkSummaryKey is the entry of a snapshot's summary that says which sink has committed it.
const SinkSummaryKey = "millrace.sink"

// The kinds of catalog.
const (
	sqlCatalog  = "sql"
	restCatalog = "rest"
)

// Ref is a validated address of a table. It holds no resources.
type Ref struct {
	kind string
	// uri is a REST catalog's URL, or the absolute path of a SQLite file.
	uri                    string
	catalogName, warehouse string
	identifier             []string
	store                  objectstore.Access

	token, credential options.Secret
	scope, prefix     string
	// signingName is the AWS service for which requests are signed, or "".
	signingName  string
	tokenURL     *url.URL
	certificates trust.Certificates
}

// NewRef reads the options that name a table. The caller checks opts.Err afterwards.
func NewRef(opts *options.Set) (r Ref, err error) {
	r.catalogName = opts.String("catalog_name", "default")
	r.identifier = options.Get(opts, "table", nil, parseIdentifier)
	uri := opts.String("uri", "")
	if r.kind = sqlCatalog; strings.HasPrefix(uri, "http://") || strings.HasPrefix(uri, "https://") {
		r.kind = restCatalog
	}
	if r.kind = opts.Choice("catalog", r.kind, sqlCatalog, restCatalog); r.kind == sqlCatalog {
		r.uri = options.Get(opts, "uri", "", parseSQLiteURI)
		r.warehouse = options.Get(opts, "warehouse", "", parseWarehouse)
	} else {
		if address := options.Get(opts, "uri", nil, parseHTTPURL); address != nil {
			address.RawQuery, address.Fragment = "", "" // they are never sent, and may hold a secret
			r.uri = address.String()
		}
		r.warehouse, r.scope = opts.String("warehouse", ""), opts.String("scope", "")
		r.prefix, r.signingName = opts.String("prefix", ""), opts.String("signing_name", "")
		r.token, r.credential = opts.Secret("token"), opts.Secret("credential")
		r.tokenURL, r.certificates = options.Get(opts, "oauth2_server_uri", nil, parseHTTPURL), trust.Read(opts, "")
	}
	if r.store, err = objectstore.NewAccess(opts); err != nil {
		return r, err
	}
	switch {
	case opts.Invalid() != nil:
		return r, opts.Invalid()
	case r.uri == "":
		return r, sqlerr.New(sqlerr.InvalidParameterValue, `an Iceberg table needs the option "uri"`).
			WithHint("It names the catalog, as in 'sqlite:///catalog.db' or 'https://host/iceberg'.")
	case r.identifier == nil:
		return r, sqlerr.New(sqlerr.InvalidParameterValue, `an Iceberg table needs the option "table"`).WithHint("Write table = 'namespace.name'.")
	}
	return r, nil
}

// Name returns the table's name, with its namespace.
func (r Ref) Name() string { return strings.Join(r.identifier, ".") }

// Describe is what EXPLAIN says of the table. It holds no secret.
func (r Ref) Describe() string { return fmt.Sprintf("%s in %s", r.Name(), r.uri) }

// IsSameTable reports whether two addresses are spelled as those of one table.
func (r Ref) IsSameTable(other Ref) bool {
	inSameCatalog := r.catalogName == other.catalogName
	if r.kind == restCatalog {
		inSameCatalog = r.warehouse == other.warehouse && r.prefix == other.prefix
	}
	return inSameCatalog && r.Describe() == other.Describe()
}

// CatalogFile returns the path of a SQL catalog's file, or else "".
func (r Ref) CatalogFile() string {
	if r.kind == sqlCatalog {
		return r.uri
	}
	return ""
}

func parseIdentifier(text string) ([]string, error) {
	parts := strings.Split(text, ".")
	if len(parts) < 2 || slices.Contains(parts, "") || strings.ContainsAny(text, "/\\\x00") {
		return nil, errors.New("it must be a namespace and a name, as in 'sales.orders'")
	}
	return parts, nil
}

// parseSQLiteURI takes a path, or a URI as SQLAlchemy spells it: three slashes before a relative path, and four before an absolute one.
func parseSQLiteURI(text string) (string, error) {
	scheme, path, _ := strings.Cut(text, ":///")
	if scheme != "sqlite" && scheme != "sqlite+pysqlite" {
		path, _ = LocalPath(text)
	}
	if path == "" || path == ":memory:" {
		return "", errors.New("a SQL catalog is a SQLite file, as in 'sqlite:///catalog.db' or 'sqlite:////var/lake/catalog.db'")
	}
	return filepath.Abs(path)
}

func parseWarehouse(text string) (string, error) {
	if _, isObject := objectURL(text); isObject {
		return strings.TrimSuffix(text, "/"), nil
	}
	path, isLocal := LocalPath(text)
	if !isLocal {
		return "", errors.New("it must be a directory or an s3:// URL")
	}
	path, err := filepath.Abs(path)
	return "file://" + filepath.ToSlash(path), err
}

func parseHTTPURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it must be a URL such as https://host:port/path, without a user or a password")
	}
	return u, nil
}
