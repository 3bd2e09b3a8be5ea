package sqllogic

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const resultSeparator = "----"

// hasBody tells, for each kind of record, whether lines follow its first.
var hasBody = map[string]bool{
	"statement": true, "query": true, "let": true, "file": true,
	"notice": false, "connection": false, "include": false, "skipif": false, "onlyif": false,
	"control": false, "hash-threshold": false, "sleep": false, "halt": false,
}

// record is one entry of a script.
type record struct {
	path       string
	line       int // of its first line, from 1
	kind       string
	argument   string // the rest of its first line
	connection string // empty for the current one
	body       []string
	expected   []string
	// The script's lines from resultStart up to resultEnd are the separator and expected.
	resultStart, resultEnd int

	// verbatim keeps ${NAME} in the body as it is.
	verbatim bool
	attempts int
	backoff  time.Duration
}

func (r *record) hasResult() bool { return r.resultEnd > r.resultStart }

// errorPattern returns what follows "error", if the record expects one.
func (r *record) errorPattern() (pattern string, expectsError bool) {
	word, pattern := cutWord(r.argument)
	return pattern, word == "error"
}

// scanner reads the records of one script.
type scanner struct {
	path  string
	lines []string
	at    int
}

func readLines(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	return strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), err
}

// readScript returns the records of a script that apply to this engine.
func readScript(path string) ([]*record, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	s := &scanner{path: path, lines: lines}
	var records []*record
	skip, connection := false, ""
	for s.at < len(lines) {
		if s.blank(s.at) || strings.HasPrefix(strings.TrimSpace(lines[s.at]), "#") {
			s.at++
			continue
		}
		line := s.at + 1
		r, err := s.record()
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %w", path, line, err)
		case r.kind == "skipif" || r.kind == "onlyif":
			engine, _ := cutWord(r.argument)
			skip = skip || (engine == "postgresql" || engine == "millrace") == (r.kind == "skipif")
		case r.kind == "connection" && !s.blank(s.at):
			connection = r.argument
		default:
			if r.connection = connection; !skip {
				records = append(records, r)
			}
			skip, connection = false, ""
		}
	}
	return records, nil
}

func (s *scanner) record() (*record, error) {
	r := &record{path: s.path, line: s.at + 1, attempts: 1}
	r.kind, r.argument = cutWord(s.lines[s.at])
	s.at++
	body, known := hasBody[r.kind]
	if !known {
		return nil, fmt.Errorf("unknown record %q", r.kind)
	}
	if !body {
		return r, nil
	}
	for ; !s.blank(s.at) && (r.kind == "file" || strings.TrimSpace(s.lines[s.at]) != resultSeparator); s.at++ {
		r.body = append(r.body, s.lines[s.at])
	}
	r.resultStart = s.at
	if !s.blank(s.at) {
		_, isReport := r.errorPattern()
		for s.at++; !s.blank(s.at) || (isReport && s.continuesReport(s.at+1)); s.at++ {
			r.expected = append(r.expected, s.lines[s.at])
		}
	}
	r.resultEnd = s.at
	return r, r.cutRetry()
}

func (s *scanner) blank(i int) bool { return i >= len(s.lines) || strings.TrimSpace(s.lines[i]) == "" }

// continuesReport tells whether line i, after a blank one, is still part of an error's report.
func (s *scanner) continuesReport(i int) bool {
	if s.blank(i) || strings.HasPrefix(s.lines[i], "#") {
		return false
	}
	word, _ := cutWord(s.lines[i])
	_, startsRecord := hasBody[word]
	return !startsRecord
}

func (r *record) cutRetry() (err error) {
	words := strings.Fields(r.argument)
	i := len(words) - len([]string{"retry", "N", "backoff", "D"})
	if i < 0 || words[i] != "retry" || words[i+2] != "backoff" {
		return nil
	}
	r.argument = strings.Join(words[:i], " ")
	if r.attempts, err = strconv.Atoi(words[i+1]); err != nil {
		return err
	}
	r.backoff, err = time.ParseDuration(words[i+3])
	return err
}

// sortMode says in what order a result is compared.
type sortMode string

const (
	noSort    sortMode = "nosort"
	rowSort   sortMode = "rowsort"
	valueSort sortMode = "valuesort"
)

func (m sortMode) valid() bool { return slices.Contains([]sortMode{noSort, rowSort, valueSort}, m) }

// queryHeader is what follows the word "query".
type queryHeader struct {
	letters string
	sort    sortMode
	label   string
}

func parseQueryHeader(argument string, defaultSort sortMode) queryHeader {
	h := queryHeader{sort: defaultSort}
	for i, word := range strings.Fields(argument) {
		switch {
		case sortMode(word).valid():
			h.sort = sortMode(word)
		case i == 0:
			h.letters = word
		default:
			h.label = word
		}
	}
	return h
}

func cutWord(line string) (word, rest string) {
	word, rest, _ = strings.Cut(strings.TrimSpace(line), " ")
	return word, strings.TrimSpace(rest)
}
