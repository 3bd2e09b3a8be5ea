// Package httpapi serves an engine over HTTP.
//
// Each request is a session of the user whose token it bears, and each route is SQL run in
// that session. So what a user may see and do is decided by the engine, as for any other client.
package httpapi

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	_ "embed" // for the OpenAPI description
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// Config is how a server runs. Only TLS may be left out.
type Config struct {
	Engine *exec.Engine
	// Tokens has the bearer token of each user.
	Tokens map[exec.User]string
	TLS    *tls.Config
	Logger *slog.Logger
	// Started is closed when the engine is ready for requests. Those that come earlier wait.
	Started <-chan struct{}

	MaxConnections int
	MaxBodyBytes   int64
	// StallTimeout is how long a client may take to send a request, or to accept a piece of the response.
	StallTimeout time.Duration
	// IdleTimeout is how long a connection is kept between requests.
	IdleTimeout time.Duration
}

const (
	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 64 << 10
	// shutdownGrace is how long cancelled requests have to tell their clients so.
	shutdownGrace = 2 * time.Second
)

//go:embed openapi.json
var description []byte

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

type server struct {
	Config
	connections atomic.Int64
}

// access is who may use a route.
type access int

const (
	anyone access = iota
	eitherUser
	adminOnly
	// adminProbe is adminOnly for a route that needs no session, and so also answers a server that is starting or full.
	adminProbe
)

type route struct {
	pattern string
	access  access
	handle  func(*call) error
}

func (s *server) routes() []route {
	return []route{
		{"GET /{$}", anyone, s.document},
		{"GET /page/{file}", anyone, (*call).pageFile},
		{"GET /debug/pprof/{profile...}", adminProbe, (*call).profile},
		{"GET /healthz", anyone, func(c *call) error { return c.reply(http.StatusOK, map[string]string{"status": "ok"}) }},
		{"GET /readyz", anyone, s.readiness},
		{"GET /metrics", eitherUser, s.metrics},
		{"GET /v1/openapi.json", eitherUser, func(c *call) error { return c.send(http.StatusOK, description) }},
		{"GET /v1/functions", eitherUser, (*call).listFunctions},
		{"GET /v1/functions/{name}", eitherUser, (*call).getFunction},
		{"PUT /v1/functions/{name}", adminOnly, (*call).putFunction},
		{"DELETE /v1/functions/{name}", adminOnly, (*call).deleteFunction},
		{"POST /v1/functions/validate", adminOnly, (*call).validateFunction},
		{"POST /v1/sql", eitherUser, (*call).runSQL},
	}
}

// surplus marks the context of a connection that is past the limit.
type surplus struct{}

func isSurplus(r *http.Request) bool { return r.Context().Value(surplus{}) == true }

// Serve answers requests until ctx ends. It then cancels those that are running, and closes the listener.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	s, mux := &server{Config: config}, http.NewServeMux()
	for _, r := range s.routes() {
		mux.Handle(r.pattern, s.handler(r))
	}
	requests, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(errShutdown)
	web := &http.Server{
		Handler: s.closingStrangers(mux), DisableGeneralOptionsHandler: true,
		ErrorLog: slog.NewLogLogger(s.Logger.Handler(), slog.LevelDebug), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: s.StallTimeout, WriteTimeout: s.StallTimeout, IdleTimeout: s.IdleTimeout,
		BaseContext: func(net.Listener) context.Context { return requests },
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, surplus{}, s.connections.Add(1) > int64(s.MaxConnections))
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				s.connections.Add(-1)
			}
		},
	}
	// As many again are accepted, to be told of the limit or to probe the server's health.
	if listener = netutil.LimitListener(listener, 2*s.MaxConnections); s.TLS != nil {
		listener = tls.NewListener(listener, s.TLS)
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, web.Close())
	case <-ctx.Done():
	}
	cancel(errShutdown)
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer stop()
	if web.Shutdown(grace) == nil {
		return nil
	}
	return web.Close()
}

// closingStrangers lets only a user keep one of the connections, also after a request that matches no route.
func (s *server) closingStrangers(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, known := s.authenticate(r); !known || isSurplus(r) {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	}
}

func (s *server) handler(to route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, s.MaxBodyBytes)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		c := &call{w: w, r: r, stallTimeout: s.StallTimeout}
		if err := s.dispatch(c, to); err != nil {
			c.fail(err)
		}
		c.span.End(nil)
	}
}

func (s *server) dispatch(c *call, to route) (err error) {
	defer sqlerr.Recover(&err)
	user, known := s.authenticate(c.r)
	switch {
	case to.access == anyone:
		return to.handle(c)
	case !known:
		return s.refuseStranger(c)
	case to.access == adminProbe && user.Privileged:
		return to.handle(c)
	case to.access == adminProbe:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: only admin may profile the server")
	case isSurplus(c.r):
		return sqlerr.New(tooManyConnections, "sorry, too many clients already")
	}
	c.session = s.Engine.NewSessionFor(user, c.note)
	defer c.session.Close()
	c.session.Client = exec.Client{Interface: "http", Address: c.r.RemoteAddr}
	if to.access == adminOnly && !user.Privileged {
		return c.refuse(sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: only admin may define or drop functions"))
	}
	select {
	case <-s.Started:
	case <-c.r.Context().Done():
		return context.Cause(c.r.Context())
	}
	s.startSpan(c, to)
	return to.handle(c)
}

const challenge = `Bearer realm="millrace"`

func (s *server) refuseStranger(c *call) error {
	s.Logger.Warn("authentication failed", "protocol", "http", "client", c.r.RemoteAddr)
	c.w.Header().Set("WWW-Authenticate", challenge)
	return withStatus(http.StatusUnauthorized, sqlerr.New(sqlerr.InvalidAuthorization, "the bearer token is missing or wrong").
		WithHint(`Send the header "Authorization: Bearer TOKEN".`))
}

// authenticate compares digests, and all of them, so that the time taken tells nothing of a token or its length.
func (s *server) authenticate(r *http.Request) (user exec.User, known bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	for candidate, secret := range s.Tokens {
		if wanted := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && secret != "" {
			user, known = candidate, true
		}
	}
	return user, known && strings.EqualFold(scheme, "Bearer")
}

func (s *server) readiness(c *call) error {
	select {
	case <-s.Started:
		if c.r.Context().Err() != nil {
			return errShutdown
		}
		if err := s.Engine.CheckReady(); err != nil {
			return withStatus(http.StatusServiceUnavailable, err)
		}
		return c.reply(http.StatusOK, map[string]string{"status": "ready"})
	default:
		return sqlerr.New(cannotConnectNow, "the database system is starting up")
	}
}
