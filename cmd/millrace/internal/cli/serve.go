package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/httpapi"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/pgserver"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/shell"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/tokens"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/options"
)

const (
	defaultListen = "127.0.0.1:5433"
	defaultHTTP   = "127.0.0.1:8433"
	// noAddress turns a protocol off.
	noAddress = "off"
)

// serverFlags say how "serve" and "run --http" listen.
type serverFlags struct {
	// serves says that the command is "serve".
	serves                    bool
	listen, http              string
	tokenDir                  string
	certFile, keyFile         string
	allowPlaintext            bool
	maxConnections            int
	maxMessage                string
	idleTimeout, stallTimeout time.Duration

	// These are set by check. An address is nil if its protocol is off.
	postgresAddress, httpAddress *net.TCPAddr
	tls                          *tls.Config
	maxMessageBytes              int
}

func (s *serverFlags) define(f *pflag.FlagSet) {
	f.StringVar(&s.listen, "listen", "", "serve the PostgreSQL protocol on `ADDRESS`, or off (default for serve: "+defaultListen+")")
	f.StringVar(&s.http, "http", "", "serve HTTP on `ADDRESS`, or off; also for run (default for serve: "+defaultHTTP+")")
	f.StringVar(&s.tokenDir, "token-dir", "", "keep the tokens that the environment lacks in `DIR` (default: the data directory)")
	f.StringVar(&s.certFile, "tls-cert", "", "serve TLS with the PEM certificate chain in `FILE`")
	f.StringVar(&s.keyFile, "tls-key", "", "find the certificate's private key in `FILE`")
	f.BoolVar(&s.allowPlaintext, "allow-plaintext", false, "allow connections without TLS beyond loopback")
	f.IntVar(&s.maxConnections, "max-connections", pgserver.DefaultMaxConnections, "serve `N` clients at once, on each protocol")
	f.StringVar(&s.maxMessage, "max-message-size", "64MB", "refuse a message or a request's body larger than `SIZE`")
	f.DurationVar(&s.idleTimeout, "idle-timeout", pgserver.DefaultIdleTimeout, "close a connection that has been idle for `DURATION`")
	f.DurationVar(&s.stallTimeout, "stall-timeout", pgserver.DefaultWriteTimeout, "cut off a client that has not read for `DURATION`")
}

// httpFlags names the flags that "run" shares with "serve".
func httpFlags() []string {
	return []string{"http", "token-dir", "tls-cert", "tls-key", "allow-plaintext", "max-connections", "max-message-size", "idle-timeout", "stall-timeout"}
}

func (in *invocation) takeServe(paths []string) error {
	s := &in.server
	s.serves, s.listen, s.http = true, cmp.Or(s.listen, defaultListen), cmp.Or(s.http, defaultHTTP)
	if in.headless = true; len(paths) == 0 {
		return nil
	}
	return in.takeFiles("serve", paths)
}

// runHeadless runs the scripts of "run" or "serve", and stays for the jobs or the clients.
func (in *invocation) runHeadless(ctx context.Context, engine *exec.Engine, sh *shell.Shell, stdin io.Reader) (status int, err error) {
	running, err := in.server.start(ctx, engine, in.engine)
	defer func() {
		in.tellShutdown(running.ctx, status)
		err = cmp.Or(err, running.stop())
	}()
	if err != nil {
		return ExitFailure, err
	}
	if ctx = running.ctx; !in.server.serves {
		running.admit()
	}
	// Whoever starts a service again has usually mended what made it fail.
	if err := engine.RetryFailedJobs(ctx); err != nil && ctx.Err() == nil {
		return ExitFailure, err
	}
	if status, err = in.runScripts(ctx, sh, stdin); status != ExitSuccess || err != nil {
		return status, err
	}
	if in.tell("ready", "scripts", len(in.scripts)); in.server.serves {
		running.admit()
		<-ctx.Done()
	} else if failure := engine.WaitForJobs(ctx); failure != nil {
		sh.Report(failure)
		return ExitScriptFailed, nil
	}
	return ExitSuccess, nil
}

// check refuses what is wrong with the flags, before anything is opened.
func (s *serverFlags) check() (err error) {
	if s.listen == "" && s.http == "" {
		return nil
	}
	size, err := options.ParseSize(s.maxMessage)
	switch {
	case err != nil:
		return fmt.Errorf("--max-message-size: %w", err)
	case size == 0 || s.maxConnections <= 0 || s.idleTimeout <= 0 || s.stallTimeout <= 0:
		return errors.New("--max-connections, --max-message-size, --idle-timeout and --stall-timeout must be positive")
	case (s.certFile == "") != (s.keyFile == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case s.certFile != "":
		certificate, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		if err != nil {
			return fmt.Errorf("could not load the TLS certificate: %w", err)
		}
		s.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	s.maxMessageBytes = int(min(size, math.MaxInt32))
	if s.postgresAddress, err = s.resolve("--listen", s.listen); err == nil {
		s.httpAddress, err = s.resolve("--http", s.http)
	}
	return err
}

// resolve returns the very address to listen on, so that a name cannot mean another by then.
func (s *serverFlags) resolve(flag, text string) (*net.TCPAddr, error) {
	if text == "" || text == noAddress {
		return nil, nil
	}
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if !address.IP.IsLoopback() && s.tls == nil && !s.allowPlaintext {
		return nil, fmt.Errorf("%s %s is beyond loopback, which needs TLS: give --tls-cert and --tls-key, or --allow-plaintext", flag, text)
	}
	return address, nil
}

// servers are the listeners of a process. Clients may connect at once, and are answered after admit.
type servers struct {
	// ctx ends when they are to stop: on a signal, or because one has failed.
	ctx     context.Context
	cancel  context.CancelFunc
	group   *errgroup.Group
	started chan struct{}
}

// start listens on the addresses that there are. The caller stops the result, also after an error.
func (s *serverFlags) start(ctx context.Context, engine *exec.Engine, config exec.Config) (*servers, error) {
	running := &servers{started: make(chan struct{})}
	ctx, running.cancel = context.WithCancel(ctx)
	running.group, running.ctx = errgroup.WithContext(ctx)
	if s.postgresAddress == nil && s.httpAddress == nil {
		return running, nil
	}
	secrets, err := tokens.Load(cmp.Or(s.tokenDir, config.DataDir), config.Logger)
	if err != nil {
		return running, err
	}
	launch := func(protocol string, address *net.TCPAddr, serve func(net.Listener) error) error {
		if address == nil {
			return nil
		}
		listener, err := net.ListenTCP("tcp", address)
		if err != nil {
			return err
		}
		config.Logger.Info("listening", "protocol", protocol, "address", listener.Addr().String(), "tls", s.tls != nil)
		running.group.Go(func() error {
			defer listener.Close()
			return serve(listener)
		})
		return nil
	}
	err = launch("postgresql", s.postgresAddress, func(listener net.Listener) error {
		return running.servePostgres(listener, pgserver.New(engine, pgserver.Config{
			Lookup: lookupIn(secrets), TLS: s.tls, AllowPlaintext: s.allowPlaintext, Log: config.Logger,
			MaxConnections: s.maxConnections, MaxMessageBytes: s.maxMessageBytes, IdleTimeout: s.idleTimeout, WriteTimeout: s.stallTimeout,
		}))
	})
	if err != nil {
		return running, err
	}
	return running, launch("http", s.httpAddress, func(listener net.Listener) error {
		return httpapi.Serve(running.ctx, listener, httpapi.Config{
			Engine: engine, Tokens: secrets, TLS: s.tls, Logger: config.Logger, Started: running.started,
			MaxConnections: s.maxConnections, MaxBodyBytes: int64(s.maxMessageBytes), IdleTimeout: s.idleTimeout, StallTimeout: s.stallTimeout,
		})
	})
}

func lookupIn(secrets map[exec.User]string) func(string) (exec.User, string, bool) {
	return func(name string) (exec.User, string, bool) {
		for user, token := range secrets {
			if user.Name == name {
				return user, token, true
			}
		}
		return exec.User{}, "", false
	}
}

func (r *servers) servePostgres(listener net.Listener, server *pgserver.Server) error {
	select {
	case <-r.started:
		r.group.Go(func() error { return server.Serve(listener) })
		<-r.ctx.Done()
	case <-r.ctx.Done():
	}
	server.Close()
	return nil
}

func (r *servers) admit() { close(r.started) }

// stop ends every client's session, and returns why a listener failed, if one did.
func (r *servers) stop() error {
	r.cancel()
	return r.group.Wait()
}
