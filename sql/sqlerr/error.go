// Package sqlerr defines the one error type that users see: an SQLSTATE, a
// message in the user's own names, a place in the user's own text, and a hint.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
)

// Error is a failure that can be shown to a user. Errors are immutable: the
// methods that add to one return a copy.
type Error struct {
	Code    Code
	Message string
	Detail  string // what else is known, such as a failing call's arguments
	Hint    string // what to do next
	Pos     Pos
	Blame   Blame
	cause   error
	callers string // the start of Message that OutOf added
}

// Blame is where in a running query something has happened, as far as that is known.
type Blame struct {
	Operator   string
	OperatorID int
	Function   string
	Revision   int
}

// New returns an error with a formatted message. As with fmt.Errorf, %w wraps a cause.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Unsupported reports a valid construct that Millrace does not run.
func Unsupported(pos Pos, what string) *Error {
	return New(FeatureNotSupported, "%s is not supported", what).At(pos)
}

// From returns err as an *Error, giving a code to errors that come from elsewhere.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	switch {
	case errors.Is(err, context.Canceled):
		return &Error{Code: QueryCanceled, Message: "canceling statement due to user request", cause: err}
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Code: QueryCanceled, Message: "canceling statement due to its deadline", cause: err}
	}
	return New(InternalError, "%w", err)
}

// Recover is deferred to turn a panic into an internal error in *err, so
// that a bug fails one statement and not the process.
func Recover(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		*err = New(InternalError, "internal error: %v", r).WithDetail("%s", debug.Stack())
	}
}

// At places the error, unless it already has a more precise place.
func (e *Error) At(pos Pos) *Error {
	placed := *e
	if !e.Pos.IsValid() {
		placed.Pos = pos
	}
	return &placed
}

// Within prefixes the message with where the failure happened, such as a file and line.
func (e *Error) Within(format string, args ...any) *Error {
	prefixed := *e
	prefixed.Message = fmt.Sprintf(format, args...) + ": " + e.Message
	return &prefixed
}

// OutOf is Within for an error that leaves the user function at place.
func (e *Error) OutOf(place string) *Error {
	left := e.Within("%s", place)
	left.callers = strings.TrimSuffix(left.Message, e.Raised())
	return left
}

// Raised returns the message without the functions that the error has left.
func (e *Error) Raised() string { return strings.TrimPrefix(e.Message, e.callers) }

// WithHint adds advice on what to do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// WithDetail adds secondary facts. Logs leave them out, as they may hold users' data.
func (e *Error) WithDetail(format string, args ...any) *Error {
	detailed := *e
	detailed.Detail = fmt.Sprintf(format, args...)
	return &detailed
}

// SQLState returns the code, under the name that PostgreSQL drivers use.
func (e *Error) SQLState() string { return string(e.Code) }

// Is lets errors.Is see through the copies that At and the With methods make.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code && other.Message == e.Message
}

func (e *Error) Unwrap() error { return e.cause }

// Error renders the whole report in the style of psql.
func (e *Error) Error() string {
	var b strings.Builder
	if e.Pos.IsValid() && e.Pos.Source.Name != "" {
		line, column := e.Pos.LineColumn()
		fmt.Fprintf(&b, "%s:%d:%d: ", e.Pos.Source.Name, line, column)
	}
	fmt.Fprintf(&b, "ERROR:  %s (SQLSTATE %s)", e.Message, e.Code)
	if e.Pos.IsValid() {
		b.WriteString("\n" + e.Pos.Excerpt())
	}
	if e.Detail != "" {
		b.WriteString("\nDETAIL:  " + e.Detail)
	}
	if e.Hint != "" {
		b.WriteString("\nHINT:  " + e.Hint)
	}
	return b.String()
}
