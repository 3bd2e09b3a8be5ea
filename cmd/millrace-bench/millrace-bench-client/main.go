// Command millrace-bench-client is the application of millrace-bench's clients suite. It is a
// program of its own because it embeds the engine, and the harness must stay small.
//
// It does one job once for each directory among its arguments, leaves the
// answers there, and prints what each run cost as JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/millrace-sql/millrace/cmd/millrace-bench/internal/engine"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "millrace-bench-client:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout io.Writer) (err error) {
	flags := flag.NewFlagSet("millrace-bench-client", flag.ContinueOnError)
	url := flags.String("url", "", "the server's `URL`; without it, the engine is embedded")
	data := flags.String("data", "", "the embedded engine's `directory`")
	workers := flags.Int("workers", 0, "the embedded engine's threads")
	settle := flags.String("settle", "", "a `statement` to run once a table has been filled, untimed")
	name := flags.String("job", "", "the job's `name`")
	rows := flags.Int64("rows", 1, "how many rows a run reads or writes")
	if err := flags.Parse(args); err != nil {
		return err
	}
	db, err := open(*url, *data, *workers)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	db.settle = *settle
	if err := db.await(ctx); err != nil {
		return err
	}
	w, err := db.workload(ctx, *name, *rows)
	if err != nil {
		return err
	}
	usages := make([]engine.Usage, flags.NArg())
	for i, output := range flags.Args() {
		if usages[i], err = w.runOnce(ctx, output); err != nil {
			return err
		}
	}
	return json.NewEncoder(stdout).Encode(usages)
}

func (w workload) runOnce(ctx context.Context, output string) (usage engine.Usage, err error) {
	if w.writes {
		if err := w.db.create(ctx); err != nil {
			return usage, err
		}
	}
	before, err := busyTime()
	if err != nil {
		return usage, err
	}
	var answer digest
	start := time.Now()
	if err := w.timed(&answer); err != nil {
		return usage, err
	}
	usage.Wall = time.Since(start)
	after, err := busyTime()
	if usage.CPU = after - before; err == nil && w.writes {
		err = w.db.readAll(ctx, &answer)
	}
	if err != nil {
		return usage, err
	}
	return usage, os.WriteFile(filepath.Join(output, engine.AnswerFile), fmt.Appendln(nil, answer), 0o600)
}

// busyTime is the CPU time of the whole machine, which takes in the client and all of a server's processes.
func busyTime() (time.Duration, error) {
	times, err := cpu.Times(false)
	if err != nil || len(times) == 0 {
		return 0, errors.Join(errors.New("cannot read the machine's CPU time"), err)
	}
	t := times[0]
	return time.Duration((t.User + t.Nice + t.System + t.Irq + t.Softirq) * float64(time.Second)), nil
}
