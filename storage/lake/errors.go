package lake

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/disk"
)

// Explain words an error of the library, and says by its SQLSTATE whether it may pass. It keeps nil, a cancellation, and an error that is worded.
func (t *Table) Explain(err error) error {
	if worded, ok := errors.AsType[*sqlerr.Error](err); ok {
		return worded
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	// The cause is not kept, since the io.EOF of a connection or a damaged file must not pass for the end of the input.
	return sqlerr.New(codeOf(err), "Iceberg table %s: %v", t.Describe(), err)
}

// isLostRace reports whether a commit has certainly failed, because another came first. The SQL catalog has only words for one such case.
func isLostRace(err error) bool {
	return errors.Is(err, table.ErrCommitFailed) || err != nil && strings.Contains(err.Error(), "requirement failed")
}

func codeOf(err error) sqlerr.Code {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		const primary = 0xff
		switch failure.Code() & primary {
		case sqlitecodes.SQLITE_FULL:
			return sqlerr.DiskFull
		case sqlitecodes.SQLITE_BUSY, sqlitecodes.SQLITE_LOCKED, sqlitecodes.SQLITE_CANTOPEN:
			return sqlerr.UnableToConnect
		case sqlitecodes.SQLITE_IOERR:
			return sqlerr.IOError
		}
		return sqlerr.ObjectNotInRequiredState
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	request, isURLError := errors.AsType[*url.Error](err)
	unreachable := isURLError && request.Op != "parse"
	_, isFileError := errors.AsType[*fs.PathError](err)
	switch {
	// The library keeps only the text of a request for a token that got no answer.
	case strings.Contains(err.Error(), rest.ErrOAuthError.Error()+": Post "):
		return sqlerr.UnableToConnect
	case untrusted, errors.Is(err, rest.ErrUnauthorized), errors.Is(err, rest.ErrOAuthError):
		return sqlerr.InvalidAuthorization
	case errors.Is(err, rest.ErrForbidden), errors.Is(err, fs.ErrPermission):
		return sqlerr.InsufficientPrivilege
	case unreachable, errors.Is(err, rest.ErrServerError), errors.Is(err, rest.ErrCommitStateUnknown):
		return sqlerr.UnableToConnect // which a job waits out, however long it lasts
	case errors.Is(err, rest.ErrAuthorizationExpired), errors.Is(err, context.DeadlineExceeded):
		return sqlerr.ConnectionFailure
	case disk.IsFull(err):
		return sqlerr.DiskFull
	case errors.Is(err, fs.ErrNotExist):
		return sqlerr.UndefinedFile
	case isFileError, isLostRace(err):
		return sqlerr.IOError
	}
	return sqlerr.ObjectNotInRequiredState
}
