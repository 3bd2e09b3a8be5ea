package catalog

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// Kind is a kind of relation, as it is named in messages.
type Kind string

// The kinds of relation.
const (
	KindSource           Kind = "source"
	KindView             Kind = "view"
	KindTable            Kind = "table"
	KindMaterializedView Kind = "materialized view"
	KindSink             Kind = "sink"
	KindMaintenance      Kind = "maintenance"
)

// IsReadable reports whether a query can read relations of the kind. The others are jobs that act outside of the engine.
func (k Kind) IsReadable() bool { return k != KindSink && k != KindMaintenance }

// Uses lists what a definition refers to directly, as its names were resolved at CREATE.
type Uses struct {
	Relations []string         `json:"relations,omitempty"`
	Functions []expr.Signature `json:"functions,omitempty"`
	// Widths says how many columns the relations had, for the query of a view or a job.
	Widths map[string]int `json:"widths,omitempty"`
	// Files has a source for each FROM 'path', which is in no catalog.
	Files []*Relation `json:"files,omitempty"`
}

// Relation is the record of anything that a query can read by name, or of a sink or a maintenance, which share their names.
type Relation struct {
	Kind    Kind          `json:"kind"`
	Name    string        `json:"name"`
	Columns []types.Field `json:"columns"`
	// Definition is the CREATE statement, which each query parses and binds anew.
	Definition string `json:"definition"`
	// Path is the path option of a source or a sink, made absolute when it was given.
	Path string `json:"path,omitempty"`
	// Places has, by name, its other options that were made absolute.
	Places map[string]string `json:"places,omitempty"`
	// Mark is random text that tells a sink's output from that of any other.
	Mark string `json:"mark,omitempty"`
	Uses Uses   `json:"uses"`
	// Inferred is nil unless a source's columns came from its input.
	Inferred *Inferred `json:"inferred,omitempty"`
	// AnyCase says that files have spelled the names of a query's columns, which a query may then write in any letter case.
	AnyCase bool `json:"any_case,omitempty"`
	// Inexact has the indexes of a job's NUMERIC columns whose last places mean nothing, as those of a quotient.
	Inexact []int `json:"inexact,omitempty"`
	// Added is nil until a source or a table gains a column.
	Added *Added `json:"added,omitempty"`
	// Rows is set for a table and for a materialized view, and Job for a materialized view, a sink and a maintenance.
	Rows *Rows `json:"rows,omitempty"`
	Job  *Job  `json:"job,omitempty"`
}

// Rows says how a relation's rows are stored. Columns are given by their index.
type Rows struct {
	// ID is part of the key of each row.
	ID uint64 `json:"id"`
	// Key is a table's primary key, without which rows are numbered as they come;
	// or the columns that a view's rows are in the order of, if they are its own.
	Key        []int `json:"key,omitempty"`
	AppendOnly bool  `json:"append_only,omitempty"`
	// Watermark is that of an append-only table.
	Watermark *Watermark `json:"watermark,omitempty"`
	// Clocks are the columns of a view that its job's watermark closes.
	Clocks []Clock `json:"clocks,omitempty"`
	// Unjudged says that a view's rows may be late by those clocks, so each carries its own watermark to live readers.
	Unjudged bool `json:"unjudged,omitempty"`
}

// Clock says that a value v of a column is closed once the watermark reaches v + Lag;
// and, unless Step is zero, that each value is Offset plus a multiple of Step.
type Clock struct {
	Column int   `json:"column"`
	Lag    int64 `json:"lag"`
	Step   int64 `json:"step,omitempty"`
	Offset int64 `json:"offset,omitempty"`
}

// Watermark follows a column at a delay, in microseconds.
type Watermark struct {
	Column int   `json:"column"`
	Delay  int64 `json:"delay"`
	// ProcessingTime says that the column is computed from the clock.
	ProcessingTime bool `json:"processing_time,omitempty"`
}

// Job is what a job runs with, besides its definition.
type Job struct {
	// ID names the checkpoints of a job that has no Rows.
	ID uint64 `json:"id,omitempty"`
	// CheckpointInterval is zero for the default.
	CheckpointInterval time.Duration `json:"checkpoint_interval_ns,omitempty"`

	Zone     string        `json:"zone"`
	StateTTL time.Duration `json:"state_ttl_ns,omitempty"`
	Pins     []Pin         `json:"pins,omitempty"`
	// Plan is the physical plan, in the form of package stored. A job without one has no checkpoint either, and is planned when it starts.
	Plan json.RawMessage `json:"plan,omitempty"`
	// Spread is set in a cluster.
	Spread *Spread `json:"spread,omitempty"`
}

// Spread says how the servers of a cluster run a job.
type Spread struct {
	// Shards is the number of parts that are assigned to servers. It never changes.
	Shards int `json:"shards"`
	// Writers is how many of the first shards have a part of the output.
	Writers int `json:"writers"`
	// Inputs has each source or view that the shards divide, by name.
	Inputs map[string]SpreadInput `json:"inputs"`
	// Feeds has each place where another job reads a view.
	Feeds []Feed `json:"feeds,omitempty"`
	// Generation rises whenever the shards are to stop and start again.
	Generation int      `json:"generation"`
	Paused     bool     `json:"paused,omitempty"`
	Failure    *Failure `json:"failure,omitempty"`
}

// SpreadInput is what the first Readers of a job's shards read: a source from Origin on, or a view.
type SpreadInput struct {
	Readers int    `json:"readers"`
	Origin  []byte `json:"origin,omitempty"`
}

// Feed is a scan of a view in another job's plan. Edge is its number there, and Receivers counts the shards that run it.
type Feed struct {
	Job       uint64 `json:"job"`
	Edge      int    `json:"edge"`
	Receivers int    `json:"receivers"`
}

// Failure is an error as it is stored.
type Failure struct {
	Code    sqlerr.Code `json:"code"`
	Message string      `json:"message"`
	Detail  string      `json:"detail,omitempty"`
	Hint    string      `json:"hint,omitempty"`
}

// FailureOf returns the stored form of err.
func FailureOf(err error) Failure {
	e := sqlerr.From(err)
	return Failure{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint}
}

// Err returns the error that f stands for.
func (f Failure) Err() error {
	return &sqlerr.Error{Code: f.Code, Message: f.Message, Detail: f.Detail, Hint: f.Hint}
}

// JobID returns what names the checkpoints of a relation that has a Job, or the rows of a table. Later relations have higher ones.
func (r *Relation) JobID() uint64 {
	if r.Rows != nil {
		return r.Rows.ID
	}
	return r.Job.ID
}

// Lineage marks the output of a sink, and of its likes in copies of the data directory.
func (r *Relation) Lineage() string { return fmt.Sprintf("%016x", xxh3.HashString(r.Mark)) }

// Pin names one revision of a function.
type Pin struct {
	Function expr.Signature `json:"function"`
	Revision int            `json:"revision"`
	// Nested says that the job holds it only because another function calls it.
	Nested bool `json:"nested,omitempty"`
	// Defaults says that the job's plan has the default of one of its arguments.
	Defaults bool `json:"defaults,omitempty"`
}

// Equal reports whether p and other name the same revision.
func (p Pin) Equal(other Pin) bool {
	return p.Revision == other.Revision && p.Function.Equal(other.Function)
}

// Function is the record of one revision of a function.
type Function struct {
	FunctionSpec
	Revision int `json:"revision"`
	// Definition is the CREATE statement as it was written.
	Definition string    `json:"definition"`
	CreatedAt  time.Time `json:"created_at"`
	CreatedBy  string    `json:"created_by"`
	// Since is when the function got its first revision.
	Since time.Time `json:"since,omitzero"`
	// Restores is the revision that a ROLLBACK has made this one of, or zero.
	Restores int `json:"restores,omitempty"`
	// RolledBack has the revision of each definition that a ROLLBACK has left behind, by a digest of that definition.
	RolledBack map[string]int `json:"rolled_back,omitempty"`
}

// Is reports whether f is the revision that pin names.
func (f *Function) Is(pin Pin) bool { return pin.Equal(f.pin()) }

func (f *Function) pin() Pin { return Pin{Function: f.Signature(), Revision: f.Revision} }

// FunctionSpec is what a definition says. Two definitions with equal specs are the same revision.
type FunctionSpec struct {
	Name string        `json:"name"`
	Args []types.Field `json:"args,omitempty"`
	// Defaults holds the SQL text of the defaults of the last len(Defaults) arguments.
	Defaults   []string           `json:"defaults,omitempty"`
	Result     types.Type         `json:"result"`
	Language   string             `json:"language"`
	Body       string             `json:"body"`
	Handler    string             `json:"handler,omitempty"`
	Volatility builtin.Volatility `json:"volatility"`
	Strict     bool               `json:"strict,omitempty"`

	Author      string        `json:"author,omitempty"`
	Description string        `json:"description,omitempty"`
	Version     string        `json:"version,omitempty"`
	Timeout     time.Duration `json:"timeout_ns"`
	MemoryBytes uint64        `json:"memory_bytes"`
	NullOnError bool          `json:"null_on_error,omitempty"`
	Grants      Grants        `json:"grants,omitzero"`
	// Async is nil unless the function's calls overlap.
	Async *Async `json:"async,omitempty"`

	// Digest names the artifact.
	Digest string `json:"digest"`
	// Pack names the artifact that is the interpreter, if the language has one.
	Pack string `json:"pack,omitempty"`
	// Attached is the digest of what the definition took from files, other than the text of its body.
	Attached string `json:"attached,omitempty"`
	Uses     Uses   `json:"uses"`

	Kind expr.FunctionKind `json:"kind,omitempty"`
	// Columns are those of RETURNS TABLE, or the OUT parameters. Result is then the type of the only one, or a struct of them all.
	Columns []types.Field `json:"columns,omitempty"`
	// Retracts says that an aggregate's body can take a row back out of a state.
	Retracts bool `json:"retracts,omitempty"`
	// Void says that the function was declared to return VOID. Result is then TEXT, and always empty.
	Void bool `json:"void,omitempty"`
	// Compiler tells apart the releases in which one definition may compile to different artifacts.
	Compiler int `json:"compiler,omitempty"`
	// Planned says that the body becomes a subquery of each query that calls it.
	Planned bool `json:"planned,omitempty"`
	// Interpret is WITH (compile = false).
	Interpret bool `json:"interpret,omitempty"`
	// Translated says that a body in an interpreted language runs as compiled code. If it could not, Obstacle says why.
	Translated bool   `json:"translated,omitempty"`
	Obstacle   string `json:"obstacle,omitempty"`
}

// Async says how the calls of an async function overlap, and how a failed one is tried again.
type Async struct {
	Concurrency int           `json:"concurrency"`
	Ordered     bool          `json:"ordered"`
	Retries     int           `json:"retries"`
	RetryDelay  time.Duration `json:"retry_delay_ns"`
}

// Grants is what a function asks to reach outside its sandbox.
type Grants struct {
	// Read has absolute paths of directories.
	Read []string `json:"read,omitempty"`
	HTTP []string `json:"http,omitempty"`
	// Secrets has names, never values.
	Secrets []string `json:"secrets,omitempty"`
}

// Signature returns what identifies the function across its revisions.
func (f *FunctionSpec) Signature() expr.Signature {
	return expr.Signature{Name: f.Name, Args: types.OfFields(f.Args)}
}

// Artifacts returns the digests of all that the function needs to run.
func (f *FunctionSpec) Artifacts() []string {
	if f.Pack == "" {
		return []string{f.Digest}
	}
	return []string{f.Digest, f.Pack}
}

// Noun returns the word by which statements and messages call the function.
func (f *FunctionSpec) Noun() string {
	if f.Kind == expr.AggregateFunction {
		return "aggregate"
	}
	return "function"
}

// PlannedBody returns what a query needs to plan f as a subquery, or nil if f runs as a module.
func (f *Function) PlannedBody() *expr.PlannedBody {
	if !f.Planned {
		return nil
	}
	return &expr.PlannedBody{Text: f.Body, Revision: f.Revision, Relations: f.Uses.Relations, Functions: f.Uses.Functions}
}
