package lake

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
)

const (
	// answerLimit is how long a REST catalog may take over a request.
	answerLimit = time.Minute
	// maxAnswer is far above the metadata of a table that has never been kept in shape.
	maxAnswer = 1 << 30
)

func (t *Table) openREST(ctx context.Context) error {
	token, tokenErr := t.token.Value()
	credential, credentialErr := t.credential.Value()
	tlsConfig, err := t.certificates.Config()
	if err := cmp.Or(tokenErr, credentialErr, err); err != nil {
		return err
	}
	t.transport = http.DefaultTransport.(*http.Transport).Clone()
	t.transport.TLSClientConfig = tlsConfig
	settings := []rest.Option{
		rest.WithCustomTransport(wholeAnswers{t.transport}), rest.WithWarehouseLocation(t.warehouse), rest.WithPrefix(t.prefix),
		rest.WithOAuthToken(token), rest.WithCredential(credential), rest.WithScope(t.scope), rest.WithAuthURI(t.tokenURL),
		rest.WithAdditionalProps(iceberg.Properties{storesKey: t.stores.id}),
	}
	if t.signingName != "" {
		config, err := t.store.Config(ctx, fmt.Sprintf("catalog %q", t.uri))
		if err != nil {
			return err
		}
		settings = append(settings, rest.WithAwsConfig(config), rest.WithSigV4RegionSvc(config.Region, t.signingName))
	}
	opened, err := rest.NewCatalog(ctx, t.catalogName, t.uri, settings...)
	if err == nil {
		t.catalog = opened
	}
	return err
}

// wholeAnswers makes every way in which a catalog is away a failure of the request. The library would
// take an answer that is cut short, a gateway's page of HTML, or a plea to slow down, for a lasting fault.
type wholeAnswers struct{ http.RoundTripper }

func (t wholeAnswers) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), answerLimit)
	defer cancel()
	response, err := t.RoundTripper.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if err != nil {
		return nil, err
	}
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status > http.StatusNotImplemented,
		status == http.StatusInternalServerError && !json.Valid(body):
		return nil, fmt.Errorf("the catalog answered %s", response.Status)
	case status == http.StatusUnauthorized && !json.Valid(body), status == http.StatusForbidden && !json.Valid(body):
		body, response.ContentLength = nil, 0 // without a body, the library goes by the status
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// turnTaker sends the process's commits to a table one at a time. SeaweedFS's catalog accepts two that
// overlap and keeps one, so a sink would lose rows to its own maintenance.
type turnTaker struct {
	table.CatalogIO
	address string
}

var turns sync.Map // of a channel that is full during a commit, by address

func (t turnTaker) CommitTable(ctx context.Context, name table.Identifier, requirements []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	stored, _ := turns.LoadOrStore(t.address, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
	defer func() { <-turn }()
	return t.CatalogIO.CommitTable(ctx, name, requirements, updates)
}
