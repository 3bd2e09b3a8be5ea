package shell

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cmd/millrace/internal/output"
	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/aggregate"
	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/parser/lexer"
	"github.com/millrace-sql/millrace/sql/tablefunc"
)

// completer finds what a word may become, going by the words before it.
type completer struct {
	// ask runs a query. None that it is given may fail, as that would abort the user's transaction.
	ask       func(sql string) [][]string
	variables map[string]string
}

// systemTables returns the tables of a schema that sys.relations does not list.
func systemTables(schema string) (tables []string) {
	for _, qualified := range exec.SystemTables() {
		if table, isIn := strings.CutPrefix(qualified, schema+"."); isIn {
			tables = append(tables, table)
		}
	}
	return tables
}

// complete returns what may replace text[start:cursor].
func (c completer) complete(text string, cursor int) (start int, choices []string) {
	before, word := scanTokens(text[:cursor]), token{kind: wordToken, start: cursor}
	if last := len(before) - 1; last >= 0 && before[last].end() == cursor && before[last].kind != symbolToken {
		before, word = before[:last], before[last]
	}
	before = lastStatement(text[:cursor], before)
	command := ""
	if len(before) > 0 && before[0].kind == commandToken {
		command = strings.TrimSuffix(before[0].text, "+")
	}
	switch {
	case word.kind == stringToken && word.isUnclosed && endsWith(before, "from", "to", "file"):
		return word.start + 1, paths(word.text[1:], "'")
	case takesPath(command, before):
		start = strings.LastIndexAny(text[:cursor], " \t'") + 1
		return start, paths(text[start:cursor], "")
	case word.isUnclosed && word.kind != quotedNameToken:
		return cursor, []string{"\t"}
	case word.kind == commandToken:
		return word.start, startingWith(word.text, commandNames())
	case word.kind != wordToken && word.kind != quotedNameToken:
		return cursor, nil
	case command != "" && command != `\copy`:
		return word.start, c.arguments(command, word)
	}
	// The relations whose columns are meant may be named after the cursor.
	after := scanTokens(text[cursor:])
	if end := slices.IndexFunc(after, func(t token) bool { return t.text == ";" }); end >= 0 {
		after = after[:end]
	}
	return word.start, c.inStatement(before, word, slices.Concat(before, after))
}

// lastStatement returns the tokens of the statement or the command that text ends in.
func lastStatement(text string, tokens []token) []token {
	for i, t := range slices.Backward(tokens) {
		switch lineEnd := strings.IndexByte(text[t.start:], '\n'); {
		case t.text == ";":
			return tokens[i+1:]
		case t.kind == commandToken && lineEnd < 0:
			return tokens[i:]
		case t.kind == commandToken:
			return slices.DeleteFunc(tokens, func(other token) bool { return other.start < t.start+lineEnd })
		}
	}
	return tokens
}

func endsWith(tokens []token, words ...string) bool {
	return len(tokens) > 0 && slices.Contains(words, strings.ToLower(tokens[len(tokens)-1].text))
}

func takesPath(command string, before []token) bool {
	if command != `\copy` {
		return slices.Contains([]string{`\i`, `\ir`, `\o`, `\e`, `\g`, `\gx`}, command)
	}
	depth := 0
	return slices.ContainsFunc(before, func(t token) bool {
		depth += map[string]int{"(": 1, ")": -1}[t.text]
		return depth == 0 && (t.name() == "from" || t.name() == "to")
	})
}

func (c completer) arguments(command string, word token) []string {
	switch command {
	case `\d`:
		return names(word, c.relations(""))
	case `\df`, `\sf`, `\ef`, `\diff`:
		return names(word, c.userFunctions())
	case `\top`:
		return names(word, c.column("SELECT DISTINCT query_name FROM sys.job_stats"))
	case `\h`:
		return keywordsLike(word, keywords())
	case `\pset`:
		return startingWith(word.text, output.SettingNames)
	case `\set`, `\unset`:
		return startingWith(word.text, slices.Sorted(maps.Keys(c.variables)))
	}
	if kind, isList := listedKinds[command]; isList {
		return names(word, c.relations(kind))
	}
	return nil
}

func (c completer) inStatement(before []token, word token, statement []token) []string {
	switch {
	case len(before) == 0:
		return keywordsLike(word, statementKeywords())
	case endsWith(before, ".") && len(before) > 1:
		qualifier := before[len(before)-2].name()
		if qualifier == "public" {
			return names(word, c.relations(""))
		}
		return names(word, slices.Concat(systemTables(qualifier), c.columns(statement, qualifier)))
	case endsWith(before, "create", "drop", "alter", "replace", "materialized"):
		return keywordsLike(word, []string{"AGGREGATE", "FUNCTION", "MAINTENANCE", "MATERIALIZED", "OR", "SINK", "SOURCE", "TABLE", "VIEW"})
	case len(before) == 1 && endsWith(before, "vacuum"):
		return keywordsLike(word, []string{"FUNCTIONS", "ICEBERG"})
	case endsWith(before, "function", "aggregate"):
		return names(word, c.userFunctions())
	case endsWith(before, "table", "view", "sink", "source", "maintenance", "iceberg", "into", "update", "truncate", "copy", `\copy`, "describe"):
		return orKeywords(word, names(word, c.relations("")))
	case endsWith(before, "from", "join"), endsWith(before, "(") && endsWith(before[:len(before)-1], "tumble", "hop", "session"):
		if found := names(word, c.relations("")); len(found) > 0 {
			return found
		}
		return orKeywords(word, slices.Concat(
			startingWith(word.text, []string{"information_schema.", "sys."}), names(word, append(c.userFunctions(), tableFunctions()...))))
	}
	columns := names(word, c.columns(statement, ""))
	if word.text == "" {
		return columns
	}
	// A word after a whole value or name goes on with the clause.
	last := before[len(before)-1]
	isStar := last.text == "*" && endsWith(before[:len(before)-1], "select", ".", ",")
	if isStar || last.text == ")" || last.kind != symbolToken && !isKeyword(last.text) {
		return keywordsLike(word, keywords())
	}
	// The user's own names come first, so that one of a thousand others does not stand in their way.
	if own := slices.Concat(columns, names(word, c.userFunctions())); len(own) > 0 {
		return sortedSet(own)
	}
	return sortedSet(append(keywordsLike(word, keywords()), startingWith(word.name(), builtinFunctions())...))
}

func orKeywords(word token, found []string) []string {
	if len(found) > 0 || word.text == "" {
		return found
	}
	return keywordsLike(word, keywords())
}

func (c completer) column(sql string) (values []string) {
	for _, row := range c.ask(sql) {
		values = append(values, row[0])
	}
	return values
}

func (c completer) relations(kind string) []string {
	return c.column("SELECT name FROM sys.relations WHERE " + quoteText(kind) + " IN (kind, '')")
}

func (c completer) userFunctions() []string { return c.column("SELECT name FROM sys.functions") }

// columns returns those of the relations that a statement names, or with a qualifier of the one that has this name or alias.
func (c completer) columns(statement []token, qualifier string) (columns []string) {
	nameAt := func(i int) string {
		if i < 0 || i >= len(statement) {
			return ""
		}
		return statement[i].name()
	}
	var wanted []string
	for i, t := range statement {
		name, alias := t.name(), nameAt(i+1)
		if alias == "as" {
			alias = nameAt(i + 2)
		}
		switch schema := nameAt(i - 2); {
		case t.kind != wordToken && t.kind != quotedNameToken, qualifier != "" && qualifier != name && qualifier != alias:
		case nameAt(i-1) == "." && slices.Contains(systemTables(schema), name):
			columns = append(columns, c.column("DESCRIBE "+schema+"."+name)...)
		default:
			wanted = append(wanted, quoteText(name))
		}
	}
	if wanted == nil {
		return columns
	}
	return append(columns, c.column("SELECT column_name FROM information_schema.columns WHERE table_name IN ("+strings.Join(sortedSet(wanted), ", ")+")")...)
}

func tableFunctions() (all []string) {
	for _, f := range tablefunc.All() {
		all = append(all, f.Name)
	}
	return all
}

func builtinFunctions() []string {
	// One without a description is not for users to call.
	all := slices.DeleteFunc(builtin.Names(), func(name string) bool { return builtin.Lookup(name)[0].Doc == "" })
	for _, f := range aggregate.All() {
		all = append(all, f.Name)
	}
	return slices.DeleteFunc(append(all, tableFunctions()...), func(name string) bool { return !isCallable(name) })
}

// isCallable reports whether a built-in function is called by its name, and does not stand for an operator or a keyword.
func isCallable(name string) bool {
	return lexer.WordLength(name) == len(name) && lexer.Token{Kind: lexer.Word, Text: name}.IsFunctionName()
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func startingWith(prefix string, list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return !strings.HasPrefix(item, prefix) })
}

// names returns those of known that start like word, in quotes where they need them.
func names(word token, known []string) (found []string) {
	prefix := strings.ToLower(word.name())
	for _, name := range sortedSet(known) {
		if !strings.HasPrefix(strings.ToLower(name), prefix) {
			continue
		}
		if word.kind == quotedNameToken {
			found = append(found, lexer.Quote(name, `"`))
		} else {
			found = append(found, lexer.QuoteName(name))
		}
	}
	return found
}

// keywordsLike returns those of known that start like word, in its case.
func keywordsLike(word token, known []string) []string {
	found := startingWith(strings.ToUpper(word.text), known)
	if word.text != "" && word.text == strings.ToLower(word.text) {
		for i := range found {
			found[i] = strings.ToLower(found[i])
		}
	}
	return found
}

// paths returns the directories and files that start with prefix, the latter with closer after them.
func paths(prefix, closer string) (found []string) {
	directory, base := filepath.Split(prefix)
	entries, _ := os.ReadDir(filepath.Clean(expandHome(directory))) // one that cannot be read has nothing to offer
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case !strings.HasPrefix(name, base), base == "" && name[0] == '.':
		case entry.IsDir():
			found = append(found, directory+name+"/")
		case closer != "":
			found = append(found, directory+strings.ReplaceAll(name, closer, closer+closer)+closer)
		default:
			found = append(found, directory+name)
		}
	}
	return found
}
