package pgserver

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/format"
)

// copier is the client's end of one COPY.
type copier struct {
	conn *conn
	// format is PostgreSQL's text, csv or binary, or one of Millrace's own.
	format string
	// over is set once the statement has returned, after which the connection is no longer the copier's.
	over atomic.Bool

	data    []byte // what is left of a CopyData message
	ended   bool   // CopyDone has come
	writing bool
	rows    binaryWriter
}

func (c *conn) copy(ctx context.Context, node *ast.Copy, params []exec.Param) (*exec.Result, error) {
	client := &copier{conn: c}
	defer client.over.Store(true)
	if i := slices.IndexFunc(node.Options, func(o ast.CopyOption) bool { return o.Name == "format" }); i >= 0 {
		client.format = strings.ToLower(node.Options[i].Value.Text)
	}
	if client.binary() && node.Path == nil {
		var err error
		if node, err = asText(node); err != nil {
			return nil, err
		}
	}
	result, err := c.session.Copy(ctx, node, params, client)
	if err == nil && client.writing {
		if client.binary() {
			c.out.send(&pgproto3.CopyData{Data: append(client.rows.appendHeader(nil), binaryTrailer...)})
		}
		c.out.send(&pgproto3.CopyDone{})
	}
	return result, err
}

func (c *copier) binary() bool { return c.format == "binary" }

func (c *copier) formats(columns []types.Field) (overall byte, each []uint16) {
	// psql reads what is not called binary by lines, and loses zero bytes.
	if c.binary() || c.format == string(format.Parquet) || c.format == string(format.Avro) {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, len(columns))
}

// CopyIn implements exec.CopyClient.
func (c *copier) CopyIn(columns []types.Field) (io.Reader, error) {
	overall, each := c.formats(columns)
	c.conn.out.sendNow(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	if c.binary() {
		return newBinaryReader(c, columns, c.conn.session.Zone(), c.conn.server.config.MaxMessageBytes), nil
	}
	return c, nil
}

// Read gives the bytes of the client's CopyData messages.
func (c *copier) Read(p []byte) (int, error) {
	c.conn.receiving.Lock()
	defer c.conn.receiving.Unlock()
	for !c.over.Load() {
		if len(c.data) > 0 {
			n := copy(p, c.data)
			c.data = c.data[n:]
			return n, nil
		}
		if c.ended {
			return 0, io.EOF
		}
		message, err := c.conn.peekLocked()
		if err != nil {
			return 0, err
		}
		// What came after the statement had failed may be the next query.
		if c.over.Load() {
			break
		}
		c.conn.unread = nil
		switch message := message.(type) {
		case *pgproto3.CopyData:
			c.data = message.Data
		case *pgproto3.CopyDone:
			c.ended = true
		case *pgproto3.CopyFail:
			return 0, sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", message.Message)
		case *pgproto3.Flush, *pgproto3.Sync:
			// A driver sends these before it knows that the statement is a COPY.
		default:
			c.conn.end(violation("unexpected message %T during COPY from stdin", message))
			return 0, context.Cause(c.conn.ctx)
		}
	}
	return 0, io.ErrClosedPipe
}

// CopyOut implements exec.CopyClient.
func (c *copier) CopyOut(columns []types.Field) (io.Writer, error) {
	c.writing = true
	overall, each := c.formats(columns)
	c.conn.out.sendNow(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	w := &copyWriter{out: &c.conn.out, csv: c.format == "csv", row: func(dst, line []byte) ([]byte, error) { return append(dst, line...), nil }}
	if c.binary() {
		c.rows = binaryWriter{columns: columns, zone: c.conn.session.Zone()}
		w.row = c.rows.appendRow
	}
	return w, nil
}

// copyWriter sends each line as a message of its own, since drivers take a message for a row.
type copyWriter struct {
	out *output
	csv bool
	row func(dst, line []byte) ([]byte, error)
}

func (w *copyWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		line := rest[:w.lineLength(rest)]
		rest = rest[len(line):]
		err := w.out.append(func(dst []byte) ([]byte, error) {
			dst, start := openLength(append(dst, 'd'))
			dst, err := w.row(dst, line)
			if err == nil {
				closeLength(dst, start, 4)
			}
			return dst, err
		})
		if err != nil {
			return 0, err
		}
	}
	w.out.flush()
	return len(p), nil
}

// lineLength finds the first line break that is not within CSV's quotes.
func (w *copyWriter) lineLength(data []byte) (length int) {
	quotes := 0
	for line := range bytes.Lines(data) {
		if length += len(line); w.csv {
			quotes += bytes.Count(line, []byte{'"'})
		}
		if quotes%2 == 0 {
			break
		}
	}
	return length
}
