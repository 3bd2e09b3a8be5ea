package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// Clients returns the engines that an application reaches: the PostgreSQL whose programs are in a directory,
// the driver, and the server of the given command. The application is the millrace-bench-client beside that.
func Clients(command, postgresDir string) []Engine {
	m := millrace{command}
	client := application(filepath.Join(filepath.Dir(command), "millrace-bench-client"))
	return []Engine{postgres{postgresDir, client}, embedded{m, client}, served{m, client}}
}

// application is the path of millrace-bench-client.
type application string

func (a application) run(ctx context.Context, t Task, outputs []string, password string, args ...string) (usages []Usage, _ error) {
	args = append(args, "-job", t.Job.Name, "-rows", fmt.Sprint(t.Rows))
	cmd := exec.CommandContext(ctx, string(a), append(args, outputs...)...)
	var stdout bytes.Buffer
	cmd.Stdout, cmd.Env = &stdout, append(os.Environ(), "PGPASSWORD="+password)
	if _, err := execute(cmd); err != nil {
		return nil, err
	}
	err := json.Unmarshal(stdout.Bytes(), &usages)
	return usages, err
}

type embedded struct {
	millrace
	client application
}

func (embedded) Name() string { return "Millrace driver" }

func (e embedded) Run(ctx context.Context, t Task) (Result, error) {
	return measure(t.Repeats, func(scratch string, outputs []string) ([]Usage, error) {
		return e.client.run(ctx, t, outputs, "", "-data", filepath.Join(scratch, "data"), "-workers", strconv.Itoa(t.Workers))
	})
}

type served struct {
	millrace
	client application
}

func (served) Name() string { return "Millrace server" }

func (s served) Run(ctx context.Context, t Task) (Result, error) {
	return measure(t.Repeats, func(scratch string, outputs []string) ([]Usage, error) {
		password := rand.Text()
		return whileServing(ctx, func(ctx context.Context, port string) *exec.Cmd {
			cmd := exec.CommandContext(ctx, s.command, "serve", "--listen", net.JoinHostPort(loopback, port), "--http", "off",
				"--data", filepath.Join(scratch, "data"), "--workers", strconv.Itoa(t.Workers))
			cmd.Env = append(os.Environ(), "MILLRACE_TOKEN="+password)
			return cmd
		}, func(ctx context.Context, url string) ([]Usage, error) {
			return s.client.run(ctx, t, outputs, password, "-url", url)
		})
	})
}

const (
	loopback   = "127.0.0.1"
	serverUser = "admin"
)

// whileServing starts a server on a free port, calls use once it listens, and stops it.
func whileServing(ctx context.Context, server func(ctx context.Context, port string) *exec.Cmd,
	use func(ctx context.Context, url string) ([]Usage, error),
) ([]Usage, error) {
	free, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	if err := free.Close(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	cmd, exited := server(ctx, strconv.Itoa(address.Port)), make(chan struct{})
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	go func() {
		defer close(exited)
		_, err := execute(cmd)
		stop(errors.Join(errors.New("the server has exited"), err))
	}()
	defer func() {
		stop(nil)
		<-exited
	}()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.DialTCP("tcp", nil, address); err == nil {
			_ = conn.Close() // nothing was sent
			usages, err := use(ctx, fmt.Sprintf("postgres://%s@%s/postgres?sslmode=disable", serverUser, address))
			return usages, errors.Join(err, context.Cause(ctx))
		}
	}
	return nil, context.Cause(ctx)
}
