package objectstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	// defaultRegion is accepted by stores that have no regions, and S3 answers a request there with the bucket's own.
	defaultRegion = "us-east-1"
	// secretLifetime is how soon a secret that has changed is taken up.
	secretLifetime = 10 * time.Second
)

// Access says how a store is reached. What it leaves open comes from the AWS_* variables and
// files, as in any AWS tool, so the zero value is of use.
type Access struct {
	endpoint, region     options.Secret
	urlStyle             string
	keyID, secret, token options.Secret
	anonymous            bool
}

// NewAccess reads the options of an s3:// path. The caller checks opts.Err afterwards.
func NewAccess(opts *options.Set) (Access, error) {
	a := Access{
		endpoint: opts.StringOrSecret("endpoint"), region: opts.StringOrSecret("region"),
		urlStyle: opts.Choice("url_style", "", "path", "virtual"), anonymous: opts.Bool("anonymous", false),
		keyID: opts.StringOrSecret("access_key_id"), secret: opts.Secret("secret_access_key"), token: opts.Secret("session_token"),
	}
	if a.keyID.IsSet() == a.secret.IsSet() && (a.keyID.IsSet() && !a.anonymous || !a.keyID.IsSet() && !a.token.IsSet()) {
		return a, nil
	}
	return a, sqlerr.New(sqlerr.InvalidParameterValue, `the options "access_key_id" and "secret_access_key" go together, and not with "anonymous"`).
		WithHint("Write access_key_id = '...', secret_access_key = SECRET name.")
}

// Granted is access that another service has handed out, as an Iceberg catalog does.
type Granted struct{ Endpoint, Region, KeyID, Secret, Token string }

// Or returns a, with what it leaves open taken from g. Only a grant with keys counts, so that no one else's go to its endpoint.
func (a Access) Or(g Granted) Access {
	if g.KeyID == "" || a.keyID.IsSet() || a.anonymous {
		return a
	}
	a.keyID, a.secret, a.token = options.Known(g.KeyID), options.Known(g.Secret), options.Known(g.Token)
	if !a.endpoint.IsSet() {
		a.endpoint = options.Known(g.Endpoint)
	}
	if !a.region.IsSet() {
		a.region = options.Known(g.Region)
	}
	return a
}

// Config returns the region and the credentials with which requests are signed. An error says that they were for purpose.
func (a Access) Config(ctx context.Context, purpose string) (aws.Config, error) {
	region, err := a.region.Value()
	if err != nil {
		return aws.Config{}, err
	}
	settings := []func(*config.LoadOptions) error{config.WithRegion(region), config.WithHTTPClient(httpClient()), config.WithLogger(logging.Nop{})}
	if a.anonymous {
		settings = append(settings, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	} else if a.keyID.IsSet() {
		settings = append(settings, config.WithCredentialsProvider(aws.CredentialsProviderFunc(a.credentials)))
	}
	loaded, err := config.LoadDefaultConfig(ctx, append(settings, config.WithDefaultRegion(defaultRegion))...)
	if err != nil {
		return loaded, sqlerr.New(sqlerr.InvalidParameterValue, "could not load the AWS configuration: %w", err)
	}
	if !a.anonymous {
		if _, err := loaded.Credentials.Retrieve(ctx); err != nil {
			return loaded, noCredentials(ctx, purpose, err)
		}
	}
	return loaded, nil
}

// Connect returns the bucket of the given name, and asks nothing of the store yet.
func (a Access) Connect(ctx context.Context, name string) (*Bucket, error) {
	endpoint, err := a.endpoint.Value()
	if err != nil {
		return nil, err
	}
	loaded, err := a.Config(ctx, fmt.Sprintf("bucket %q", name))
	if err != nil {
		return nil, err
	}
	b := &Bucket{name: name}
	b.client = s3.NewFromConfig(loaded, func(o *s3.Options) {
		if endpoint = cmp.Or(endpoint, aws.ToString(o.BaseEndpoint)); endpoint != "" {
			o.BaseEndpoint, err = parseEndpoint(endpoint)
		}
		o.UsePathStyle = a.urlStyle == "path" || a.urlStyle == "" && endpoint != ""
		// Many stores refuse the checksums that follow a body. The signature or TLS covers it.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	b.region.Store(&loaded.Region)
	return b, err
}

func (a Access) credentials(context.Context) (aws.Credentials, error) {
	keyID, keyErr := a.keyID.Value()
	secret, secretErr := a.secret.Value()
	token, tokenErr := a.token.Value()
	return aws.Credentials{
		AccessKeyID: keyID, SecretAccessKey: secret, SessionToken: token, CanExpire: true, Expires: time.Now().Add(secretLifetime),
	}, cmp.Or(keyErr, secretErr, tokenErr)
}

func noCredentials(ctx context.Context, purpose string, cause error) error {
	if described, ok := errors.AsType[*sqlerr.Error](cause); ok {
		return described
	}
	return cmp.Or[error](ctx.Err(), sqlerr.New(sqlerr.InvalidAuthorization, "found no credentials for %s", purpose).WithDetail("%v", cause).
		WithHint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the options access_key_id and secret_access_key. For a public bucket, set anonymous = true."))
}

// parseEndpoint takes a host without a scheme to be one that has TLS.
func parseEndpoint(text string) (*string, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the S3 endpoint is not a URL such as https://host:port").
			WithHint("It is the option endpoint, or else AWS_ENDPOINT_URL.")
	}
	return &text, nil
}
