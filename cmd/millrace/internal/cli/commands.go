package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/runtimes"
	"github.com/millrace-sql/millrace/sql/spelling"
)

// command is a word that may follow "millrace". Help and completion are made from these.
type command struct {
	name, arguments, summary string
	examples                 []string
	// ownFlags are those that only the commands which list them take, and unusedFlags those that it refuses.
	ownFlags, unusedFlags []string
	// take is given the words after the name.
	take func(in *invocation, words []string) error
}

func commands() []command {
	return []command{
		{
			name: "run", arguments: "FILE...", summary: "run scripts until they and their jobs end, or until SIGINT or SIGTERM",
			examples: []string{"--data state run pipeline.sql"}, ownFlags: slices.Concat(httpFlags(), clusterFlags),
			unusedFlags: []string{"connect"}, take: (*invocation).takeRun,
		},
		{
			name: "serve", arguments: "[FILE...]", summary: "run scripts, then serve the PostgreSQL protocol and HTTP",
			examples: []string{"--data state serve pipeline.sql"}, ownFlags: slices.Concat(httpFlags(), clusterFlags, []string{"listen"}),
			unusedFlags: []string{"command", "file", "connect"}, take: (*invocation).takeServe,
		},
		{
			name: "check", arguments: "FILE...", summary: "report every error of scripts, without running them",
			examples:    []string{"check pipeline.sql", "--data state check upgrade.sql"},
			unusedFlags: []string{"command", "file", "connect"}, take: (*invocation).takeCheck,
		},
		{
			name: "test", arguments: "PATH...", summary: "run the tests in .slt files, or in directories of them",
			examples: []string{"test tests/", "test --update tests/campaign.slt"},
			ownFlags: []string{"update", "timeout"}, unusedFlags: []string{"command", "file", "connect", "data"}, take: (*invocation).takeTest,
		},
		{
			name: "runtime", arguments: "list|install LANG", summary: "say which function languages are ready, or get one",
			examples: []string{"runtime install python"},
			take: func(*invocation, []string) error {
				return errors.New(`"runtime" has flags of its own, so it comes first`)
			},
		},
		{
			name: "completion", arguments: "bash|zsh|fish", summary: "print a script with which that shell completes this command",
			examples: []string{"completion bash >~/.local/share/bash-completion/completions/millrace"}, take: (*invocation).takeCompletion,
		},
		{
			name: "help", arguments: "[COMMAND]", summary: "print this help, or that of one command",
			examples: []string{"help test"}, take: (*invocation).takeHelp,
		},
	}
}

func findCommand(name string) (command, error) {
	var names []string
	for _, c := range commands() {
		if names = append(names, c.name); c.name == name {
			return c, nil
		}
	}
	if alike := spelling.Alike(name, names); len(alike) > 0 {
		return command{}, fmt.Errorf("unknown command %q; perhaps you meant %q", name, alike[0])
	}
	return command{}, fmt.Errorf(`unknown command %q; to run a script, use "millrace run FILE" or "millrace -f FILE"`, name)
}

// takes reports whether a flag has a meaning for c, which is the zero command where none is named.
func (c command) takes(flag string) bool {
	isOthers := slices.ContainsFunc(commands(), func(other command) bool { return slices.Contains(other.ownFlags, flag) })
	return slices.Contains(c.ownFlags, flag) || !isOthers && !slices.Contains(c.unusedFlags, flag)
}

func (in *invocation) takeCommand(flags *pflag.FlagSet) (err error) {
	var c command
	if flags.NArg() > 0 {
		if c, err = findCommand(flags.Arg(0)); err != nil {
			return err
		}
	}
	flags.Visit(func(f *pflag.Flag) {
		if !c.takes(f.Name) {
			err = fmt.Errorf("%q does not take --%s", strings.TrimSpace("millrace "+c.name), f.Name)
		}
	})
	if err != nil || c.take == nil {
		return err
	}
	return c.take(in, flags.Args()[1:])
}

func (in *invocation) takeRun(paths []string) error {
	in.headless = true
	return in.takeFiles("run", paths)
}

func (in *invocation) takeFiles(command string, paths []string) error {
	switch {
	case len(in.scripts) > 0:
		return fmt.Errorf("%q takes files as arguments, and not -c or -f", command)
	case len(paths) == 0:
		return fmt.Errorf("%q needs at least one file", command)
	}
	for _, path := range paths {
		in.scripts = append(in.scripts, script{text: path, isFile: true})
	}
	return nil
}

// suggestFlag adds to the error for an unknown flag the one that was likely meant.
func suggestFlag(err error, flags *pflag.FlagSet) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(clusterFlags, f.Name) || flags.Changed("cluster") || strings.HasPrefix(f.Name, "cluster") {
			names = append(names, f.Name)
		}
	})
	if alike := spelling.Alike(unknown.GetSpecifiedName(), names); len(alike) > 0 {
		return fmt.Errorf("%w; perhaps you meant --%s", err, alike[0])
	}
	return err
}

func (in *invocation) takeHelp(words []string) (err error) {
	if in.help = true; len(words) > 0 {
		in.topic, err = findCommand(words[0])
	}
	return err
}

const overview = `Millrace is a streaming SQL engine whose functions run as WebAssembly.

Usage:
  millrace	open the shell, or run statements from a pipe
  millrace -c SQL	run statements and exit
  millrace -f FILE	run a script and exit
`

const overviewExamples = `  millrace -c "SELECT * FROM 'events/*.parquet' LIMIT 5"
  tail -f app.ndjson | millrace --json -c "SELECT * FROM '-' WHERE level = 'error'"
`

// helpText describes one command, or for the zero command all of them.
func helpText(topic command) string {
	var text, examples strings.Builder
	usage, described := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), []command{topic}
	if topic.name == "" {
		described = commands()
		fmt.Fprint(usage, overview)
		examples.WriteString(overviewExamples)
	} else {
		fmt.Fprintln(usage, "Usage:")
	}
	for _, c := range described {
		fmt.Fprintf(usage, "  millrace %s %s\t%s\n", c.name, c.arguments, c.summary)
		for _, example := range c.examples {
			fmt.Fprintln(&examples, "  millrace", example)
		}
	}
	_ = usage.Flush() // a Builder takes every write
	flags := newInvocation().flags()
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Hidden || topic.name != "" && !topic.takes(f.Name) })
	if topic.name == "runtime" {
		flags = new(runtimes.Command).Flags()
	}
	return fmt.Sprintf("%s\nExamples:\n%s\nFlags:\n%s", &text, &examples, flags.FlagUsages())
}
