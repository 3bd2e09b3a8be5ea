package pgserver

import (
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
)

// portal is a statement with its parameters and, once it runs, its place among the rows.
type portal struct {
	statement *prepared
	params    []exec.Param
	// binary says for each column whether it is sent so. It is nil if none is.
	binary []bool
	bytes  int

	cancel context.CancelFunc // nil until it runs
	result *exec.Result       // nil unless it has started well
	batch  vector.Batch
	sent   int // of the batch's rows
	ended  bool
}

var errResultChanged = sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type").WithHint("Prepare the statement again.")

// query runs the statements of a simple query, up to the first that fails.
func (c *conn) query(text string) error {
	c.closePortal("")
	c.closeStatement("")
	statements, err := c.parseText(text)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.out.send(&pgproto3.EmptyQueryResponse{})
	}
	for i, node := range statements {
		if len(statements) > 1 {
			c.session.BeginImplicit()
		}
		tag, err := c.queryOne(node)
		// The last statement is not complete until all are committed.
		if err == nil && i == len(statements)-1 {
			err = c.endImplicit()
		}
		if err != nil {
			return err
		}
		c.out.send(&pgproto3.CommandComplete{CommandTag: tag})
	}
	return nil
}

func (c *conn) parseText(text string) ([]ast.Statement, error) {
	c.source = &sqlerr.Source{Text: text}
	return c.session.Parse(c.source)
}

func (c *conn) queryOne(node ast.Statement) (tag []byte, _ error) {
	p := &portal{statement: &prepared{node: node}}
	defer p.close()
	defer c.running.Store(nil)
	if err := c.open(p); err != nil {
		return nil, err
	}
	if p.result.Columns != nil {
		c.out.send(rowDescription(p.result.Columns, nil))
	}
	return c.fetch(p, 0)
}

// execute runs a portal, or goes on with it, for at most limit rows if that is positive.
func (c *conn) execute(name string, limit int) error {
	p, err := c.portal(name)
	if err != nil {
		return err
	}
	c.source = p.statement.source
	defer c.running.Store(nil)
	switch {
	case p.statement.node == nil:
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case p.cancel == nil:
		err = c.openInPipeline(p)
	case c.session.TransactionStatus() == exec.Failed:
		err = sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	case p.result.Columns == nil:
		err = sqlerr.New(sqlerr.ObjectNotInRequiredState, "portal %q cannot be run", name)
	default:
		c.running.Store(&p.cancel)
	}
	var tag []byte
	if err == nil {
		tag, err = c.fetch(p, limit)
	}
	switch {
	case err != nil:
		c.closePortal(name)
	case p.ended:
		c.out.send(&pgproto3.CommandComplete{CommandTag: tag})
	default:
		c.out.send(&pgproto3.PortalSuspended{})
	}
	return err
}

// openInPipeline makes the statements up to a Sync one transaction. A statement alone needs none, and so cannot conflict.
func (c *conn) openInPipeline(p *portal) error {
	if c.session.TransactionStatus() == exec.Idle {
		next, err := c.peek()
		if err != nil {
			return err
		}
		if _, alone := next.(*pgproto3.Sync); !alone {
			c.session.BeginImplicit()
		}
	}
	if err := c.open(p); err != nil {
		return err
	}
	if !slices.EqualFunc(p.result.Columns, p.statement.columns, func(a, b types.Field) bool { return pgoid.Of(a.Type) == pgoid.Of(b.Type) }) {
		return errResultChanged
	}
	return nil
}

// open starts the portal's statement, and makes it the one that a cancel request stops.
func (c *conn) open(p *portal) (err error) {
	if waitsForCommits(p.statement.node) {
		if err := c.endImplicit(); err != nil {
			return err
		}
	}
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(c.ctx)
	c.running.Store(&p.cancel)
	switch node := p.statement.node.(type) {
	case *ast.Copy:
		p.result, err = c.copy(ctx, node, p.params)
		return err
	case *ast.Transaction:
		if node.Action == ast.Commit || node.Action == ast.Rollback {
			c.closePortals(p)
		}
	}
	p.result, err = c.session.Execute(ctx, p.statement.node, p.params)
	return err
}

// waitsForCommits reports whether a statement would miss, or hold up for good, the uncommitted writes that came with it.
func waitsForCommits(node ast.Statement) bool {
	switch node := node.(type) {
	case *ast.Flush:
		return true
	case *ast.QueryStatement:
		return node.Emit != ast.EmitOnce
	case *ast.Copy:
		return node.Query != nil && waitsForCommits(node.Query)
	}
	return false
}

// fetch sends at most limit rows, if that is positive. If they are the last, it returns the command's tag.
func (c *conn) fetch(p *portal, limit int) (tag []byte, err error) {
	rows := 0
	for !p.ended && (limit <= 0 || rows < limit) {
		if p.sent == p.batch.Len {
			if p.result.Live && !p.result.Ready() {
				c.out.flush()
			}
			p.sent = 0
			if p.batch, err = p.result.Next(); err == io.EOF { //nolint:errorlint // an error that wraps EOF is no clean end
				p.ended = true
				break
			}
			if err != nil {
				return nil, err
			}
		}
		n := p.batch.Len - p.sent
		if limit > 0 {
			n = min(n, limit-rows)
		}
		if err := c.sendRows(p, p.sent+n); err != nil {
			return nil, err
		}
		rows += n
	}
	if tag = []byte(p.result.Tag); p.result.Tag == "SELECT" {
		tag = strconv.AppendInt(append(tag, ' '), int64(rows), 10)
	}
	return tag, nil
}

// sendRows sends those of the portal's batch up to end.
func (c *conn) sendRows(p *portal, end int) error {
	cells := make([]cellEncoder, len(p.batch.Columns))
	for i, column := range p.batch.Columns {
		cells[i] = newCellEncoder(column, p.binary != nil && p.binary[i], c.session.Zone())
	}
	for p.sent < end {
		err := c.out.append(func(dst []byte) (_ []byte, err error) {
			for ; err == nil && p.sent < end && len(dst) < flushBytes; p.sent++ {
				dst, err = appendRow(dst, cells, p.sent)
			}
			return dst, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// close waits until the portal's query holds nothing.
func (p *portal) close() {
	if p.result != nil {
		p.result.Close()
	}
	if p.cancel != nil {
		p.cancel()
	}
}

func (c *conn) portal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "portal %q does not exist", name)
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		p.close()
		c.heldBytes -= p.bytes
		delete(c.portals, name)
	}
}

func (c *conn) closePortals(except *portal) {
	for name, p := range c.portals {
		if p != except {
			c.closePortal(name)
		}
	}
}
