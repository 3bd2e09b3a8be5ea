// Package registry is a client of a Confluent-compatible schema registry, which gives each schema
// a number, and keeps the versions of a topic's schema under a subject.
//
// Its errors are of three classes. One that wraps ErrUnknown is a fault of the message that named
// the schema. One of SQLSTATE class 08 may pass by itself. Any other lasts until someone acts.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/wait"
	"github.com/millrace-sql/millrace/storage/trust"
)

const (
	requestTimeout = 10 * time.Second
	// A fault that may pass is tried again at once a few times, which spares a query that no job would retry.
	attempts, firstPause = 3, 100 * time.Millisecond
	maxReferences        = 1000
)

// ErrUnknown says that the registry has answered, and has no such Avro schema.
var ErrUnknown = errors.New("no Avro schema")

// Client is the way to one registry. It holds no resources, and is safe for concurrent use.
type Client struct {
	urls                      []string
	username, password, token options.Secret
	certificates              trust.Certificates
}

// New reads the option schema_registry and its kin. It returns nil if they name no registry. The caller checks opts.Err.
func New(opts *options.Set) *Client {
	urls := options.Get(opts, "schema_registry", nil, parseURLs)
	if urls == nil {
		return nil
	}
	return &Client{
		urls:         urls,
		username:     opts.StringOrSecret("schema_registry_username"),
		password:     opts.Secret("schema_registry_password"),
		token:        opts.Secret("schema_registry_token"),
		certificates: trust.Read(opts, "schema_registry_"),
	}
}

func parseURLs(list string) (urls []string, _ error) {
	for text := range strings.SplitSeq(list, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("expected URLs that start with http:// or https://, with commas between them")
		}
		urls = append(urls, u.String())
	}
	return urls, nil
}

// Schema is the JSON of an Avro schema.
type Schema struct {
	Text string
	// References has the schemas whose names it uses, each after those that it uses in turn.
	References []string
}

// ByID returns the schema with a number.
func (c *Client) ByID(ctx context.Context, id uint32) (Schema, error) {
	return c.fetch(ctx, fmt.Sprintf("number %d", id), func(api *sr.Client) (sr.Schema, error) { return api.SchemaByID(ctx, int(id)) })
}

// Latest returns the last version of a subject.
func (c *Client) Latest(ctx context.Context, subject string) (Schema, error) {
	return c.fetch(ctx, fmt.Sprintf("for subject %q", subject), func(api *sr.Client) (sr.Schema, error) {
		latest, err := api.SchemaByVersion(ctx, subject, -1)
		return latest.Schema, err
	})
}

func (c *Client) fetch(ctx context.Context, which string, get func(*sr.Client) (sr.Schema, error)) (schema Schema, _ error) {
	var isUnknown bool
	err := c.call(ctx, "get the schema "+which, func(api *sr.Client) error {
		found, err := get(api)
		// A 404 without one of these codes is that of a wrong URL or of a proxy, and says nothing of the schema.
		if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
			isUnknown = refusal.ErrorCode == sr.ErrSchemaNotFound.Code || refusal.ErrorCode == sr.ErrSubjectNotFound.Code
		} else if err == nil {
			isUnknown = found.Type != sr.TypeAvro
		}
		if isUnknown {
			return nil
		} else if err != nil {
			return err
		}
		if found.Schema == "" {
			return errors.New("the answer has no schema")
		}
		schema = Schema{Text: found.Schema}
		return schema.addReferences(ctx, api, found.References, map[sr.SchemaReference]bool{})
	})
	if isUnknown {
		return schema, sqlerr.New(sqlerr.UndefinedObject, "schema registry %s has %w %s", c, ErrUnknown, which)
	}
	return schema, err
}

func (s *Schema) addReferences(ctx context.Context, api *sr.Client, references []sr.SchemaReference, seen map[sr.SchemaReference]bool) error {
	for _, reference := range references {
		if seen[reference] {
			continue
		} else if seen[reference] = true; len(seen) > maxReferences {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "the schema refers to more than %d others", maxReferences)
		}
		found, err := api.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err == nil {
			err = s.addReferences(ctx, api, found.References, seen)
		}
		if err != nil {
			return err
		}
		s.References = append(s.References, found.Schema.Schema)
	}
	return nil
}

// Register makes a schema a version of a subject, unless it is one, and returns its number.
func (c *Client) Register(ctx context.Context, subject, schema string) (uint32, error) {
	var id int
	err := c.call(ctx, fmt.Sprintf("register a schema for subject %q", subject), func(api *sr.Client) (err error) {
		id, err = api.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, -1, -1)
		return err
	})
	return uint32(id), err
}

// String returns the registry's URLs.
func (c *Client) String() string { return strings.Join(c.urls, ",") }

// call connects anew, since calls are rare and secrets may have changed.
func (c *Client) call(ctx context.Context, purpose string, requests func(*sr.Client) error) error {
	config, err := c.certificates.Config()
	if err != nil {
		return err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config}
	defer transport.CloseIdleConnections()
	api, err := sr.NewClient(sr.URLs(c.urls...), sr.UserAgent("millrace"), sr.PreReq(c.authorize),
		sr.HTTPClient(&http.Client{Transport: transport, Timeout: requestTimeout}))
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		if err = requests(api); err == nil {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		fault := classify(err)
		if attempt == attempts || fault.Code != sqlerr.ConnectionFailure {
			return fault.Within("could not %s at schema registry %s", purpose, c)
		}
		_ = wait.Sleep(ctx, time.Duration(attempt)*firstPause) // the next attempt fails with the context
	}
}

func (c *Client) authorize(request *http.Request) error {
	if c.token.IsSet() {
		token, err := c.token.Value()
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	} else if !c.username.IsSet() && !c.password.IsSet() {
		return nil
	}
	username, err := c.username.Value()
	if err != nil {
		return err
	}
	password, err := c.password.Value()
	request.SetBasicAuth(username, password)
	return err
}

func classify(err error) *sqlerr.Error {
	if own, ok := errors.AsType[*sqlerr.Error](err); ok {
		return own
	} else if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return sqlerr.New(sqlerr.InvalidAuthorization, "%w", untrusted).WithHint("Set schema_registry_tls_ca to the certificate of its authority.")
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	if !ok {
		return sqlerr.New(sqlerr.ConnectionFailure, "%s", err.Error())
	}
	status := refusal.StatusCode
	answer := fmt.Sprintf("it answered %d %s", status, http.StatusText(status))
	if refusal.ErrorCode != 0 {
		answer += fmt.Sprintf(": %.1000s", refusal.Message)
	}
	switch {
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return sqlerr.New(sqlerr.ConnectionFailure, "%s", answer)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return sqlerr.New(sqlerr.InvalidAuthorization, "%s", answer).
			WithHint("Check schema_registry_username and schema_registry_password, or schema_registry_token.")
	case status == http.StatusConflict:
		return sqlerr.New(sqlerr.DatatypeMismatch, "%s", answer).
			WithHint("Make the columns compatible with the subject's schema, or set schema_subject to another.")
	}
	return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s", answer)
}
