package pgserver

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/pgoid"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// What one connection may keep.
const (
	maxStatements = 10_000
	maxPortals    = 1000
	// maxHeldMessages bounds their text and parameters, in messages of the largest size.
	maxHeldMessages = 4
)

// prepared is a statement that has been parsed and described.
type prepared struct {
	source *sqlerr.Source
	node   ast.Statement // nil for an empty query
	// paramOIDs has the types that the client sends, and params those that they are here.
	paramOIDs []uint32
	params    []types.Type
	columns   []types.Field
	bytes     int
}

func (c *conn) parse(message *pgproto3.Parse) error {
	if message.Name == "" {
		c.closeStatement("")
	} else if c.statements[message.Name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", message.Name)
	}
	nodes, err := c.parseText(message.Query)
	if err != nil {
		return err
	}
	if len(nodes) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	s := &prepared{source: c.source, bytes: len(message.Name) + len(message.Query) + 4*len(message.ParameterOIDs)}
	if len(nodes) == 1 {
		s.node = nodes[0]
		if err := c.resolve(s, message.ParameterOIDs); err != nil {
			return err
		}
	}
	if err := c.hold("prepared statements", len(c.statements), maxStatements, s.bytes); err != nil {
		return err
	}
	c.statements[message.Name] = s
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

// resolve finds the types of the statement's columns, and of the parameters that the client has left open.
func (c *conn) resolve(s *prepared, oids []uint32) error {
	declared := make([]types.Type, len(oids))
	for i, oid := range oids {
		var ok bool
		if declared[i], ok = pgoid.Type(oid); !ok {
			return sqlerr.New(sqlerr.FeatureNotSupported, "the type with OID %d, of parameter $%d, is not supported", oid, i+1).WithHint("Send the value as text.")
		}
	}
	return c.cancelable(func(ctx context.Context) error {
		description, err := c.session.Describe(ctx, s.node, declared)
		if err != nil {
			return err
		}
		s.columns, s.params = description.Columns, slices.Clone(description.Params)
		// A client may declare parameters that the statement does not use.
		s.params = append(s.params, declared[min(len(s.params), len(declared)):]...)
		for i, t := range s.params {
			if s.paramOIDs = append(s.paramOIDs, pgoid.Of(t)); i < len(declared) && declared[i] != types.Unknown {
				s.paramOIDs[i] = oids[i]
			}
		}
		return nil
	})
}

// hold makes room for one more statement or portal.
func (c *conn) hold(what string, count, most, bytes int) error {
	const hint = "Close those that are no longer needed."
	if count >= most {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a connection can have at most %d %s", most, what).WithHint(hint)
	}
	if limit := maxHeldMessages * max(c.server.config.MaxMessageBytes, DefaultMaxMessageBytes); c.heldBytes+bytes > limit {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the connection's prepared statements and portals exceed %d MB", limit>>20).WithHint(hint)
	}
	c.heldBytes += bytes
	return nil
}

func (c *conn) bind(message *pgproto3.Bind) error {
	s, err := c.statement(message.PreparedStatement)
	if err != nil {
		return err
	}
	name := message.DestinationPortal
	if name == "" {
		c.closePortal("")
	} else if c.portals[name] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", name)
	}
	if len(message.Parameters) != len(s.params) {
		return violation("bind message supplies %d parameters, but prepared statement %q requires %d", len(message.Parameters), message.PreparedStatement, len(s.params))
	}
	binary, err := binaryFormats(message.ParameterFormatCodes, len(s.params), "parameters")
	if err != nil {
		return err
	}
	p := &portal{statement: s, params: make([]exec.Param, len(s.params)), bytes: len(name) + s.bytes}
	for i, data := range message.Parameters {
		value, err := decodeParam(s.params[i], s.paramOIDs[i], data, binary != nil && binary[i], c.session.Zone())
		if err != nil {
			return sqlerr.From(err).WithDetail("In parameter $%d.", i+1)
		}
		p.params[i] = exec.Param{Type: s.params[i], Value: value}
		p.bytes += len(data)
	}
	if s.columns != nil {
		if p.binary, err = binaryFormats(message.ResultFormatCodes, len(s.columns), "columns"); err != nil {
			return err
		}
	}
	if err := c.hold("portals", len(c.portals), maxPortals, p.bytes); err != nil {
		return err
	}
	c.portals[name] = p
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

// binaryFormats says which of n values are binary, given no code, one for all, or one for each. Without a code it is nil.
func binaryFormats(codes []int16, n int, what string) ([]bool, error) {
	if len(codes) == 0 {
		return nil, nil
	}
	if len(codes) != 1 && len(codes) != n {
		return nil, violation("bind message has %d formats for %d %s", len(codes), n, what)
	}
	binary := make([]bool, n)
	for i := range binary {
		code := codes[i%len(codes)]
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
		binary[i] = code == pgproto3.BinaryFormat
	}
	return binary, nil
}

func (c *conn) describe(message *pgproto3.Describe) error {
	switch message.ObjectType {
	case 'S':
		s, err := c.statement(message.Name)
		if err == nil {
			c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: s.paramOIDs}, rowDescription(s.columns, nil))
		}
		return err
	case 'P':
		p, err := c.portal(message.Name)
		if err == nil {
			c.out.send(rowDescription(p.statement.columns, p.binary))
		} else if columns, missing := c.session.CursorColumns(message.Name); missing == nil {
			c.out.send(rowDescription(columns, nil))
			return nil
		}
		return err
	}
	return violation("invalid DESCRIBE message subtype %d", message.ObjectType)
}

func (c *conn) close(message *pgproto3.Close) error {
	switch message.ObjectType {
	case 'S':
		c.closeStatement(message.Name)
	case 'P':
		c.closePortal(message.Name)
	default:
		return violation("invalid CLOSE message subtype %d", message.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) statement(name string) (*prepared, error) {
	if s := c.statements[name]; s != nil {
		return s, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

func (c *conn) closeStatement(name string) (found bool) {
	s, found := c.statements[name]
	if found {
		c.heldBytes -= s.bytes
		delete(c.statements, name)
	}
	return found
}

// deallocate is DEALLOCATE, of every named statement if name is empty.
func (c *conn) deallocate(name string) (found bool) {
	if name != "" {
		return c.closeStatement(name)
	}
	for name := range c.statements {
		if name != "" {
			c.closeStatement(name)
		}
	}
	return true
}
