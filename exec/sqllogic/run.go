package sqllogic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/wait"
)

// Options says how to run and judge a script. The zero value suits Millrace's own scripts.
type Options struct {
	Engine exec.Config
	// ValueALine selects SQLite's dialect.
	ValueALine bool
	// ByValue lets a number pass that rounds to the expected one, and a time that equals it, however they are written.
	ByValue bool
	// AnyError ignores the wording of expected errors, for scripts written for another engine.
	AnyError bool
	// Timeout bounds each record. The default is a minute.
	Timeout time.Duration
	// Variables are defined from the start.
	Variables map[string]string
}

const (
	defaultConnection = "default"
	dirVariable       = "DIR"
)

var errHalt = errors.New("halt")

// runner is the state of one script and those that it includes.
type runner struct {
	Options
	engine        *exec.Engine
	sessions      map[string]*exec.Session
	connection    string
	variables     map[string]string
	sort          sortMode
	hashThreshold int
	labels        map[string]string // the hash of the first result under each label
	missing       missingObjects
	notices       []string // of the last statement or query
	running       []string // the scripts now being run, outermost first
	outcomes      []Outcome
}

// Run runs the script at path to its end, and returns the outcome of each record.
// An error means that the script itself could not be read or carried out.
func Run(ctx context.Context, path string, options Options) (_ []Outcome, err error) {
	dir, err := os.MkdirTemp("", "sqllogic")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	engine, err := exec.Open(options.Engine)
	if err != nil {
		return nil, err
	}
	r := &runner{
		Options: options, engine: engine, connection: defaultConnection, sort: noSort,
		sessions: map[string]*exec.Session{}, variables: map[string]string{},
		labels: map[string]string{}, missing: missingObjects{},
	}
	maps.Copy(r.variables, options.Variables)
	r.variables[dirVariable] = dir
	r.Timeout = cmp.Or(r.Timeout, time.Minute)
	if err = r.runScript(ctx, path); errors.Is(err, errHalt) {
		err = nil
	}
	for _, session := range r.sessions {
		session.Close()
	}
	return r.outcomes, errors.Join(err, engine.Close())
}

func (r *runner) runScript(ctx context.Context, path string) error {
	if slices.Contains(r.running, filepath.Clean(path)) {
		return fmt.Errorf("%s includes itself", path)
	}
	r.running = append(r.running, filepath.Clean(path))
	defer func() { r.running = r.running[:len(r.running)-1] }()
	read := readScript
	if filepath.Ext(path) == ".sql" {
		read = r.readSQL
	}
	records, err := read(path)
	if err != nil {
		return err
	}
	for _, rec := range records {
		if err := cmp.Or(ctx.Err(), r.runRecord(ctx, rec)); err != nil {
			return fmt.Errorf("%s:%d: %w", path, rec.line, err)
		}
	}
	return nil
}

func (r *runner) runRecord(ctx context.Context, rec *record) (err error) {
	switch rec.kind {
	case "statement", "query", "let":
		r.outcomes = append(r.outcomes, r.retry(ctx, rec))
	case "notice":
		outcome := Outcome{Verdict: Wrong, record: rec, actual: r.notices}
		if slices.ContainsFunc(r.notices, func(notice string) bool { return matches(rec.argument, notice) }) {
			outcome.Verdict = Passed
		}
		r.outcomes = append(r.outcomes, outcome)
	case "connection":
		r.connection = rec.argument
	case "file":
		return r.writeFile(rec)
	case "include":
		return r.include(ctx, filepath.Join(filepath.Dir(rec.path), rec.argument))
	case "control":
		return r.control(cutWord(rec.argument))
	case "hash-threshold":
		r.hashThreshold, err = strconv.Atoi(rec.argument)
	case "sleep":
		var d time.Duration
		d, err = time.ParseDuration(rec.argument)
		_ = wait.Sleep(ctx, d)
	case "halt":
		return errHalt
	}
	return err
}

// retry attempts a record as often as it allows, until it passes or cannot.
func (r *runner) retry(ctx context.Context, rec *record) Outcome {
	for n := 1; ; n++ {
		outcome := r.attempt(ctx, rec)
		settled := outcome.Verdict == Passed || outcome.Verdict == Refused
		if settled || n >= rec.attempts || r.missing.mentionedIn(strings.Join(rec.body, " ")) {
			return outcome
		}
		_ = wait.Sleep(ctx, rec.backoff)
	}
}

func (r *runner) writeFile(rec *record) error {
	if !filepath.IsLocal(rec.argument) {
		return fmt.Errorf("file %q is outside the script's directory", rec.argument)
	}
	path := filepath.Join(r.variables[dirVariable], rec.argument)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Join(append(slices.Clip(rec.body), ""), "\n")), 0o600)
}

func (r *runner) control(name, value string) error {
	switch {
	case name == "sortmode" && sortMode(value).valid():
		r.sort = sortMode(value)
	case name != "substitution":
		return fmt.Errorf("unknown control %q", name+" "+value)
	}
	return nil
}
