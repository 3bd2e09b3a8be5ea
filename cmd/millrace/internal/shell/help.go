package shell

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/spelling"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/tablefunc"
	"github.com/millrace-sql/millrace/sql/types"
)

// helpText has a line "# NAME: purpose" for each topic, and then its syntax.
//
//go:embed help.txt
var helpText string

type topic struct{ name, purpose, syntax string }

func topics() (all []topic) {
	for _, section := range strings.Split("\n"+helpText, "\n# ")[1:] {
		title, syntax, _ := strings.Cut(section, "\n")
		name, purpose, _ := strings.Cut(title, ": ")
		all = append(all, topic{name, purpose, strings.TrimSpace(syntax)})
	}
	return all
}

// keywords returns the words that the syntax of the topics has in capitals, sorted.
var keywords = sync.OnceValue(func() (all []string) {
	capitals := regexp.MustCompile(`\b[A-Z]{2,}\b`)
	for _, t := range topics() {
		all = append(all, capitals.FindAllString(t.syntax, -1)...)
	}
	return sortedSet(all)
})

func isKeyword(word string) bool {
	_, found := slices.BinarySearch(keywords(), strings.ToUpper(word))
	return found
}

// statementKeywords returns the words that a statement may start with.
func statementKeywords() (first []string) {
	for _, t := range topics() {
		first = append(first, strings.Fields(t.name)[0])
	}
	return slices.DeleteFunc(sortedSet(first), func(word string) bool { return !isKeyword(word) })
}

// explain is \h. It shows the topics that start with the given words or, failing that, with the most of them.
func (s *Shell) explain(_ context.Context, args []string) error {
	all := topics()
	if len(args) == 0 {
		for _, t := range all {
			fmt.Fprintf(s.stdout, "  %-25s %s\n", t.name, t.purpose)
		}
		fmt.Fprintln(s.stdout, "\n\\h TOPIC shows the syntax of one, and \\h NAME describes a built-in function.")
		return nil
	}
	asked := strings.Join(args, " ")
	if overloads := describeBuiltin(strings.ToLower(asked)); overloads != "" {
		fmt.Fprint(s.stdout, overloads)
		return nil
	}
	for words := strings.Fields(strings.Replace(strings.ToUpper(asked), "OR REPLACE", "", 1)); len(words) > 0; words = words[:len(words)-1] {
		found := slices.DeleteFunc(slices.Clone(all), func(t topic) bool { return !strings.HasPrefix(t.name, strings.Join(words, " ")) })
		for _, t := range found {
			fmt.Fprintf(s.stdout, "Command:     %s\nDescription: %s\nSyntax:\n%s\n\n", t.name, t.purpose, t.syntax)
		}
		if len(found) > 0 {
			return nil
		}
	}
	err := sqlerr.New(sqlerr.UndefinedObject, "no help available for %q", asked).WithHint(`\h lists the topics.`)
	return spelling.Suggest(err, asked, append(statementKeywords(), builtinFunctions()...))
}

// describeBuiltin returns the overloads of a built-in function, with what they do, or "".
func describeBuiltin(name string) string {
	var text, lastDoc string
	add := func(args []types.Type, more, result, doc string) {
		if doc == "" {
			return // it is not for users to call
		}
		if doc != lastDoc {
			text, lastDoc = text+doc+"\n", doc
		}
		spelled := make([]string, len(args))
		for i, arg := range args {
			spelled[i] = arg.String()
		}
		text += fmt.Sprintf("  %s(%s%s) -> %s\n", name, strings.Join(spelled, ", "), more, result)
	}
	for _, f := range builtin.Lookup(name) {
		more := ""
		if f.Variadic {
			more = ", ..."
		}
		add(f.Args, more, f.Result.String(), f.Doc)
	}
	for _, f := range aggregate.Lookup(name) {
		add(f.Args, "", f.Result.String(), f.Doc)
	}
	for _, f := range tablefunc.Lookup(name) {
		add(f.Args, "", "rows", f.Doc)
	}
	return text
}

func (s *Shell) help(context.Context, []string) error {
	for _, c := range commands() {
		fmt.Fprintf(s.stdout, "  %-28s %s\n", c.name+" "+c.arguments, c.help)
	}
	fmt.Fprintln(s.stdout, "\nA statement ends with a semicolon. Tab completes, Ctrl-R searches the history, Ctrl-C cancels, and Ctrl-D quits.")
	return nil
}
