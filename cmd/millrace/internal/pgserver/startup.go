package pgserver

import (
	"crypto/rand"
	"crypto/tls"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/kballard/go-shellquote"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/sqlerr"
)

// What a client may take before it has proved who it is.
const (
	startupTimeout = 30 * time.Second
	// leastStartupTimeout bounds how far a short idle timeout shortens that.
	leastStartupTimeout = 3 * time.Second
	maxStartupBytes     = 10_000
)

// protocolOption starts the name of a start-up parameter that asks for an extension of the protocol.
const protocolOption = "_pq_."

// start takes the connection as far as its first ReadyForQuery.
func (c *conn) start() error {
	config := &c.server.config
	_ = c.in.socket.SetDeadline(time.Now().Add(min(startupTimeout, max(config.IdleTimeout, leastStartupTimeout))))
	startup, err := c.negotiate()
	if err != nil {
		return err
	}
	if !c.encrypted() && config.needsTLS(c.in.socket.RemoteAddr()) {
		return sqlerr.New(sqlerr.InvalidAuthorization, "this server takes only connections with TLS").WithHint("Connect with sslmode=verify-full.")
	}
	names := slices.Sorted(maps.Keys(startup.Parameters))
	if unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, protocolOption) }); len(unknown) > 0 {
		c.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: startup.ProtocolVersion, UnrecognizedOptions: unknown})
	}
	user, err := c.authenticate(startup.Parameters["user"])
	if err != nil {
		return err
	}
	if c.key = make([]byte, 32); startup.ProtocolVersion == pgproto3.ProtocolVersion30 {
		c.key = c.key[:4]
	}
	_, _ = rand.Read(c.key)
	if err := c.server.admit(c); err != nil {
		return err
	}
	c.out.send(&pgproto3.AuthenticationOk{})
	c.session = c.server.engine.NewSessionFor(user, c.notify)
	c.session.Client = exec.Client{Interface: "postgresql", Address: c.socket.RemoteAddr().String()}
	c.session.OnDeallocate(c.deallocate)
	for _, name := range names {
		if err := c.configure(name, startup.Parameters[name]); err != nil {
			return err
		}
	}
	c.backend.SetMaxBodyLen(config.MaxMessageBytes)
	c.in.start(config.IdleTimeout)
	c.reportSettings()
	c.out.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.key})
	c.ready()
	return nil
}

func (config *Config) needsTLS(client net.Addr) bool {
	tcp, ok := client.(*net.TCPAddr)
	return config.TLS != nil && !config.AllowPlaintext && (!ok || !tcp.IP.IsLoopback())
}

func (c *conn) encrypted() bool {
	_, ok := c.out.socket.(*tls.Conn)
	return ok
}

// negotiate answers what comes before the start-up message. After a cancel request it returns io.EOF.
func (c *conn) negotiate() (*pgproto3.StartupMessage, error) {
	// A client may ask for GSSAPI, and then for TLS.
	const mostMessages = 3
	for range mostMessages {
		// A new reader drops whatever was sent in the clear behind a request for TLS.
		c.backend = pgproto3.NewBackend(&c.in, nil)
		c.backend.SetMaxBodyLen(maxStartupBytes)
		message, err := c.backend.ReceiveStartupMessage()
		if err != nil {
			return nil, violation("%v", err)
		}
		switch message := message.(type) {
		case *pgproto3.StartupMessage:
			return message, nil
		case *pgproto3.CancelRequest:
			c.server.cancel(message.ProcessID, message.SecretKey)
			return nil, io.EOF
		case *pgproto3.SSLRequest:
			err = c.answerEncryption(c.server.config.TLS != nil && !c.encrypted())
		default:
			err = c.answerEncryption(false)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, violation("expected a startup message")
}

func (c *conn) answerEncryption(accept bool) error {
	if !accept {
		_, err := io.WriteString(c.out.socket, "N")
		return err
	}
	if _, err := io.WriteString(c.out.socket, "S"); err != nil {
		return err
	}
	config := c.server.config.TLS.Clone()
	config.NextProtos = []string{"postgresql"}
	socket := tls.Server(c.out.socket, config)
	c.in.replace(socket)
	c.out.socket = socket
	return socket.HandshakeContext(c.ctx)
}

// configure applies a parameter of the start-up message.
func (c *conn) configure(name, value string) error {
	switch {
	case name == "user", name == "database", strings.HasPrefix(name, protocolOption):
		return nil
	case name == "replication":
		return sqlerr.Unsupported(sqlerr.Pos{}, "a replication connection")
	case name == "options":
		return c.configureOptions(value)
	}
	return c.session.Set(name, value)
}

// configureOptions applies settings that are written as -c name=value or --name=value.
func (c *conn) configureOptions(options string) error {
	words, err := shellquote.Split(options)
	if err != nil {
		return sqlerr.New(sqlerr.SyntaxError, "invalid options for the server: %v", err)
	}
	for _, word := range words {
		if word == "-c" {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "=")
		if !ok {
			return sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", word).WithHint("Write -c name=value.")
		}
		if err := c.session.Set(strings.ReplaceAll(name, "-", "_"), value); err != nil {
			return err
		}
	}
	return nil
}
