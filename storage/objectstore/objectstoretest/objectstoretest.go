// Package objectstoretest gives a test a prefix of its own in the store that MILLRACE_TEST_S3 names, as
// http://KEY:SECRET@host:port/bucket. The code under test reaches it through a proxy that can be made to fail.
package objectstoretest

import (
	"context"
	"crypto/rand"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

// Prefix is a directory in the test's bucket, with a client that is independent of the code under test.
type Prefix struct {
	// URL has no slash at its end.
	URL                     string
	Endpoint, KeyID, Secret string

	t            *testing.T
	client       *s3.Client
	bucket, root string
	intercept    atomic.Pointer[Interceptor]
}

// Interceptor answers a request in place of the store, which it may ask.
type Interceptor func(w http.ResponseWriter, r *http.Request, store http.Handler)

// SetEnv points the AWS variables at an endpoint, and shuts out every other source of settings. Nothing is retried.
func SetEnv(t *testing.T, endpoint, keyID, secret string) {
	for name, value := range map[string]string{
		"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": keyID, "SECRET_ACCESS_KEY": secret, "EC2_METADATA_DISABLED": "true", "MAX_ATTEMPTS": "1",
		"CONFIG_FILE": os.DevNull, "SHARED_CREDENTIALS_FILE": os.DevNull, "ENDPOINT_URL_S3": "", "PROFILE": "", "SESSION_TOKEN": "",
		"REGION": "", "DEFAULT_REGION": "", "WEB_IDENTITY_TOKEN_FILE": "", "CONTAINER_CREDENTIALS_FULL_URI": "", "CONTAINER_CREDENTIALS_RELATIVE_URI": "",
	} {
		t.Setenv("AWS_"+name, value)
	}
}

// New makes the bucket if need be, and sets the environment. The prefix is emptied when the test ends.
func New(t *testing.T) *Prefix {
	t.Helper()
	store, err := url.Parse(os.Getenv("MILLRACE_TEST_S3"))
	if err != nil || store.Host == "" {
		t.Fatal("set MILLRACE_TEST_S3 to http://KEY:SECRET@host:port/bucket")
	}
	p := &Prefix{t: t, bucket: strings.Trim(store.Path, "/"), root: rand.Text() + "/", KeyID: store.User.Username()}
	p.Secret, _ = store.User.Password()
	p.URL = "s3://" + p.bucket + "/" + strings.TrimSuffix(p.root, "/")
	direct := &url.URL{Scheme: store.Scheme, Host: store.Host}
	p.client = s3.New(s3.Options{
		BaseEndpoint: new(direct.String()), UsePathStyle: true, Region: "us-east-1", Logger: logging.Nop{},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: p.KeyID, SecretAccessKey: p.Secret}, nil
		}),
	})
	if _, err := p.client.HeadBucket(t.Context(), &s3.HeadBucketInput{Bucket: &p.bucket}); err != nil {
		_, _ = p.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &p.bucket}) // another test may be first, and any other failure shows next
	}
	// The signature covers the host, which the proxy therefore leaves as it is.
	forward := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = direct.Scheme, direct.Host
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := p.intercept.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	p.Endpoint = proxy.URL
	SetEnv(t, p.Endpoint, p.KeyID, p.Secret)
	t.Cleanup(func() {
		proxy.Close()
		for _, name := range p.Names("") {
			p.Delete(name)
		}
	})
	return p
}

// Intercept has f take the requests of the code under test from now on, or the store again if f is nil.
func (p *Prefix) Intercept(f Interceptor) { p.intercept.Store(&f) }

// Refuse answers a request with an error of the protocol.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code></Error>") // the client may have gone
}

func (p *Prefix) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// Put writes an object.
func (p *Prefix) Put(name, content string) {
	_, err := p.client.PutObject(context.Background(), &s3.PutObjectInput{Bucket: &p.bucket, Key: new(p.root + name), Body: strings.NewReader(content)})
	p.check(err)
}

// Get reads an object.
func (p *Prefix) Get(name string) string {
	out, err := p.client.GetObject(context.Background(), &s3.GetObjectInput{Bucket: &p.bucket, Key: new(p.root + name)})
	p.check(err)
	content, err := io.ReadAll(out.Body)
	p.check(err)
	p.check(out.Body.Close())
	return string(content)
}

// Delete removes an object.
func (p *Prefix) Delete(name string) {
	_, err := p.client.DeleteObject(context.Background(), &s3.DeleteObjectInput{Bucket: &p.bucket, Key: new(p.root + name)})
	p.check(err)
}

// Names returns those of the objects that start with the given text, in order.
func (p *Prefix) Names(start string) (names []string) {
	for pages := s3.NewListObjectsV2Paginator(p.client, &s3.ListObjectsV2Input{Bucket: &p.bucket, Prefix: new(p.root + start)}); pages.HasMorePages(); {
		page, err := pages.NextPage(context.Background())
		p.check(err)
		for _, object := range page.Contents {
			if !strings.HasSuffix(*object.Key, "/") {
				names = append(names, strings.TrimPrefix(*object.Key, p.root))
			}
		}
	}
	slices.Sort(names)
	return names
}

// Uploads counts those that have been begun, and neither completed nor aborted.
func (p *Prefix) Uploads() int {
	out, err := p.client.ListMultipartUploads(context.Background(), &s3.ListMultipartUploadsInput{Bucket: &p.bucket, Prefix: &p.root})
	p.check(err)
	return len(out.Uploads)
}
