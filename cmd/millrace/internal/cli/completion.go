package cli

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/runtimes"
	"github.com/millrace-sql/millrace/udf/lang"
	"github.com/millrace-sql/millrace/udf/sandbox"
)

// completeCommand is what the shells' scripts call. They know no flag themselves, so they stay right after an upgrade.
const completeCommand = "__complete"

//go:embed completions
var completionScripts embed.FS

func (in *invocation) takeCompletion(words []string) error {
	text, err := completionScripts.ReadFile("completions/millrace." + strings.Join(words, " "))
	if err != nil {
		return errors.New(`"completion" takes one of bash, zsh and fish`)
	}
	in.tool = func(_ context.Context, _ io.Reader, std streams) (int, error) {
		_, err := std.out.Write(text)
		return ExitSuccess, err
	}
	return nil
}

// completeMain prints, a line each, what the last of args may become, and after a tab what that means.
func completeMain(args []string, stdout io.Writer) int {
	if len(args) == 0 {
		return ExitFailure
	}
	before, word := args[:len(args)-1], args[len(args)-1]
	for _, offer := range offers(before, strings.HasPrefix(word, "-")) {
		if strings.HasPrefix(offer, word) {
			fmt.Fprintln(stdout, offer)
		}
	}
	return ExitSuccess
}

// offers returns the words that may follow others. It has none where a file or free text belongs.
func offers(before []string, wantsFlag bool) (words []string) {
	flags := newInvocation().flags()
	if len(before) > 0 && before[0] == "runtime" {
		flags = new(runtimes.Command).Flags()
	}
	// Bash makes a word of the = in --flag=value.
	before = slices.DeleteFunc(slices.Clone(before), func(word string) bool { return word == "=" })
	err := flags.ParseAll(before, func(*pflag.Flag, string) error { return nil })
	if open, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return flagValues(open.GetFlag().Name)
	}
	if !wantsFlag {
		return arguments(flags.Args())
	}
	c, _ := findCommand(flags.Arg(0))
	flags.VisitAll(func(f *pflag.Flag) {
		if _, usage := pflag.UnquoteUsage(f); c.takes(f.Name) {
			words = append(words, "--"+f.Name+"\t"+usage)
		}
	})
	return words
}

func flagValues(flag string) []string {
	switch flag {
	case "log-level":
		return []string{"debug", "info", "warn", "error"}
	case "log-format":
		return []string{"text", "json"}
	}
	return nil
}

func arguments(before []string) (words []string) {
	switch strings.Join(before, " ") {
	case "", "help":
		for _, c := range commands() {
			words = append(words, c.name+"\t"+c.summary)
		}
	case "completion":
		return []string{"bash", "zsh", "fish"}
	case "runtime":
		return []string{"list", "install"}
	case "runtime install":
		return slices.Sorted(maps.Keys(lang.All(sandbox.NewRuntime(""))))
	}
	return words
}
