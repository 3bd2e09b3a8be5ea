package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/parser/grammar"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

func (c *call) runSQL() error {
	var request struct {
		SQL    string          `json:"sql"`
		Params json.RawMessage `json:"params"`
	}
	if err := c.read(&request); err != nil {
		return err
	}
	statements, err := c.parse("sql", request.SQL)
	if err != nil {
		return err
	}
	params, err := paramsOf(request.Params)
	if err != nil {
		return err
	}
	body := &rowStream{call: c}
	defer c.extendDeadline() // for the end of the body, however long ago its last row was
	defer c.tellNotices()
	tag, err := body.runAll(statements, params)
	if err == nil {
		c.setField("Millrace-Command-Tag", tag)
		return body.flush()
	}
	if body.streaming {
		_ = body.flush() // the rows before an error are sent, if the client is still there
	}
	return err
}

// runAll runs statements as one transaction, unless they say otherwise, and returns the tag of the last.
func (s *rowStream) runAll(statements []ast.Statement, params []exec.Param) (tag string, _ error) {
	for _, statement := range statements {
		if len(statements) > 1 {
			s.session.BeginImplicit()
		}
		result, err := s.session.Execute(s.r.Context(), statement, params)
		if err != nil {
			return "", err
		}
		if err := s.writeRows(result, s, s.flush); err != nil {
			return "", err
		}
		tag = result.Tag
	}
	if err := s.session.EndImplicit(s.r.Context()); err != nil || s.session.TransactionStatus() == exec.Idle {
		return tag, err
	}
	return "", sqlerr.New(sqlerr.ObjectNotInRequiredState, "the request ended inside a transaction, which was rolled back").
		WithHint("End it with COMMIT in the same request.")
}

// parse returns the statements, at least one, in a field of the request.
func (c *call) parse(field, text string) ([]ast.Statement, error) {
	return parseWith(c.session.Parse, field, text)
}

func parseWith(parse func(*sqlerr.Source) ([]ast.Statement, error), field, text string) ([]ast.Statement, error) {
	if !isText(text) {
		return nil, errEncoding
	}
	statements, err := parse(&sqlerr.Source{Text: text})
	if err == nil && len(statements) == 0 {
		return nil, badRequest("the request has no statement in %q", field)
	}
	return statements, err
}

// paramsOf reads a JSON array value by value, since a long one would take hundreds of times its size.
func paramsOf(array json.RawMessage) (params []exec.Param, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(array))
	decoder.UseNumber()
	if start, _ := decoder.Token(); start != nil && start != json.Delim('[') {
		return nil, badRequest(`"params" must be an array`)
	}
	for decoder.More() {
		if len(params) == grammar.MaxParams {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a request can have at most %d parameters", grammar.MaxParams)
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		param, err := paramOf(value)
		if err != nil {
			return nil, err
		}
		params = append(params, param)
	}
	return params, nil
}

// paramOf takes a JSON value as text, whose place in the statement decides its type.
func paramOf(value json.RawMessage) (exec.Param, error) {
	text := string(value)
	if text == "null" {
		return exec.Param{Type: types.Unknown, Value: types.Null}, nil
	}
	if strings.HasPrefix(text, `"`) && (json.Unmarshal(value, &text) != nil || !isText(text)) {
		return exec.Param{}, errEncoding
	}
	return exec.Param{Type: types.Unknown, Value: types.NewString(text)}, nil
}

func (c *call) tellNotices() {
	for _, notice := range c.notices {
		quoted := strconv.QuoteToASCII(notice)
		c.setField("Millrace-Notice", fmt.Sprintf("%.*s", maxNoticeLength, quoted[1:len(quoted)-1]))
	}
	c.notices = nil
}

// rowStream is a body of JSON lines. It holds back the first, so that an early error still gets its status.
type rowStream struct {
	*call
	held []byte
}

func (s *rowStream) Write(p []byte) (int, error) {
	if s.held = append(s.held, p...); len(s.held) < writeSize {
		return len(p), nil
	}
	return len(p), s.flush()
}

func (s *rowStream) flush() error {
	if !s.streaming {
		s.tellNotices()
		s.w.Header().Set("Content-Type", "application/x-ndjson")
		s.writeHeader(http.StatusOK)
		s.streaming = true
	}
	if _, err := s.call.Write(s.held); err != nil {
		return err
	}
	s.held = s.held[:0]
	s.extendDeadline()
	return http.NewResponseController(s.w).Flush()
}

// writeRows writes a result as JSON lines, and closes it. caughtUp is called before each wait for a live one.
func (c *call) writeRows(result *exec.Result, w io.Writer, caughtUp func() error) error {
	defer result.Close()
	if result.Columns == nil {
		return nil
	}
	table := output.NewTable(w, output.Style{Format: output.JSON}, result.Columns, c.session.Zone(), result.Live)
	for {
		if result.Live && !result.Ready() {
			if err := errors.Join(table.Flush(), caughtUp()); err != nil {
				return err
			}
		}
		batch, err := result.Next()
		switch {
		case errors.Is(err, io.EOF):
			return table.Finish()
		case err != nil:
			return errors.Join(err, table.Abandon())
		}
		if err := table.Write(batch); err != nil {
			return err
		}
	}
}
