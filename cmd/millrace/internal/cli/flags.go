package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/cmd/millrace/internal/shell"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/options"
)

// script is one -c or -f, or one file of "run".
type script struct {
	text   string // the SQL, or the path
	isFile bool
}

// invocation is a command line, understood.
type invocation struct {
	scripts       []script
	headless      bool
	help, version bool
	engine        exec.Config
	settings      shell.Settings
	logLevel      slog.Level
	logFormat     string
	// topic is the command that help is asked for, if any.
	topic  command
	tests  testOptions
	server serverFlags
	// connect is the URL of a server, or empty for an engine in this process.
	connect string
	// tool, unless it is nil, runs in place of the shell.
	tool func(ctx context.Context, stdin io.Reader, std streams) (status int, err error)
}

func (in *invocation) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("millrace", pflag.ContinueOnError)
	f.SortFlags = false
	f.SetOutput(io.Discard)
	style := &in.settings.Style
	addScript := func(isFile bool) func(string) error {
		return func(text string) error {
			in.scripts = append(in.scripts, script{text: text, isFile: isFile})
			return nil
		}
	}
	setFormat := func(format output.Format) func(string) error {
		return func(string) error { return style.Set("format", string(format)) }
	}

	f.FuncP("command", "c", "run `SQL`; may be repeated", addScript(false))
	f.FuncP("file", "f", "run the script in `FILE`, or - for standard input; may be repeated", addScript(true))
	f.FuncP("set", "v", "set a variable, as `NAME=VALUE`; ON_ERROR_STOP=0 goes on after errors", func(pair string) error {
		name, value, _ := strings.Cut(pair, "=")
		in.tests.variables[name] = value
		return in.settings.SetVariable(name, value)
	})

	f.StringVar(&in.engine.DataDir, "data", "", "keep definitions in `DIR`; without it nothing is kept")
	f.BoolVar(&in.engine.Paused, "paused", false, "open the data directory without running any job")
	f.IntVar(&in.engine.Workers, "workers", 0, "work on each query with `N` threads (default: one for each CPU)")
	f.Func("memory", "stay within `SIZE`, such as 4GB, by moving state to disk (default: half of what there is)", in.setMemory)
	f.TextVar(&in.logLevel, "log-level", slog.LevelInfo, "log at `LEVEL` and above: debug, info, warn or error")
	f.StringVar(&in.logFormat, "log-format", "text", "log in `FORMAT`: text or json")
	f.BoolFunc("metrics", "count what each operator does; --metrics=false does not", func(text string) error {
		isOn, err := strconv.ParseBool(text)
		if in.engine.Unmetered = !isOn; err != nil {
			return errors.New("expected true or false")
		}
		return nil
	})
	f.StringSliceVar(&in.engine.AllowRead, "udf-allow-read", nil, "let functions be granted `DIR` to read; may be repeated")
	f.StringSliceVar(&in.engine.AllowHTTP, "udf-allow-http", nil, "let functions be granted `HOST` to call; may be repeated")
	f.StringVar(&in.engine.Artifacts, "artifacts", "", "also keep compiled functions under `URL`, such as s3://bucket/prefix")
	f.StringVar(&in.engine.SecretsDir, "secrets-dir", "", "find secrets among the files of `DIR`")

	f.StringVar(&in.connect, "connect", "", "run on the server at `URL`, such as postgres://admin@127.0.0.1:5433")
	in.server.define(f)
	defineCluster(f, &in.engine.Cluster)

	f.BoolFunc("csv", "print CSV", setFormat(output.CSV))
	f.BoolFunc("json", "print one JSON object a line", setFormat(output.JSON))
	f.BoolFuncP("no-align", "A", "print unaligned rows", setFormat(output.Unaligned))
	f.StringVarP(&style.Separator, "field-separator", "F", style.Separator, "separate unaligned fields with `TEXT`")
	f.BoolVarP(&style.TuplesOnly, "tuples-only", "t", false, "print rows only, without header or footer")
	f.BoolVarP(&style.Expanded, "expanded", "x", false, "print a line for each value")
	f.BoolVarP(&in.settings.Quiet, "quiet", "q", false, "print no command tags and no banner")
	f.FuncP("pset", "P", "change an output setting, as `NAME=VALUE`, such as null=NULL", func(pair string) error {
		parts := strings.SplitN(pair, "=", 2)
		return style.Set(parts[0], parts[1:]...)
	})

	f.BoolVar(&in.tests.update, "update", false, "test: write the results that queries give into the files")
	f.DurationVar(&in.tests.timeout, "timeout", time.Minute, "test: fail a record that takes longer than `DURATION`")

	f.BoolVarP(&in.version, "version", "V", false, "print the version")
	f.BoolVarP(&in.help, "help", "h", false, "print this help")
	return f
}

func (in *invocation) setMemory(text string) error {
	size, err := options.ParseSize(text)
	if err != nil {
		return err
	}
	if size < leastMemory {
		return errors.New("expected a size of at least 1MB, such as '256MB'")
	}
	in.engine.Memory = int64(min(size, math.MaxInt64/2))
	return nil
}

// leastMemory catches a size whose unit has been left out.
const leastMemory = 1 << 20

// MemoryLimit returns how many bytes the command with the given arguments is to stay within.
func MemoryLimit(args []string) int64 {
	in := newInvocation()
	if err := in.flags().Parse(args); err != nil || in.engine.Memory == 0 {
		return exec.DefaultMemory()
	}
	return in.engine.Memory
}

func newInvocation() *invocation {
	return &invocation{settings: shell.DefaultSettings(), tests: testOptions{variables: map[string]string{}}}
}

func parseArguments(args []string, logTo io.Writer) (*invocation, error) {
	in := newInvocation()
	flags := in.flags()
	switch err := flags.Parse(args); {
	case err != nil:
		return nil, suggestFlag(hidePair(err), flags)
	case in.help:
		in.topic, _ = findCommand(flags.Arg(0))
		return in, nil
	case in.version:
		return in, nil
	}
	if flags.Changed("workers") && in.engine.Workers < 1 {
		return nil, errors.New("--workers must be at least 1")
	}
	if err := cmp.Or(in.takeCommand(flags), checkConnect(flags), checkCluster(flags), in.openLog(flags, logTo)); err != nil {
		return nil, err
	}
	return in, in.server.check()
}
