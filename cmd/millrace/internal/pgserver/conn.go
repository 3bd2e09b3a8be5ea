package pgserver

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// farewellTimeout is how long a connection that is ending has to take its last messages.
const farewellTimeout = time.Second

// conn is one client.
type conn struct {
	server *Server
	socket net.Conn // below any TLS
	in     input
	out    output
	// ctx ends when the connection has to, with the reason.
	ctx context.Context
	end context.CancelCauseFunc

	// receiving guards backend and unread, since a COPY reads from another goroutine, and may leave a read behind.
	receiving sync.Mutex
	backend   *pgproto3.Backend
	unread    pgproto3.FrontendMessage

	// id and key name the connection in a cancel request, which calls running.
	id      uint32
	key     []byte
	running atomic.Pointer[context.CancelFunc]

	session    *exec.Session
	statements map[string]*prepared
	portals    map[string]*portal
	// heldBytes is the size of the messages that made the statements and portals.
	heldBytes int
	// source is the text that the current message is about, into which an error may point.
	source *sqlerr.Source
	// skipping says that an extended query has failed, so that messages are dropped until Sync.
	skipping bool

	reported        map[string]string
	reportedVersion uint64
}

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{server: s, socket: socket, statements: map[string]*prepared{}, portals: map[string]*portal{}, reported: map[string]string{}}
	c.ctx, c.end = context.WithCancelCause(s.ctx)
	c.in.socket, c.in.lost = socket, c.end
	c.out.socket, c.out.lost, c.out.timeout = socket, c.end, s.config.WriteTimeout
	return c
}

func (c *conn) serve() {
	interrupted := make(chan struct{})
	context.AfterFunc(c.ctx, func() {
		c.in.fail(context.Cause(c.ctx))
		close(interrupted)
		time.AfterFunc(farewellTimeout, func() { _ = c.socket.Close() })
	})
	c.end(c.converse())
	if c.session != nil {
		c.closePortals(nil)
		c.session.Close()
	}
	c.server.release(c)
	cause, log := context.Cause(c.ctx), c.server.config.Log
	if e, ok := errors.AsType[*sqlerr.Error](cause); ok {
		if e.Code != sqlerr.AdminShutdown {
			log.Warn("ended a connection", "client", c.socket.RemoteAddr().String(), "sqlstate", e.Code, "error", e.Message)
		}
		c.out.sendNow(report("FATAL", e, nil))
		if e.Code == sqlerr.ProgramLimitExceeded {
			<-interrupted
			c.drain()
		}
	} else if errors.Is(cause, os.ErrDeadlineExceeded) {
		log.Warn("cut off a slow client", "client", c.socket.RemoteAddr().String())
	}
	_ = c.out.socket.Close()
}

// drain lets a client finish a message that is too large. Closing on it would reset the connection, and lose the error.
func (c *conn) drain() {
	_ = c.socket.SetReadDeadline(time.Now().Add(farewellTimeout))
	_, _ = io.Copy(io.Discard, c.socket)
}

// converse returns why the connection ends.
func (c *conn) converse() (err error) {
	defer sqlerr.Recover(&err)
	if err := c.start(); err != nil {
		return err
	}
	for c.ctx.Err() == nil {
		message, err := c.receive()
		if err != nil {
			return err
		}
		if err := c.handle(message); err != nil {
			return err
		}
	}
	return context.Cause(c.ctx)
}

// handle answers a message. Its errors end the connection; those of statements go to the client.
func (c *conn) handle(message pgproto3.FrontendMessage) error {
	c.source = nil
	switch message.(type) {
	case *pgproto3.Terminate:
		return io.EOF
	case *pgproto3.Sync:
		c.skipping = false
		c.finish(nil)
		return nil
	}
	if c.skipping {
		return nil
	}
	var err error
	switch message := message.(type) {
	case *pgproto3.Query:
		c.finish(c.query(message.String))
	case *pgproto3.FunctionCall:
		c.finish(sqlerr.Unsupported(sqlerr.Pos{}, "the fast-path function call"))
	case *pgproto3.Parse:
		err = c.parse(message)
	case *pgproto3.Bind:
		err = c.bind(message)
	case *pgproto3.Describe:
		err = c.describe(message)
	case *pgproto3.Execute:
		err = c.execute(message.Portal, int(int32(message.MaxRows)))
	case *pgproto3.Close:
		err = c.close(message)
	case *pgproto3.Flush:
		c.out.flush()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		// These are what is left of a COPY that has failed.
	default:
		return violation("unexpected message %T", message)
	}
	if err != nil {
		c.skipping = true
		c.fail(err)
		c.out.flush()
	}
	return nil
}

// receive returns the next message, which is valid until the one after it is read.
func (c *conn) receive() (pgproto3.FrontendMessage, error) {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	message, err := c.peekLocked()
	c.unread = nil
	return message, err
}

// peek is receive, but leaves the message to be received again.
func (c *conn) peek() (pgproto3.FrontendMessage, error) {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	return c.peekLocked()
}

// peekLocked ends the connection if it fails, since the next message could not be found.
func (c *conn) peekLocked() (_ pgproto3.FrontendMessage, err error) {
	if c.unread != nil {
		return c.unread, nil
	}
	if c.unread, err = c.backend.Receive(); err == nil {
		return c.unread, nil
	}
	if large, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		c.end(sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes exceeds the limit of %d", large.ActualBodyLen, large.MaxExpectedBodyLen).
			WithHint("Send many rows with COPY, or in several statements."))
	}
	// Only the first cause counts, and a socket that has ended has given its own.
	c.end(violation("invalid frontend message: %v", err))
	return nil, context.Cause(c.ctx)
}

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

// fail reports the error of a statement, and with it fails the transaction.
func (c *conn) fail(err error) {
	c.session.Abort()
	if c.ctx.Err() == nil {
		c.out.send(report("ERROR", err, c.source))
	}
}

// finish ends a simple query, or the messages before a Sync.
func (c *conn) finish(err error) {
	if err != nil {
		c.fail(err)
	}
	if err := c.endImplicit(); err != nil {
		c.fail(err)
	}
	if c.session.TransactionStatus() == exec.Idle {
		c.closePortals(nil)
	}
	if c.ctx.Err() == nil {
		c.ready()
	}
}

func (c *conn) endImplicit() error {
	if c.session.TransactionStatus() == exec.Idle {
		return nil
	}
	return c.cancelable(c.session.EndImplicit)
}

// cancelable runs work that a cancel request may stop.
func (c *conn) cancelable(work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	c.running.Store(&cancel)
	defer c.running.Store(nil)
	return work(ctx)
}

func (c *conn) ready() {
	if c.reportedVersion != c.session.SettingsVersion() {
		c.reportSettings()
	}
	c.out.sendNow(&pgproto3.ReadyForQuery{TxStatus: byte(c.session.TransactionStatus())})
}

// reportSettings sends those that clients follow, and that have changed.
func (c *conn) reportSettings() {
	c.reportedVersion = c.session.SettingsVersion()
	for _, setting := range c.session.Settings() {
		if last, ok := c.reported[setting.Name]; setting.Reported && (!ok || last != setting.Value) {
			c.reported[setting.Name] = setting.Value
			c.out.send(&pgproto3.ParameterStatus{Name: setting.Name, Value: fieldText(setting.Value)})
		}
	}
}

func (c *conn) notify(notice exec.Notice) {
	message := &pgproto3.NoticeResponse{Severity: notice.Severity, SeverityUnlocalized: notice.Severity, Code: "00000", Message: fieldText(notice.Message)}
	if notice.Severity == "WARNING" {
		message.Code = "01000"
	}
	c.out.sendNow(message)
}
