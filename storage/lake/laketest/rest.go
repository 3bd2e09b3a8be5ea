package laketest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// REST is a REST catalog that keeps its tables' metadata in memory. It serves any prefix alike.
type REST struct {
	URL string
	// TableConfig is sent with every table, as credentials are vended. It is set before the first request.
	TableConfig map[string]string

	warehouse string
	intercept atomic.Pointer[Interceptor]

	mu         sync.Mutex
	namespaces map[string]bool
	tables     map[string]restTable
}

// Interceptor answers a request in place of the catalog, which it may ask.
type Interceptor func(w http.ResponseWriter, r *http.Request, catalog http.Handler)

type restTable struct {
	Location string            `json:"metadata-location"`
	Metadata table.Metadata    `json:"metadata"`
	Config   map[string]string `json:"config,omitempty"`
	version  int
}

// refusal is an error of the protocol.
type refusal struct {
	Code    int    `json:"code"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

var (
	noNamespace = refusal{http.StatusNotFound, "NoSuchNamespaceException", "no such namespace"}
	noTable     = refusal{http.StatusNotFound, "NoSuchTableException", "no such table"}
	exists      = refusal{http.StatusConflict, "AlreadyExistsException", "it exists"}
)

func badRequest(err error) refusal {
	return refusal{http.StatusBadRequest, "BadRequestException", err.Error()}
}

// NewREST starts a catalog that lasts as long as the test, and puts its tables under the URL warehouse.
func NewREST(t testing.TB, warehouse string) *REST {
	c := &REST{warehouse: warehouse, namespaces: map[string]bool{}, tables: map[string]restTable{}}
	routes := http.NewServeMux()
	c.route(routes, "GET /v1/config", func(*http.Request) any {
		return map[string]iceberg.Properties{"defaults": {"prefix": "main"}, "overrides": {}}
	})
	const namespaces = "/v1/{prefix}/namespaces"
	c.route(routes, "POST "+namespaces, c.createNamespace)
	c.route(routes, "GET "+namespaces+"/{namespace}", c.loadNamespace)
	c.route(routes, "POST "+namespaces+"/{namespace}/tables", c.createTable)
	c.route(routes, "GET "+namespaces+"/{namespace}/tables/{table}", c.loadTable)
	c.route(routes, "POST "+namespaces+"/{namespace}/tables/{table}", c.commit)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := c.intercept.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, routes)
		} else {
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// Intercept has f take the requests from now on, or the catalog again if f is nil.
func (c *REST) Intercept(f Interceptor) { c.intercept.Store(&f) }

// Drop forgets a table, which is named as in db.events.
func (c *REST) Drop(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.tables, name)
}

func (c *REST) route(routes *http.ServeMux, pattern string, answer func(*http.Request) any) {
	routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		body := answer(r)
		w.Header().Set("Content-Type", "application/json")
		if refused, ok := body.(refusal); ok {
			w.WriteHeader(refused.Code)
			body = map[string]refusal{"error": refused}
		}
		_ = json.NewEncoder(w).Encode(body) // the client may have gone
	})
}

// levelSeparator joins the levels of a namespace in a path.
const levelSeparator = "\x1f"

type restNamespace struct {
	Levels []string `json:"namespace"`
}

func (c *REST) createNamespace(r *http.Request) any {
	var request restNamespace
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return badRequest(err)
	}
	name := strings.Join(request.Levels, levelSeparator)
	if c.namespaces[name] {
		return exists
	} else if end := strings.LastIndex(name, levelSeparator); end >= 0 && !c.namespaces[name[:end]] {
		return noNamespace
	}
	c.namespaces[name] = true
	return request
}

func (c *REST) loadNamespace(r *http.Request) any {
	if name := r.PathValue("namespace"); c.namespaces[name] {
		return restNamespace{strings.Split(name, levelSeparator)}
	}
	return noNamespace
}

func (c *REST) createTable(r *http.Request) any {
	var request struct {
		Name       string
		Schema     *iceberg.Schema
		Spec       *iceberg.PartitionSpec `json:"partition-spec"`
		Properties iceberg.Properties
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return badRequest(err)
	}
	namespace := r.PathValue("namespace")
	name := namespace + "." + request.Name
	if _, taken := c.tables[name]; taken {
		return exists
	} else if !c.namespaces[namespace] {
		return noNamespace
	}
	location := c.warehouse + "/" + strings.ReplaceAll(namespace, levelSeparator, "/") + "/" + request.Name
	meta, err := table.NewMetadata(request.Schema, cmp.Or(request.Spec, iceberg.UnpartitionedSpec), table.UnsortedSortOrder, location, request.Properties)
	return c.store(name, meta, err)
}

func tableName(r *http.Request) string { return r.PathValue("namespace") + "." + r.PathValue("table") }

func (c *REST) loadTable(r *http.Request) any {
	if found, ok := c.tables[tableName(r)]; ok {
		return found
	}
	return noTable
}

func (c *REST) commit(r *http.Request) any {
	var request struct {
		Requirements table.Requirements
		Updates      table.Updates
	}
	current, ok := c.tables[tableName(r)]
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return badRequest(err)
	} else if !ok {
		return noTable
	}
	for _, requirement := range request.Requirements {
		if err := requirement.Validate(current.Metadata); err != nil {
			return refusal{http.StatusConflict, "CommitFailedException", err.Error()}
		}
	}
	meta, err := table.UpdateTableMetadata(current.Metadata, request.Updates, "")
	return c.store(tableName(r), meta, err)
}

// store makes meta a table's next version, unless making it has failed.
func (c *REST) store(name string, meta table.Metadata, err error) any {
	if err != nil {
		return badRequest(err)
	}
	version := c.tables[name].version + 1
	c.tables[name] = restTable{fmt.Sprintf("%s/metadata/v%d.metadata.json", meta.Location(), version), meta, c.TableConfig, version}
	return c.tables[name]
}
