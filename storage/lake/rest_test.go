package lake_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/lake"
	"github.com/millrace-sql/millrace/storage/lake/laketest"
)

// loadWith connects to the table of l, with more options, and loads it. Every secret is id:hush.
func loadWith(t *testing.T, l *laketest.Lake, more ...options.Option) error {
	list := append([]options.Option{{Name: "uri", Value: l.REST.URL}, {Name: "table", Value: l.Name()}}, more...)
	ref, err := lake.NewRef(options.NewSet(list).WithSecrets(func(string) (string, error) { return "id:hush", nil }))
	if err != nil {
		t.Fatal(err)
	}
	connected, err := ref.Connect(t.Context(), lake.Reading)
	if err == nil {
		defer connected.Close()
		_, err = connected.Load(t.Context())
	}
	return err
}

func answering(status int, body string) laketest.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestRESTFaults(t *testing.T) {
	l := laketest.NewOverREST(t)
	l.Current()
	for name, c := range map[string]struct {
		answer laketest.Interceptor
		want   sqlerr.Code
	}{
		"a gateway's page":    {answering(http.StatusBadGateway, "<html>"), sqlerr.UnableToConnect},
		"a crash":             {answering(http.StatusInternalServerError, "<html>"), sqlerr.UnableToConnect},
		"a fault of its own":  {answering(http.StatusInternalServerError, `{"error": {"message": "x"}}`), sqlerr.UnableToConnect},
		"too many requests":   {answering(http.StatusTooManyRequests, ""), sqlerr.UnableToConnect},
		"a gateway's refusal": {answering(http.StatusUnauthorized, "<html>"), sqlerr.InvalidAuthorization},
		"forbidden":           {answering(http.StatusForbidden, `{"error": {"message": "x"}}`), sqlerr.InsufficientPrivilege},
		"not a catalog":       {answering(http.StatusOK, "<html>"), sqlerr.ObjectNotInRequiredState},
		"cut short": {func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "{")
		}, sqlerr.UnableToConnect},
	} {
		l.REST.Intercept(c.answer)
		_, loadErr := l.Load(t.Context())
		for _, err := range []error{loadErr, loadWith(t, l)} {
			if err == nil || sqlerr.From(err).Code != c.want {
				t.Errorf("%s: got %v, want %s", name, err, c.want)
			}
		}
	}
}

func TestRESTCredentials(t *testing.T) {
	l := laketest.NewOverREST(t)
	l.Current()
	token, credential := options.Option{Name: "token", Value: "s", IsSecret: true}, options.Option{Name: "credential", Value: "s", IsSecret: true}
	signing := []options.Option{
		{Name: "signing_name", Value: "s3tables"}, {Name: "region", Value: "eu-west-1"},
		{Name: "access_key_id", Value: "key"}, {Name: "secret_access_key", Value: "s", IsSecret: true},
	}
	for want, given := range map[string][]options.Option{
		"Bearer id:hush": {token}, "Bearer granted": {credential}, "/eu-west-1/s3tables/aws4_request": signing, "/v1/mine/": {{Name: "prefix", Value: "mine"}},
	} {
		l.REST.Intercept(func(w http.ResponseWriter, r *http.Request, catalog http.Handler) {
			switch {
			case r.URL.Path == "/v1/oauth/tokens" && r.FormValue("client_id") == "id" && r.FormValue("client_secret") == "hush":
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, `{"access_token": "granted", "token_type": "Bearer"}`)
			case r.URL.Path == "/v1/config" || strings.Contains(r.URL.Path+r.Header.Get("Authorization"), want):
				catalog.ServeHTTP(w, r)
			default:
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		if err := loadWith(t, l, given...); err != nil {
			t.Errorf("%s: %v", want, err)
		}
	}
	for status, want := range map[int]sqlerr.Code{http.StatusUnauthorized: sqlerr.InvalidAuthorization, http.StatusServiceUnavailable: sqlerr.UnableToConnect} {
		l.REST.Intercept(answering(status, ""))
		if err := loadWith(t, l, credential); err == nil || sqlerr.From(err).Code != want || strings.Contains(err.Error(), "hush") {
			t.Errorf("asking for a token, and answered %d: got %v, want %s", status, err, want)
		}
	}
}

func TestRESTCreatesNestedNamespaces(t *testing.T) {
	catalog := laketest.NewREST(t, "file://"+t.TempDir())
	for _, name := range []string{"a.b.c.first", "a.b.c.second", "a.d.third"} {
		ref, err := lake.NewRef(options.NewSet([]options.Option{{Name: "uri", Value: catalog.URL}, {Name: "table", Value: name}}))
		if err != nil {
			t.Fatal(err)
		}
		connected, err := ref.Connect(t.Context(), lake.Writing)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := connected.Create(t.Context(), laketest.Schema, *iceberg.UnpartitionedSpec, nil); err != nil {
			t.Error(err)
		}
		connected.Close()
	}
}

func TestRESTCommitsOfAProcessTakeTurns(t *testing.T) {
	const writers = 4
	l := laketest.NewOverREST(t)
	l.Current()
	var inFlight atomic.Int32
	l.REST.Intercept(func(w http.ResponseWriter, r *http.Request, catalog http.Handler) {
		if r.Method == http.MethodPost {
			if inFlight.Add(1) > 1 {
				t.Error("two commits overlap")
			}
			time.Sleep(5 * time.Millisecond)
			inFlight.Add(-1)
		}
		catalog.ServeHTTP(w, r)
	})
	var group sync.WaitGroup
	for range writers {
		group.Go(func() { l.AddCommits(1, 1) })
	}
	group.Wait()
	if got := len(l.Current().Metadata().Snapshots()); got != writers {
		t.Errorf("got %d snapshots", got)
	}
}

func TestCommitOnASnapshotThatExpiresMeanwhile(t *testing.T) {
	for _, l := range []*laketest.Lake{laketest.New(t), laketest.NewOverREST(t)} {
		l.AddCommits(1, 1)
		overtake := sync.OnceFunc(func() {
			l.AddCommits(1, 1)
			l.Change(func(_ context.Context, tx *table.Transaction) error {
				return tx.ExpireSnapshots(table.WithRetainLast(1), table.WithOlderThan(0))
			})
		})
		committed := l.Change(func(ctx context.Context, tx *table.Transaction) error {
			overtake()
			return tx.NewRowDelta(nil).AddRows(l.File(iceberg.EntryContentData, 1, 1)).Commit(ctx)
		})
		if got := committed.CurrentSnapshot().Summary.Properties["total-records"]; got != "3" {
			t.Errorf("got %s rows", got)
		}
	}
}
