package objectstore

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/objectstore/objectstoretest"
)

func connect(t *testing.T, store http.HandlerFunc) *Bucket {
	t.Helper()
	server := httptest.NewServer(store)
	t.Cleanup(server.Close)
	objectstoretest.SetEnv(t, server.URL, "key", "secret")
	bucket, err := Access{}.Connect(t.Context(), "b")
	if err != nil {
		t.Fatal(err)
	}
	return bucket
}

func TestFaultsAreClassed(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		want   sqlerr.Code
	}{
		{503, "SlowDown", sqlerr.IOError},
		{500, "InternalError", sqlerr.IOError},
		{429, "TooManyRequests", sqlerr.IOError},
		{400, "RequestTimeout", sqlerr.IOError},
		{404, "NoSuchKey", sqlerr.UndefinedFile},
		{404, "NoSuchBucket", sqlerr.UndefinedObject},
		{403, "AccessDenied", sqlerr.InsufficientPrivilege},
		{403, "SignatureDoesNotMatch", sqlerr.InvalidAuthorization},
		{403, "InvalidObjectState", sqlerr.ObjectNotInRequiredState},
		{412, "PreconditionFailed", sqlerr.ObjectNotInRequiredState},
		{0, "", sqlerr.ConnectionFailure},
		{206, "", sqlerr.ConnectionFailure},
	} {
		bucket := connect(t, func(w http.ResponseWriter, _ *http.Request) {
			switch c.status {
			case 0:
				panic(http.ErrAbortHandler)
			case http.StatusPartialContent:
				w.WriteHeader(c.status)
			default:
				objectstoretest.Refuse(w, c.status, c.code)
			}
		})
		err := bucket.Read(t.Context(), Object{Key: "k"}, make([]byte, 1), 0)
		if err == nil || sqlerr.From(err).Code != c.want || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d %s: got %v, want SQLSTATE %s", c.status, c.code, err, c.want)
		}
	}
}

// stingy lets a few bytes of a body through, and then drops the connection.
type stingy struct{ http.ResponseWriter }

func (w stingy) Write(p []byte) (int, error) {
	_, err := w.ResponseWriter.Write(p[:min(len(p), 3)])
	return len(p), err
}

func TestReadGoesOnWhereItBrokeOff(t *testing.T) {
	const content = "0123456789abcdef"
	bucket := connect(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Etag", `"v1"`)
		http.ServeContent(stingy{w}, r, "", time.Time{}, strings.NewReader(content))
	})
	got := make([]byte, 11)
	if err := bucket.Read(t.Context(), Object{Key: "k", ETag: `"v1"`}, got, 2); err != nil || string(got) != content[2:13] {
		t.Errorf("got %q, %v", got, err)
	}
	if err := bucket.Read(t.Context(), Object{Key: "k", ETag: `"v0"`}, got, 2); !errors.Is(err, ErrConflict) {
		t.Errorf("another version: got %v", err)
	}
}

func TestRegionIsFound(t *testing.T) {
	var bodies []string
	bucket := connect(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bodies = append(bodies, string(body)); !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			objectstoretest.Refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
		}
	})
	for _, content := range []string{"a", "b"} {
		if err := bucket.Put(t.Context(), "k", strings.NewReader(content), 1, Replace); err != nil {
			t.Fatal(err)
		}
	}
	if got := strings.Join(bodies, ""); got != "aab" {
		t.Errorf("the store was sent %q", got)
	}
}

func TestKeepWithoutConditionalWrites(t *testing.T) {
	writes := 0
	bucket := connect(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("If-None-Match") != "":
			objectstoretest.Refuse(w, http.StatusNotImplemented, "NotImplemented")
		case r.Method == http.MethodPut:
			writes++
		case writes == 0:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	for _, want := range []error{nil, ErrConflict} {
		if err := bucket.Put(t.Context(), "k", strings.NewReader("a"), 1, Keep); !errors.Is(err, want) || writes != 1 {
			t.Errorf("got %v after %d writes, want %v", err, writes, want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	objectstoretest.SetEnv(t, "http://127.0.0.1:1", "", "")
	for want, list := range map[string][]options.Option{
		"found no credentials": nil,
		"go together":          {{Name: "access_key_id", Value: "k"}},
		"is not a URL":         {{Name: "anonymous", Value: "true"}, {Name: "endpoint", Value: "ftp://127.0.0.1"}},
	} {
		access, err := NewAccess(options.NewSet(list))
		if err == nil {
			_, err = access.Connect(t.Context(), "b")
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, bad := range []string{"s3://", "s3:///k", "s3://key:hunter2@b/k"} {
		if _, err := Parse(bad); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
