package objectstore

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The outcomes that callers tell apart, with errors.Is.
var (
	ErrNotFound = errors.New("no such object")
	// ErrConflict says that the object is not the version asked for, or exists where none may.
	ErrConflict = errors.New("another object has its name")
	ErrDenied   = errors.New("access denied")

	errNotImplemented = errors.New("the store does not implement the request")
)

// responseOf returns the store's answer to a request that failed, which is empty if none came.
func responseOf(err error) *http.Response {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response != nil && failure.Response.Response != nil {
		return failure.Response.Response
	}
	return &http.Response{}
}

// describe words the failure to do something to a key, and says by its SQLSTATE whether that may pass.
func (b *Bucket) describe(err error, verb, key string) error {
	if described, ok := errors.AsType[*sqlerr.Error](err); ok {
		return described
	}
	fail := func(code sqlerr.Code, cause error) *sqlerr.Error {
		return sqlerr.New(code, "could not %s %q: %w", verb, b.URL(key), cause)
	}
	status, code := responseOf(err).StatusCode, ""
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		code = answer.ErrorCode()
		err = errors.New(strings.TrimSuffix(cmp.Or(answer.ErrorMessage(), http.StatusText(status)), ".") + " (" + code + ")")
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	isPlain := errors.Is(err, http.ErrSchemeMismatch)
	// The io.EOF of a connection must not pass for the end of a file.
	err = errors.New(err.Error())
	switch {
	case untrusted:
		return fail(sqlerr.InvalidAuthorization, err).WithHint("To trust an authority of your own, name its certificate in AWS_CA_BUNDLE.")
	case isPlain:
		return fail(sqlerr.InvalidParameterValue, err).WithHint("An endpoint without TLS starts with http://.")
	case code == "NoSuchBucket":
		return sqlerr.New(sqlerr.UndefinedObject, "bucket %q does not exist", b.name)
	case code == "NoSuchUpload", code == "RequestTimeout", code == "ExpiredToken", code == "ConditionalRequestConflict", code == "OperationAborted":
		return fail(sqlerr.IOError, err)
	case status == http.StatusNotFound:
		return fail(sqlerr.UndefinedFile, ErrNotFound)
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		return fail(sqlerr.ObjectNotInRequiredState, ErrConflict)
	case status == http.StatusNotImplemented:
		return fail(sqlerr.FeatureNotSupported, errNotImplemented).WithDetail("%v", err)
	case code == "InvalidObjectState":
		return fail(sqlerr.ObjectNotInRequiredState, err).WithHint("Restore the object from its archive.")
	case code == "AccessDenied", code == "Forbidden":
		return fail(sqlerr.InsufficientPrivilege, ErrDenied).WithHint("Check the credentials, and what the bucket's policy lets them do.")
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return fail(sqlerr.InvalidAuthorization, err).WithHint("Check the access key, the secret key and the endpoint.")
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return fail(sqlerr.IOError, err)
	case status >= http.StatusMultipleChoices:
		return fail(sqlerr.ObjectNotInRequiredState, err)
	}
	return fail(sqlerr.ConnectionFailure, err)
}
