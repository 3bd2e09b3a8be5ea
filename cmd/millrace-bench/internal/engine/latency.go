package engine

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/load"
)

// Piped runs the task's script, which answers each line of its standard input with one, and has use send it those of text.
func Piped(ctx context.Context, command string, t Task, text []byte, use func(*load.Stream) error) error {
	data, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	stdin, in, err := os.Pipe()
	if err != nil {
		return err
	}
	defer in.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close())
	}
	cmd := exec.CommandContext(ctx, command, "--csv", "-t", "-q", "--workers", strconv.Itoa(t.Workers), "--data", data, "-c", t.Script)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	exited := make(chan error, 1)
	go func() {
		_, err := execute(cmd)
		exited <- errors.Join(err, stdin.Close(), stdout.Close())
	}()
	stream, err := load.NewStream(in, out, text)
	if err == nil {
		err = use(stream)
	}
	return errors.Join(err, in.Close(), out.Close(), <-exited)
}
