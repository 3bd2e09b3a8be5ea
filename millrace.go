// Package millrace embeds the Millrace streaming SQL engine behind database/sql.
//
// Importing it registers the driver "millrace". The data source name is a
// directory, or empty for an engine that keeps nothing:
//
//	db, err := sql.Open("millrace", "/var/lib/pipeline")
//
// Each sql.DB owns one engine, which its connections share and which closes
// with it. Rows stream: those of a live query arrive as they are produced, until
// its context is canceled or its rows are closed. [QueryArrow] and [AppendArrow]
// move whole columns, as Arrow records.
package millrace

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"log/slog"

	"go.opentelemetry.io/otel/trace"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func init() { sql.Register("millrace", Driver{}) }

// Error is what a failed statement returns. Find it with errors.As.
type Error = sqlerr.Error

// Notice is a message about a statement that did not fail it.
type Notice = exec.Notice

// Option configures an engine.
type Option func(*settings)

type settings struct {
	config exec.Config
	notify func(Notice)
}

// WithPaused opens the directory with every job paused. That is not stored, and RESUME starts a job.
func WithPaused() Option { return func(s *settings) { s.config.Paused = true } }

// WithWorkers sets how many goroutines work on a query. The default is one for each CPU.
func WithWorkers(n int) Option { return func(s *settings) { s.config.Workers = n } }

// WithMemory sets how many bytes the engine is to stay within, by moving state to disk. The default is half of
// what the machine or its container has. The program's garbage collector is left as it is.
func WithMemory(bytes int64) Option { return func(s *settings) { s.config.Memory = bytes } }

// WithLogger sets where the engine logs, and where what functions print goes.
func WithLogger(logger *slog.Logger) Option { return func(s *settings) { s.config.Logger = logger } }

// WithTracerProvider sends the spans of statements and jobs to a provider, which the caller shuts down after the engine.
// Without it, a statement is traced if its context has a span, by that span's provider, and jobs are not.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(s *settings) { s.config.Traces = provider }
}

// WithUDFAllowRead lets functions be granted the given directories, and those below them, with allow_read.
func WithUDFAllowRead(dirs ...string) Option {
	return func(s *settings) { s.config.AllowRead = append(s.config.AllowRead, dirs...) }
}

// WithUDFAllowHTTP lets functions be granted the given hosts with allow_http.
func WithUDFAllowHTTP(hosts ...string) Option {
	return func(s *settings) { s.config.AllowHTTP = append(s.config.AllowHTTP, hosts...) }
}

// WithArtifacts has compiled functions kept under an s3:// URL too.
func WithArtifacts(url string) Option { return func(s *settings) { s.config.Artifacts = url } }

// WithSecretsDir sets the directory that has a file for each secret which is not in the environment.
func WithSecretsDir(dir string) Option { return func(s *settings) { s.config.SecretsDir = dir } }

// WithNoticeHandler has handle called with each notice. Several connections may call it at once.
func WithNoticeHandler(handle func(Notice)) Option { return func(s *settings) { s.notify = handle } }

// Open is sql.Open with options.
func Open(dir string, options ...Option) (*sql.DB, error) {
	connector, err := NewConnector(dir, options...)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Connector is an open engine, for sql.OpenDB. Closing the sql.DB closes it.
type Connector struct {
	engine *exec.Engine
	notify func(Notice)
}

// NewConnector opens an engine on dir, or in memory if dir is empty.
func NewConnector(dir string, options ...Option) (*Connector, error) {
	s := settings{config: exec.Config{DataDir: dir}}
	for _, option := range options {
		option(&s)
	}
	engine, err := exec.Open(s.config)
	if err != nil {
		return nil, err
	}
	if s.notify != nil {
		for _, notice := range engine.StartNotices() {
			s.notify(notice)
		}
	}
	return &Connector{engine: engine, notify: s.notify}, nil
}

// Connect implements driver.Connector.
func (c *Connector) Connect(context.Context) (driver.Conn, error) { return c.connect(), nil }

func (c *Connector) connect() *conn {
	session := c.engine.NewSession(c.notify)
	session.BytesMayBeText, session.Client.Interface = true, "driver"
	return &conn{session: session, recent: map[string]*stmt{}}
}

// Driver implements driver.Connector.
func (*Connector) Driver() driver.Driver { return Driver{} }

// Close cancels the engine's queries, waits for them, and releases its directory.
func (c *Connector) Close() error { return c.engine.Close() }

// Driver is the driver registered as "millrace".
type Driver struct{}

// OpenConnector implements driver.DriverContext.
func (Driver) OpenConnector(dir string) (driver.Connector, error) {
	connector, err := NewConnector(dir)
	if err != nil {
		return nil, err
	}
	return connector, nil
}

// Open returns a connection with an engine of its own. database/sql uses OpenConnector instead.
func (Driver) Open(dir string) (driver.Conn, error) {
	connector, err := NewConnector(dir)
	if err != nil {
		return nil, err
	}
	c := connector.connect()
	c.owned = connector
	return c, nil
}
