package plpgsql

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/codec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/textform"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/udf/guest"
	"github.com/millrace-sql/millrace/udf/ir"
	"github.com/millrace-sql/millrace/udf/support"
)

// The functions of the library. Stored artifacts name them, so none may change its meaning.
// A depth counts the handlers around one, and identifies the error that it handles.
const (
	formatFunc     = "format"     // (values...) joins their text forms
	raiseFunc      = "raise"      // (level, four or more of raiseOptions), NULL where not given
	catchFunc      = "catch"      // (depth) keeps the latest error, and returns its SQLSTATE
	messageFunc    = "message"    // (depth)
	coversFunc     = "covers"     // (depth, codes between spaces)
	reraiseFunc    = "reraise"    // (depth)
	firstFunc      = "first"      // (elements)
	restFunc       = "rest"       // (elements) drops the first
	diagnosticFunc = "diagnostic" // (depth, one of stackedItems, the name of the function)
)

// maxNoticeBytes is how much of a notice reaches the user.
const maxNoticeBytes = 1 << 20

// library implements ir.Library.
type library struct {
	*support.Library
	log func(line string)
	// listen is nil if no user waits for the statement.
	listen  func(guest.Notice)
	latest  *guest.Failure
	handled []*guest.Failure // by depth
}

func newLibrary(services ir.Services) ir.Library {
	return &library{Library: support.New(services), log: services.Log, listen: guest.Listener(services.Env.Context)}
}

// raised is the cause of an error that RAISE has made: its options, by their names in raiseOptions.
type raised map[string]string

func (r raised) Error() string { return r["message"] }

// Catch lets no body outlive a limit or its query.
func (l *library) Catch(failure *guest.Failure) bool {
	l.latest = failure
	code := failure.Err.Code
	return code != sqlerr.QueryCanceled && code != sqlerr.AdminShutdown && code != sqlerr.OutOfMemory && code != sqlerr.StatementTooComplex
}

func (l *library) Func(name string, params []types.Type) (builtin.RowFunc, error) {
	switch name {
	case formatFunc:
		return newFormat(params), nil
	case raiseFunc:
		return l.raise, nil
	case catchFunc:
		return total(l.catch), nil
	case messageFunc:
		return total(l.message), nil
	case coversFunc:
		return total(l.covers), nil
	case reraiseFunc:
		return func(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
			return types.Null, l.handled[args[0].Int()]
		}, nil
	case firstFunc:
		return total(func(args []types.Datum) types.Datum {
			first, _ := codec.Next(args[0].Bytes)
			return first
		}), nil
	case restFunc:
		return total(func(args []types.Datum) types.Datum { return types.NewString(codec.Skip(args[0].Bytes, 1)) }), nil
	case diagnosticFunc:
		return total(l.diagnostic), nil
	}
	return l.Library.Func(name, params)
}

func total(f func(args []types.Datum) types.Datum) builtin.RowFunc {
	return func(_ *builtin.Env, args []types.Datum) (types.Datum, error) { return f(args), nil }
}

func newFormat(params []types.Type) builtin.RowFunc {
	var text []byte
	return func(env *builtin.Env, args []types.Datum) (types.Datum, error) {
		text = text[:0]
		for i, arg := range args {
			if arg.Null {
				text = append(text, "<NULL>"...)
			} else {
				text = textform.Append(text, params[i], arg, env.Zone)
			}
		}
		return types.NewString(vector.View(text)), nil
	}
}

func (l *library) raise(_ *builtin.Env, args []types.Datum) (types.Datum, error) {
	level, condition, message, detail, hint := args[0].Bytes, args[1], args[2], args[3].Bytes, args[4].Bytes
	code := successfulCompletion
	if !condition.Null {
		codes := codesOf(condition.Bytes)
		if codes == nil {
			return types.Null, unknownCondition(condition.Bytes)
		}
		code = sqlerr.Code(codes[0])
	}
	if level == errorLevel && code == successfulCompletion {
		code = raiseException
	}
	if message.Null {
		message.Bytes = cmp.Or(condition.Bytes, string(code))
	}
	if level == errorLevel {
		options := raised{}
		for i, arg := range args[1:] {
			options[raiseOptions[i]] = strings.Clone(arg.Bytes)
		}
		options["message"] = strings.Clone(message.Bytes)
		return types.Null, sqlerr.New(code, "%w", options).WithDetail("%s", detail).WithHint("%s", hint)
	}
	text := message.Bytes
	if detail != "" {
		text += "\nDETAIL: " + detail
	}
	if hint != "" {
		text += "\nHINT: " + hint
	}
	if l.listen == nil || level == "DEBUG" || level == "LOG" {
		l.log(level + ": " + text)
	} else {
		l.listen(guest.Notice{Severity: strings.Clone(level), Message: strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxNoticeBytes)], ""))})
	}
	return types.Null, nil
}

func contextOf(function string, line int) string {
	return fmt.Sprintf("PL/pgSQL function %s line %d", cmp.Or(function, "inline_code_block"), line)
}

func (l *library) diagnostic(args []types.Datum) types.Datum {
	failure := l.handled[args[0].Int()]
	options, isRaised := errors.AsType[raised](failure.Err)
	if !isRaised {
		detail := failure.Err.Detail
		if failure.Err.Raised() != failure.Err.Message && strings.HasPrefix(detail, "Arguments of ") {
			_, detail, _ = strings.Cut(detail, "\n") // the report of a callee
		}
		options = raised{"message": failure.Err.Raised(), "detail": detail, "hint": failure.Err.Hint}
	}
	switch item := args[1].Bytes; item {
	case "returned_sqlstate":
		return types.NewString(string(failure.Err.Code))
	case "pg_exception_context":
		return types.NewString(contextOf(args[2].Bytes, failure.Line))
	default:
		return types.NewString(options[stackedItems[item]])
	}
}

func (l *library) catch(args []types.Datum) types.Datum {
	l.handled = append(l.handled[:args[0].Int()], l.latest)
	return types.NewString(string(l.latest.Err.Code))
}

func (l *library) message(args []types.Datum) types.Datum {
	return types.NewString(l.handled[args[0].Int()].Err.Raised())
}

func (l *library) covers(args []types.Datum) types.Datum {
	for handled := range strings.FieldsSeq(args[1].Bytes) {
		if covers(handled, l.handled[args[0].Int()].Err.Code) {
			return types.NewBool(true)
		}
	}
	return types.NewBool(false)
}
