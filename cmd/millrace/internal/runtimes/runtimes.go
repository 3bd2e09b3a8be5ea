// Package runtimes is the command "millrace runtime", which says what each function
// language needs on this machine, and installs the packs of those that have one.
package runtimes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/udf/guest"
)

const usage = `Usage:
  millrace runtime list                      say which function languages are ready
  millrace runtime install LANGUAGE [flags]  get what a language needs

Flags of install:
`

// Command is one run of "millrace runtime".
type Command struct {
	// Languages are closed by Run.
	Languages      map[string]guest.Language
	Stdout, Stderr io.Writer

	from, source, dir string
	force, help       bool
}

// Flags returns the flags, which set the fields of c.
func (c *Command) Flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("millrace runtime", pflag.ContinueOnError)
	f.SortFlags = false
	f.SetOutput(io.Discard)
	f.StringVar(&c.from, "from", "", "install the pack in `FILE`, which was built elsewhere")
	f.StringVar(&c.source, "source", "", "build from `FILE` in place of the download")
	f.StringVar(&c.dir, "dir", "", "install into `DIR` (default: the first of MILLRACE_RUNTIMES, or the user's cache)")
	f.BoolVar(&c.force, "force", false, "install even if the same pack is there")
	f.BoolVarP(&c.help, "help", "h", false, "print this help")
	return f
}

// Run does what the words after "runtime" ask for.
func (c *Command) Run(ctx context.Context, args []string) (err error) {
	defer func() {
		for _, language := range c.Languages {
			if closer, ok := language.(io.Closer); ok {
				err = errors.Join(err, closer.Close())
			}
		}
	}()
	flags := c.Flags()
	if err := flags.Parse(args); err != nil {
		return misused(err.Error())
	}
	switch words := flags.Args(); {
	case c.help:
		_, err := io.WriteString(c.Stdout, usage+flags.FlagUsages())
		return err
	case slices.Equal(words, []string{"list"}) && flags.NFlag() == 0:
		return c.list(ctx)
	case len(words) != 2 || words[0] != "install":
		return misused(`expected "runtime list" or "runtime install LANGUAGE"`)
	case c.from != "" && c.source != "":
		return misused("--from and --source cannot be used together")
	default:
		return c.install(ctx, strings.ToLower(words[1]))
	}
}

func misused(message string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s", message).WithHint(`Try "millrace runtime --help".`)
}

func (c *Command) names() []string { return slices.Sorted(maps.Keys(c.Languages)) }

func status(ctx context.Context, language guest.Language) guest.Status {
	if dependent, ok := language.(guest.Dependent); ok {
		return dependent.Status(ctx)
	}
	return guest.Status{Found: "built in"}
}

func (c *Command) list(ctx context.Context) error {
	names := c.names()
	lines := make([]string, len(names))
	var looking errgroup.Group
	for i, name := range names {
		looking.Go(func() error {
			lines[i] = name + "\t" + describe(ctx, c.Languages[name]) + "\n"
			return ctx.Err()
		})
	}
	if err := looking.Wait(); err != nil {
		return err
	}
	table := tabwriter.NewWriter(c.Stdout, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, "LANGUAGE\tSTATUS\tDETAIL\n"+strings.Join(lines, ""))
	return errors.Join(err, table.Flush())
}

// describe returns the last two columns of a language's line.
func describe(ctx context.Context, language guest.Language) string {
	s := status(ctx, language)
	if s.Found != "" {
		return "ready\t" + s.Found
	}
	if packed, ok := language.(guest.Packed); ok {
		if _, err := packed.CurrentPack(); err != nil && sqlerr.From(err).Code != sqlerr.UndefinedFile {
			return fmt.Sprintf("unusable\t%s; run: %s", sqlerr.From(err).Message, s.Remedy)
		}
	}
	return "missing\trun: " + s.Remedy
}
