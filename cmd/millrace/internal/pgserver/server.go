// Package pgserver serves an engine over PostgreSQL's protocol.
//
// Each connection is one exec.Session, and one goroutine that reads a message, runs it and writes the answer. Rows are
// taken from a result only as fast as the socket takes them, so a slow client holds back its own query and nothing
// piles up. What a user may do is the session's to decide; this package only finds out who the user is.
package pgserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"math"
	"net"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// The limits of a Config that sets none.
const (
	DefaultMaxConnections  = 1000
	DefaultMaxMessageBytes = 64 << 20
	DefaultIdleTimeout     = time.Hour
	DefaultWriteTimeout    = time.Minute
)

// Config says who may connect, and within which limits.
type Config struct {
	// Lookup returns the user of a name, and the token that is its password.
	Lookup func(name string) (user exec.User, token string, ok bool)
	// TLS is offered if it is set. A client beyond loopback must then use it, unless AllowPlaintext is set.
	TLS            *tls.Config
	AllowPlaintext bool

	MaxConnections  int
	MaxMessageBytes int
	// IdleTimeout ends a connection that sends nothing while it is its turn.
	IdleTimeout time.Duration
	// WriteTimeout ends a connection that does not take what it is sent.
	WriteTimeout time.Duration

	Log *slog.Logger
}

// Server accepts PostgreSQL's clients.
type Server struct {
	engine *exec.Engine
	config Config
	// ctx ends at Close.
	ctx  context.Context
	stop context.CancelCauseFunc
	// sockets has room for more than the sessions, so that a full server still takes cancel requests and can say that it is full.
	sockets   chan struct{}
	verifiers verifiers

	mu       sync.Mutex
	serving  sync.WaitGroup
	sessions map[uint32]*conn
	lastID   uint32
}

// spareSockets is how many connections may be starting up while every session is taken.
const spareSockets = 256

// New returns a server that is not listening yet.
func New(engine *exec.Engine, config Config) *Server {
	config.MaxConnections = cmp.Or(config.MaxConnections, DefaultMaxConnections)
	config.MaxMessageBytes = cmp.Or(config.MaxMessageBytes, DefaultMaxMessageBytes)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, DefaultIdleTimeout)
	config.WriteTimeout = cmp.Or(config.WriteTimeout, DefaultWriteTimeout)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Server{
		engine: engine, config: config, sessions: map[uint32]*conn{},
		sockets: make(chan struct{}, config.MaxConnections+spareSockets), verifiers: verifiers{secret: rand.Text()},
	}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Serve accepts connections until Close, and then returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	const retryDelay = 100 * time.Millisecond
	defer listener.Close()
	defer context.AfterFunc(s.ctx, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.accept(socket)
		case s.closed():
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			// Running out of file descriptors, say, passes when other clients leave.
			s.config.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(retryDelay)
		}
	}
}

func (s *Server) closed() bool { return s.ctx.Err() != nil }

func (s *Server) accept(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed() || len(s.sockets) == cap(s.sockets) {
		_ = socket.Close()
		return
	}
	s.sockets <- struct{}{}
	s.serving.Go(func() {
		defer func() { <-s.sockets }()
		newConn(s, socket).serve()
	})
}

// Close stops listening, ends every connection, and waits until their sessions hold nothing.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop(sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command"))
	s.mu.Unlock()
	s.serving.Wait()
}

// Connections counts the clients that have a session.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sessions)
}

// admit gives c its number, unless the server is full.
func (s *Server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= s.config.MaxConnections {
		return sqlerr.New(tooManyConnections, "sorry, too many clients already").WithDetail("The limit is %d.", s.config.MaxConnections)
	}
	for c.id == 0 || s.sessions[c.id] != nil {
		s.lastID = s.lastID%math.MaxInt32 + 1
		c.id = s.lastID
	}
	s.sessions[c.id] = c
	return nil
}

func (s *Server) release(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.id)
}

// cancel stops what a connection is running, for a client that knows its key.
func (s *Server) cancel(id uint32, key []byte) {
	s.mu.Lock()
	c := s.sessions[id]
	s.mu.Unlock()
	if c == nil || subtle.ConstantTimeCompare(c.key, key) != 1 {
		return
	}
	if cancel := c.running.Load(); cancel != nil {
		(*cancel)()
	}
}
