package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// PostgresDir returns the directory of PostgreSQL's server programs, on the path or where Debian has them, or "".
func PostgresDir() string {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	versions, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well-formed
	if len(versions) == 0 {
		return ""
	}
	return filepath.Dir(versions[len(versions)-1])
}

// postgres makes a new cluster for each job.
type postgres struct {
	dir    string
	client application
}

// postgresSettings make a commit durable, as Millrace's is, and keep the table in memory and checkpoints out of the runs.
var postgresSettings = []string{
	"--fsync=on", "--synchronous_commit=on", "--shared_buffers=512MB", "--max_wal_size=4GB",
	"--listen_addresses=" + loopback, "--unix_socket_directories=", "--timezone=UTC",
}

func (postgres) Name() string { return "PostgreSQL" }

func (p postgres) Version(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, filepath.Join(p.dir, "postgres"), "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNotInstalled, err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(out), "postgres (PostgreSQL)")), nil
}

func (p postgres) Run(ctx context.Context, t Task) (Result, error) {
	home, err := os.MkdirTemp("", "millrace-bench-postgres-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(home)
	password, passwordFile := rand.Text(), filepath.Join(home, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return Result{}, err
	}
	owner, err := handOver(home, passwordFile)
	if err != nil {
		return Result{}, err
	}
	command := func(ctx context.Context, program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, filepath.Join(p.dir, program), append(args, "-D", filepath.Join(home, "data"))...)
		cmd.Dir, cmd.SysProcAttr = home, owner
		return cmd
	}
	if _, err := execute(command(ctx, "initdb", "-U", serverUser, "-A", "scram-sha-256", "--pwfile", passwordFile, "--locale=C", "-E", "UTF8")); err != nil {
		return Result{}, err
	}
	return measure(t.Repeats, func(_ string, outputs []string) ([]Usage, error) {
		return whileServing(ctx, func(ctx context.Context, port string) *exec.Cmd {
			return command(ctx, "postgres", append([]string{"-p", port}, postgresSettings...)...)
		}, func(ctx context.Context, url string) ([]Usage, error) {
			return p.client.run(ctx, t, outputs, password, "-url", url, "-settle", "VACUUM ANALYZE")
		})
	})
}
