package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/span"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

const (
	tooManyConnections sqlerr.Code = "53300"
	cannotConnectNow   sqlerr.Code = "57P03"
)

// The bounds keep notices within what clients and proxies take in headers.
const (
	maxNotices      = 8
	maxNoticeLength = 400
)

// writeSize is the most that a client must accept within the stall timeout.
const writeSize = 64 << 10

// call is one request and its response.
type call struct {
	w            http.ResponseWriter
	r            *http.Request
	session      *exec.Session // nil for a route that needs no token
	stallTimeout time.Duration
	notices      []string
	span         *span.Span // nil unless the request is traced
	// streaming says that the status has been sent, and rows with it.
	streaming bool
}

func (c *call) note(n exec.Notice) {
	if len(c.notices) < maxNotices {
		c.notices = append(c.notices, n.Severity+": "+n.Message)
	}
}

// read decodes the body, which must be one object with known fields.
func (c *call) read(into any) error {
	body, err := io.ReadAll(c.r.Body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return withStatus(http.StatusRequestEntityTooLarge,
			sqlerr.New(sqlerr.ProgramLimitExceeded, "the request's body is larger than the limit of %d bytes", tooLarge.Limit))
	} else if err != nil {
		return badRequest("could not read the request's body: %v", err)
	}
	if !utf8.Valid(body) {
		return errEncoding
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return badRequest("the request's body is not the JSON object that this route takes: %v", err)
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return badRequest("the request's body goes on after its JSON object")
	}
	return nil
}

var errEncoding = sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

func badRequest(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

// Write adds to the response's body. It fails if the client stops reading.
func (c *call) Write(p []byte) (n int, err error) {
	for written := 0; n < len(p) && err == nil; n += written {
		c.extendDeadline()
		written, err = c.w.Write(p[n:min(len(p), n+writeSize)])
	}
	return n, err
}

func (c *call) extendDeadline() {
	// This fails only on a connection that is closed, as the next write then does.
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(c.stallTimeout))
}

func (c *call) send(status int, body []byte) error {
	if !c.streaming {
		c.w.Header().Set("Content-Type", "application/json")
		c.writeHeader(status)
	}
	_, err := c.Write(body)
	return err
}

func (c *call) reply(status int, value any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return c.send(status, body.Bytes())
}

// failure is an error with more to say over HTTP.
type failure struct {
	error
	status     int
	dependents []record
}

func withStatus(status int, err error) error { return &failure{error: err, status: status} }

func (f *failure) Unwrap() error { return f.error }

type errorReport struct {
	Code       sqlerr.Code `json:"code"`
	Message    string      `json:"message"`
	Detail     string      `json:"detail,omitempty"`
	Hint       string      `json:"hint,omitempty"`
	Line       int         `json:"line,omitempty"`
	Column     int         `json:"column,omitempty"`
	Dependents []record    `json:"dependents,omitempty"`
}

// fail ends the response with an error: as its whole body, or as the last line after rows.
func (c *call) fail(err error) {
	e := sqlerr.From(err)
	report, status := errorReport{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint}, statusOf(e.Code)
	if e.Pos.IsValid() {
		report.Line, report.Column = e.Pos.LineColumn()
	}
	if f, ok := errors.AsType[*failure](err); ok {
		status, report.Dependents = f.status, f.dependents
	}
	c.setField("Millrace-Sqlstate", string(e.Code))
	_ = c.reply(status, map[string]errorReport{"error": report}) // a client that has gone cannot be told
}

// setField adds a header, or a trailer once it is too late for that.
func (c *call) setField(name, value string) {
	if c.streaming {
		name = http.TrailerPrefix + name
	}
	c.w.Header().Add(name, value)
}

func statusOf(code sqlerr.Code) int {
	switch code {
	case sqlerr.InsufficientPrivilege:
		return http.StatusForbidden
	case sqlerr.DependentObjectsStillExist, sqlerr.SerializationFailure, sqlerr.UniqueViolation,
		sqlerr.DuplicateFunction, sqlerr.DuplicateTable, sqlerr.ObjectInUse:
		return http.StatusConflict
	case sqlerr.AdminShutdown, cannotConnectNow, tooManyConnections, sqlerr.DiskFull:
		return http.StatusServiceUnavailable
	case sqlerr.InternalError, sqlerr.DataCorrupted, sqlerr.IOError:
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}
